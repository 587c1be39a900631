"""Plant a shift in the outcome's own units. In normal data the difference in means and the median shift agree."""

from prespec.analyses.shifts import needs, planter

__all__ = ["needs", "planter"]
