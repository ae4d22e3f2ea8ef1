# The paper's models, sizes and loss. It downloads FlauBERT and CamemBERT.
name: blm-paper
study: blm
notes:
  - The paper does not give its β × z grid, its learning rate, its epochs or how it squashes vectors
    for BCE, so those are ours. So is the lexicon, which is model-written.
seed: 0
samples: 3
fixed:
  data: generated
  fill_mask: almanach/camembert-base
  max_matrices: 47488
  split_ratio: [38520, 4280, 4688]
  encoder: flaubert/flaubert_base_cased
  loss: bce
  centre: false # as in the paper; `true` learns far better on the released files
  gain: 1
  batch_size: 354
  epochs: 50
  save_every: 1
grid:
  variant: [basic, varied, shuffled]
  beta: [0.01, 0.1, 1, 10]
  z: [5, 10, 20]
analysis:
  compare: beta
  baseline: 1
  by: variant
  outcomes:
    accuracy: {label: Test accuracy, goal: maximize}
    kl: {label: KL divergence}
