"""Finding and importing studies, and checking parameters against them."""
