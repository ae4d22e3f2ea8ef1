# The space of Bosc and Vincent (2022) in matched pairs: each of 68 draws trains both architectures.
name: oc-vs-fa-paired
study: agents
seed: 0
samples: 68
fixed:
  corpus: protoroles
  max_epochs: 1000
grid:
  arch: [FA, OC]
random:
  speaker_layers: [1, 2, 3]
  listener_layers: [1, 2, 3]
  feedforward: [200, 400]
  dropout: [0.1, 0.2, 0.3]
  temperature: [0.9, 1.0, 1.5]
  length_cost: [0.1, 0.3, 1, 3, 10]
  free_symbols: [1, 2]
  loss_threshold: [5, inf]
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
