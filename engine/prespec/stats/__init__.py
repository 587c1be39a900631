"""Numerics on arrays and frames. Nothing here knows of a spec or touches the disk."""
