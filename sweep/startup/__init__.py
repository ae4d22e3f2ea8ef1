"""First on every trial's PYTHONPATH, so that each Python that it starts runs `sitecustomize`."""
