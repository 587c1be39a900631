"""The `ranks` kind: Wilcoxon's tests of two arms, or of pairs."""
