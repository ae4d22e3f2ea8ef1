# The paper's comparison in matched pairs, made small enough for a few hours on two cores.
name: oc-vs-fa-small
study: agents
notes:
  - These agents have one layer and train for 30 epochs, so a difference may be in how fast an arm
    learns. `sweep run oc-vs-fa` trains the paper's agents until they stop improving.
seed: 0
samples: 68
fixed:
  corpus: protoroles
  max_epochs: 30
  validate_every: 3
  lr: 1e-3
grid:
  arch: [FA, OC]
random:
  dropout: [0.1, 0.2, 0.3]
  temperature: [0.9, 1.0, 1.5]
  length_cost: [1, 3, 10] # the paper's three largest, to shorten messages within 30 epochs
  free_symbols: [1, 2]
  loss_threshold: [5, 10] # with the paper's inf, this learning rate can silence the speaker
  beta2: [0.9, 0.99, 0.999]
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
