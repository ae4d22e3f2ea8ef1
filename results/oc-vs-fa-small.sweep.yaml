# Written by sweeplab, which never overwrites your edits (a83e85712074).
name: oc-vs-fa-small
study: agents
notes: ['These agents have one layer and train for 30 epochs, so a difference may
    be in how fast an arm learns. `sweep run oc-vs-fa` trains the paper''s agents
    until they stop improving.']
seed: 0
samples: 68
fixed: {corpus: protoroles, max_epochs: 30, validate_every: 3, lr: 0.001}
grid:
  arch: [FA, OC]
random:
  dropout: [0.1, 0.2, 0.3]
  temperature: [0.9, 1.0, 1.5]
  length_cost: [1, 3, 10]
  free_symbols: [1, 2]
  loss_threshold: [5, 10]
  beta2: [0.9, 0.99, 0.999]
analysis:
  compare: arch
  baseline: FA
  keep:
    message_length: [1, 6]
  outcomes:
    loss_iid_1:
      label: Test loss (1 hidden)
      controls: [entropy_1]
    loss_iid_2:
      label: Test loss (2 hidden)
      controls: [entropy_2]
    loss_iid_3:
      label: Test loss (3 hidden)
      controls: [entropy_3]
    loss_ood_1:
      label: Out-of-distribution loss (1 hidden)
      controls: [entropy_1]
    loss_ood_2:
      label: Out-of-distribution loss (2 hidden)
      controls: [entropy_2]
    loss_ood_3:
      label: Out-of-distribution loss (3 hidden)
      controls: [entropy_3]
    concatenability_listener:
      label: Concatenability for the listener
      controls: [entropy_1, entropy_2]
    concatenability_speaker:
      label: Concatenability for the speaker
      controls: [entropy_1, entropy_2]
    transitivity_listener:
      label: Transitivity for the listener
      controls: [entropy_1, entropy_2]
      above_median: concatenability_listener
    transitivity_speaker:
      label: Transitivity for the speaker
      controls: [entropy_1, entropy_2]
      above_median: concatenability_speaker
    role_prediction_error:
      label: Role prediction error
      controls: [entropy_1]
design:
  parameters: [arch, dropout, temperature, length_cost, free_symbols, loss_threshold,
    beta2]
  grid: [arch]
  seconds_per_run: 156.61
provenance: {Trained with: 'Python 3.11.7, sweeplab 0.1.0, ray 2.61.0, torch 2.13.0+cpu,
    numpy 2.4.6', Study's code: 85ca3a45f1bf, Measured with: measure@85ca3a45f1bf,
  Data checksum: 792f0a229b9fdd774327824447713a3e3b2bbfbbb7a1411be522e1b3f3a95281}
