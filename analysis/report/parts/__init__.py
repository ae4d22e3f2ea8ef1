"""The parts of the page. Each function yields its parts, or none if it has nothing to show."""
