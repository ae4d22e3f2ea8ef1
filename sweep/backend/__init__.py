"""What runs trials: Ray Tune in a process of its own, or threads here. Nothing else imports Ray."""
