# How do β and the latent's size change what the VIB learns, on each variant of the matrices?
# It needs `sweep data fetch blm-agr`, and downloads multilingual BERT (0.7 GB) once.
name: blm-grid
study: blm
seed: 0
samples: 3
fixed:
  data: blm-agr
  encoder: google-bert/bert-base-multilingual-cased
  loss: max-margin
  epochs: 25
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
