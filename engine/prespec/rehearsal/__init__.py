"""Simulated audits: how often a spec would give each verdict."""
