command: python -m egg.zoo.compositional_efficiency.discrete --random_seed={seed}
samples: 3
grid: grid.json
analysis:
  compare: language
  baseline: identity
  outcomes:
    train/acc: {controls: [receiver_cell]}
    test/acc: {controls: [receiver_cell]}
