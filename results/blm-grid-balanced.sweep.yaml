# Written by sweeplab, which never overwrites your edits (27dd8eb2fcdd).
name: blm-grid-balanced
study: blm
seed: 0
samples: 3
fixed: {data: blm-agr, encoder: google-bert/bert-base-multilingual-cased, loss: max-margin,
  epochs: 25, answers: balanced}
grid:
  variant: [basic, varied, shuffled]
  beta: [1, 32, 1024]
  z: [2, 5, 20]
analysis:
  compare: beta
  baseline: 1
  by: variant
  outcomes:
    accuracy: {label: Test accuracy, goal: maximize}
    kl: {label: KL divergence}
design:
  parameters: [variant, beta, z]
  grid: [variant, beta, z]
  seconds_per_run: 23.9079
provenance: {Trained with: 'Python 3.11.7, sweeplab 0.1.0, ray 2.61.0, torch 2.13.0+cpu,
    numpy 2.4.6', Study's code: 35daa4568e80, Measured with: measure@35daa4568e80,
  Data checksum: 624d3c14637b1d6efa5cf3ed79d8a5b66b2ceca35fe920d93be8b9b26f4d6d36}
