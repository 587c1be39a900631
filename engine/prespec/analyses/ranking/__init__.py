"""The `ranking` kind: rank candidate features on evidence from many cohorts, and propose a panel."""
