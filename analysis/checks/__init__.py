"""How far a comparison can be trusted."""
