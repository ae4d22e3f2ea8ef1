"""The worker's side of a run: one attempt at a trial. It knows nothing of Ray."""
