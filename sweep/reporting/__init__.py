"""From stored sweeps, MLflow experiments and tables to the terminal's comparison and the report."""

from sweep.reporting.writing import report_sweep

__all__ = ["report_sweep"]
