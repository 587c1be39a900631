"""The `mixed` kind: linear mixed models."""
