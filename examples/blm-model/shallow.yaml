# Does one hidden layer do as well as the VIB?
study: blm
samples: 5
fixed:
  answers: balanced
  variant: varied
  epochs: 15
grid:
  model: [vib, shallow.py:Shallow]
analysis:
  compare: model
  baseline: vib
  outcomes: [accuracy]
