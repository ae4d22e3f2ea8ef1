study: descent.py:train
samples: 10
grid:
  method: [plain, momentum]
random:
  lr: {low: 0.01, high: 0.04, log: true}
analysis:
  compare: method
  baseline: plain
  outcomes:
    loss: {controls: [lr]}
