"""The files that a trial keeps, which the report reads without torch."""

WEIGHTS = "weights.pt"
"""The state dict of the chosen epoch."""
EPOCHS = "epochs.json"
"""For each epoch, the test set's `accuracy` and each `error_LABEL`."""
ABLATION = "ablation.json"
"""For each of the VIB's latent units, the change in those rates when it is set to 0."""
