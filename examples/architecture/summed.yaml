# Is it enough to add an entity's features up? Short runs, as in the demo.
study: agents
samples: 4
fixed: {corpus: auto, max_epochs: 3, validate_every: 1, lr: 3e-3, feedforward: 64}
grid:
  arch: [FA, OC, "summed.py:Summed"]
analysis:
  compare: arch
  baseline: FA
  outcomes: [loss_iid, concatenability_listener]
