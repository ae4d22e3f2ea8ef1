# Written by sweeplab, which never overwrites your edits (4bf4aca04e27).
name: blm-vib-vs-ff
study: blm
notes: ['Each split has its own search, so no test item helps to choose a winner.
    The intervals cover the luck of the seeds on these four splits, and not the choice
    of splits.']
seed: 0
search: sobol
samples: 10
fixed:
  data: blm-agr
  encoder: google-bert/bert-base-multilingual-cased
  answers: balanced
  variant: varied
  split: item
  split_ratio: [2, 1, 1]
  loss: max-margin
  epochs: 40
  save_every: 40
grid:
  model: [feed-forward, vib]
  split_seed: [0, 1, 2, 3]
random:
  lr: {low: 0.0003, high: 0.005, log: true}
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
resources: {cpu: 0.5}
design:
  parameters: [model, split_seed, lr, beta, z]
  fixed: [data, encoder, answers, variant, split, split_ratio, loss, epochs, save_every,
    fill_mask, max_items, max_matrices, layer, pooling, gain, centre, batch_size]
  grid: [model, split_seed]
  space:
  - {parameter: lr, low: 0.0003, high: 0.005, log: true}
  - {parameter: beta, low: 0.1, high: 100.0, log: true}
  - {parameter: z, low: 2.0, high: 64.0, log: true}
  tuned_for: [model, split_seed]
  sobol: true
  objective: {metric: validation_accuracy, goal: maximize}
  seconds_per_run: 76.9034
provenance: {Trained with: 'Python 3.11.7, sweeplab 0.1.0, ray 2.61.0, torch 2.13.0+cpu,
    numpy 2.4.6', Study's code: d23148e592c9, Measured with: measure@d23148e592c9,
  Data checksum: 624d3c14637b1d6efa5cf3ed79d8a5b66b2ceca35fe920d93be8b9b26f4d6d36}
