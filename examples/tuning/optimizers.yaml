# Is Adam better than SGD once each is tuned?
study: mlp.py:train
samples: 30
fixed:
  epochs: 30
grid:
  optimizer: [sgd, adam]
  dataset: [digits, wine, breast_cancer]
random:
  lr:
    per: optimizer
    cases:
      sgd: {low: 1e-3, high: 1, log: true}
      adam: {low: 1e-4, high: 0.1, log: true}
  weight_decay: {low: 1e-4, high: 1, log: true}
objective: {metric: val_loss, goal: minimize}
confirm: {samples: 20}
analysis:
  compare: optimizer
  baseline: sgd
  by: dataset
  outcomes:
    test_acc: {label: Test accuracy, goal: maximize}
