"""From a table of runs to regressions and a report."""
