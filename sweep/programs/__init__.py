"""Any program as a study: parameters go in as flags, and JSON lines come out as curves."""
