"""The `survival` kind: the time to an event in two arms."""
