"""The `composite` kind: one index from several domains of measurements."""
