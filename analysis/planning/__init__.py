"""How large a sweep must be, with the runs so far as a pilot."""
