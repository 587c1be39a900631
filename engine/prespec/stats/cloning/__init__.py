"""Synthetic clones: tables with the layout of a real one and simulated measurements."""
