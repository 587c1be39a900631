"""Evaluating a spec, and the protocol around it: lock, run once, verify."""
