"""The whole spec: its model, the checks across its parts, and its schemas."""
