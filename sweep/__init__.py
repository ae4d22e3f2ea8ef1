"""Sweep files, plans, and running them on Ray Tune with MLflow."""
