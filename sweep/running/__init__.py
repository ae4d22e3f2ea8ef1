"""The driver, which decides what runs, and one attempt at a trial."""
