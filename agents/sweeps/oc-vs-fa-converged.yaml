# Does OC keep its lead once both have stopped improving? The first pairs of oc-vs-fa-small, each
# trained until it has gone 40 epochs without gain.
name: oc-vs-fa-converged
study: agents
seed: 0
samples: 16
fixed:
  corpus: protoroles
  max_epochs: 500
  validate_every: 5
  patience: 8
  lr: 1e-3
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
