"""Rank candidate features on evidence from several cohorts."""
