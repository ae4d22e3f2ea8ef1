# Does the bottleneck help? The VIB against the same layers without one, each tuned.
# It needs `sweep data fetch blm-agr`, and downloads multilingual BERT (0.7 GB) once.
name: blm-vib-vs-ff
study: blm
notes:
  - Each split has its own search, so no test item helps to choose a winner. The intervals cover
    the luck of the seeds on these four splits, and not the choice of splits.
seed: 0
search: sobol
samples: 10
fixed:
  data: blm-agr
  encoder: google-bert/bert-base-multilingual-cased
  answers: balanced
  variant: varied
  split: item
  split_ratio: [2, 1, 1] # 8 test items, so that each sentence of a context has its own
  loss: max-margin
  epochs: 40
  save_every: 40
grid:
  model: [feed-forward, vib]
  split_seed: [0, 1, 2, 3] # under `random`, the search would choose the easiest split
random:
  lr: {low: 3e-4, high: 5e-3, log: true}
  beta: {low: 0.1, high: 100, log: true}
  z: {low: 2, high: 64, log: true, integer: true}
when:
  beta: {model: vib}
  z: {model: vib}
objective: {metric: validation_accuracy, goal: maximize}
confirm: {samples: 4}
analysis:
  compare: model
  baseline: feed-forward
  by: split_seed
  outcomes:
    accuracy: {label: Test accuracy, goal: maximize}
