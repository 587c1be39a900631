"""The `agreement` kind: how closely a score matches a target, when rows come in clusters."""
