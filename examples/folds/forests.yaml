# Are extra trees better than a random forest, by cross-validation, once each is tuned?
study: forest.py:train
samples: 4
grid:
  forest: [random, extra]
  fold: [0, 1, 2]
random:
  features: {low: 0.03, high: 1, log: true}
objective: {metric: val_brier, goal: minimize}
confirm: {samples: 6}
analysis:
  compare: forest
  baseline: random
  outcomes:
    test_brier: {label: Brier score on test data, goal: minimize}
