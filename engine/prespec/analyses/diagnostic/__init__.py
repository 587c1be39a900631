"""The `diagnostic` kind: how well a marker tells cases from references."""
