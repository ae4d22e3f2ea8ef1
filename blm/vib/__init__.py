"""The variational information bottleneck: model, losses, training and measures."""
