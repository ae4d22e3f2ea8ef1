"""The object-centric and flat-attention communication game."""
