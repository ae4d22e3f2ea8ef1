"""The papers' claims, judged on the run tables in `results/`."""
