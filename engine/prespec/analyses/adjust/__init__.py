"""The `adjust` kind: a family of p-values, adjusted for multiplicity."""
