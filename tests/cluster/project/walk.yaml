study: walk.py:train
storage: s3://sweeps/runs
grid:
  walker: [0, 1, 2, 3, 4, 5]
resources: {cpu: 2, gpu: 0} # one trial on each worker
retries: 0
