"""The variational information bottleneck and its rivals: models, losses, training, measures."""
