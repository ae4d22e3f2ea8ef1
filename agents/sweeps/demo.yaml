# A few minutes of OC against FA: small agents, a high learning rate and three epochs.
name: demo
study: agents
notes:
  - This demo shows the workflow. Its agents are far from converged, so it does not test the
    paper's claims. `sweep run oc-vs-fa` does.
seed: 0
samples: 8
fixed:
  corpus: auto # the proto-role corpus if it has been fetched, else a generated one
  max_epochs: 3
  validate_every: 1
  lr: 3e-3
  feedforward: 64
  length_cost: 3
  loss_threshold: 10 # lets the length penalty act within three epochs
grid:
  arch: [FA, OC]
random:
  dropout: [0.1, 0.2]
  beta2: [0.9, 0.99]
analysis:
  compare: arch
  baseline: FA
  labels: {FA: flat attention, OC: object-centric attention}
  keep:
    message_length: [1, 6]
  outcomes:
    loss_iid_1: {label: Test loss (1 hidden), goal: minimize, controls: [entropy_1]}
    loss_iid_2: {label: Test loss (2 hidden), goal: minimize, controls: [entropy_2]}
    loss_iid_3: {label: Test loss (3 hidden), goal: minimize, controls: [entropy_3]}
    loss_ood_1: {label: Out-of-distribution loss (1 hidden), goal: minimize, controls: [entropy_1]}
    loss_ood_2: {label: Out-of-distribution loss (2 hidden), goal: minimize, controls: [entropy_2]}
    loss_ood_3: {label: Out-of-distribution loss (3 hidden), goal: minimize, controls: [entropy_3]}
    concatenability_listener:
      label: Concatenability for the listener
      goal: maximize
      controls: [entropy_1, entropy_2]
    concatenability_speaker:
      label: Concatenability for the speaker
      goal: maximize
      controls: [entropy_1, entropy_2]
    transitivity_listener:
      label: Transitivity for the listener
      goal: maximize
      controls: [entropy_1, entropy_2]
      above_median: concatenability_listener
    transitivity_speaker:
      label: Transitivity for the speaker
      goal: maximize
      controls: [entropy_1, entropy_2]
      above_median: concatenability_speaker
    role_prediction_error: {label: Role prediction error, goal: minimize, controls: [entropy_1]}
