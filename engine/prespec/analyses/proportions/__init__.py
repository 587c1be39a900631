"""The `proportions` kind: a yes-or-no outcome in two arms."""
