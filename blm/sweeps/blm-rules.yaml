# Does the VIB learn the rules? Balanced answers, lexical variation and unseen items each close a
# shortcut. It needs `sweep data fetch blm-agr`, and downloads multilingual BERT (0.7 GB) once.
name: blm-rules
study: blm
seed: 0
samples: 3
fixed:
  data: blm-agr
  encoder: google-bert/bert-base-multilingual-cased
  loss: max-margin
  epochs: 25
grid:
  answers: [released, balanced]
  variant: [basic, varied]
  split: [random, item]
random:
  split_seed: {low: 0, high: 9999, integer: true} # which items are held out matters
analysis:
  compare: split
  baseline: random
  by: [answers, variant]
  outcomes:
    accuracy: {label: Test accuracy, goal: maximize}
