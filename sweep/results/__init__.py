"""From stored sweeps, MLflow experiments and tables to exports, the terminal and the report."""
