"""The `variance` kind: how the variance of a latent Gaussian model divides, under a prior tree."""
