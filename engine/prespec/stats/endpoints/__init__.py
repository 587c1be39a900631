"""The everyday endpoints of a trial: estimates, intervals and tests on arrays."""
