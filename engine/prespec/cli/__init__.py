"""The command line: thin shells over the Python API, and what a terminal shows."""
