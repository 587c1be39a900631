"""Parsers for YAML, rules and formulas. Nothing that they read is ever executed."""
