"""The data holder's side."""
