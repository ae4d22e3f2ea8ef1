"""Ray Tune, in a process of its own. Nothing else imports Ray."""
