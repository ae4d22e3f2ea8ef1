# A few minutes of OC against FA: small agents, a high learning rate and three epochs.
# It shows the workflow. The agents are far from converged, so it does not test the paper's claim.
name: demo
study: agents
seed: 0
samples: 8
fixed:
  corpus: auto # the proto-role corpus if it has been fetched, else a generated one
  max_epochs: 3
  validate_every: 1
  lr: 3e-3
  feedforward: 64
  length_cost: 3
  loss_threshold: 6
  max_length: 6 # three epochs are too few for the penalty to bring every run below the filter's 6
grid:
  arch: [FA, OC]
random:
  dropout: [0.1, 0.2]
  beta2: [0.9, 0.99]
analysis:
  compare: arch
  baseline: FA
  keep:
    message_length: [1, 6]
  outcomes:
    loss_iid_1: {controls: [entropy_1]}
    loss_iid_2: {controls: [entropy_2]}
    loss_iid_3: {controls: [entropy_3]}
