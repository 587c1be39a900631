"""The `regression` kind: linear, logistic and Poisson models."""
