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
  keep:
    message_length: [1, 6]
  outcomes:
    loss_iid_1: {controls: [entropy_1]}
    loss_iid_2: {controls: [entropy_2]}
    loss_iid_3: {controls: [entropy_3]}
