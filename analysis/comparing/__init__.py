"""Which runs enter each comparison, and the regression on them."""
