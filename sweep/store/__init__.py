"""What `SWEEP_HOME` holds: plans, journals and checkpoints."""
