"""A composite index of anchored domain scores, and the alignment of scores with their identifiers."""
