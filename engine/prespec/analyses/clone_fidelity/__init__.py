"""The `clone_fidelity` kind: what a conditional clone keeps of a designed experiment."""
