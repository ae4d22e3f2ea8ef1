"""The driver's side of a run: it decides what runs, and journals what happens."""
