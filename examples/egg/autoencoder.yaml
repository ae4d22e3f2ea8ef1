command: python -m egg.zoo.simple_autoenc.train --random_seed={seed}
samples: 3
grid: grid.json
analysis:
  compare: mode
  baseline: rf
  outcomes:
    test/acc: {controls: [vocab_size]}
