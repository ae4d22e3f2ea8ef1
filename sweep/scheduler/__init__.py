"""What runs next. Nothing here does I/O or knows Ray, so each policy replays after a kill."""
