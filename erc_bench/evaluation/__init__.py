"""Metrics, run records and reports. Nothing here imports torch or a method."""
