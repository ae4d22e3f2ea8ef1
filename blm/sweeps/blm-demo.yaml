# A few minutes of the VIB on the released answers, which give themselves away, and on balanced ones.
# It needs `sweep data fetch blm-agr`, and downloads multilingual BERT (0.7 GB) once.
name: blm-demo
study: blm
notes:
  - This demo shows the workflow, on 10 of the 32 lexical items and with 72 matrices in its test
    set. `sweep run blm-grid` uses them all.
seed: 0
samples: 2
fixed:
  data: blm-agr
  max_items: 10
  encoder: google-bert/bert-base-multilingual-cased
  loss: max-margin
  epochs: 20
grid:
  answers: [released, balanced]
  beta: [1, 256]
  z: [2, 5]
analysis:
  compare: beta
  baseline: 1
  by: answers
  outcomes:
    accuracy: {label: Test accuracy, goal: maximize}
    kl: {label: KL divergence}
