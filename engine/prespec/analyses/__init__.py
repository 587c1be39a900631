"""The analysis kinds, one folder each."""
