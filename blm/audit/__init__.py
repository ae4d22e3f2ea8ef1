"""What can be scored without reading the context, or without training."""
