command: python fit.py --seed={seed}
samples: 8
grid:
  loss: [squared, absolute]
random:
  lr: {low: 0.002, high: 0.02, log: true}
analysis:
  compare: loss
  baseline: squared
  outcomes:
    error: {controls: [lr]}
