# Written by sweeplab, which never overwrites your edits (be8e9d08b73f).
name: oc-vs-fa-converged
study: agents
seed: 0
samples: 16
fixed: {corpus: protoroles, max_epochs: 500, validate_every: 5, patience: 8, lr: 0.001}
grid:
  arch: [FA, OC]
random:
  dropout: [0.1, 0.2, 0.3]
  temperature: [0.9, 1.0, 1.5]
  length_cost: [1, 3, 10]
  free_symbols: [1, 2]
  loss_threshold: [5, 10]
  beta2: [0.9, 0.99, 0.999]
stop: {outcome: concatenability_listener, looks: 2}
time_budget: 150m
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
      goal: maximize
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
  fixed: [corpus, max_epochs, validate_every, patience, lr, speaker_layers, listener_layers,
    feedforward, width, heads, vocab_size, max_length, batch_size, split, split_seed]
  grid: [arch]
  seconds_per_run: 757.033
  stop:
    outcome: concatenability_listener
    compare: arch
    planned: [8, 16]
    taken: [8]
provenance: {Trained with: 'Python 3.11.7, sweeplab 0.2.0, ray 2.61.0, torch 2.13.0+cpu,
    numpy 2.4.6', Study's code: 064c8ae3d06c, Measured with: measure@064c8ae3d06c,
  Data checksum: 792f0a229b9fdd774327824447713a3e3b2bbfbbb7a1411be522e1b3f3a95281}
