"""The report: one HTML file that works offline, with its tables and figures beside it."""

from analysis.report.garbage import collecting_rarely

__all__ = ["collecting_rarely"]
