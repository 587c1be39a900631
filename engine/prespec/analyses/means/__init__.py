"""The `means` kind: t tests of two arms, or of pairs."""
