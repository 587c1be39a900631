"""Preconditions on labels, counts and missingness. No gate is given an outcome's value."""
