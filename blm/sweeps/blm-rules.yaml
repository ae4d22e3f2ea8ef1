# Does the VIB learn the rules? Balanced answers and unseen lexical items each close one shortcut.
# It needs `sweep data fetch blm-agr`, and downloads multilingual BERT (0.7 GB) once.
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
  split: [random, item]
random:
  split_seed: {low: 0, high: 9999, integer: true} # which items are held out matters
analysis:
  compare: split
  baseline: random
  by: answers
  outcomes:
    accuracy: {label: Test accuracy}
