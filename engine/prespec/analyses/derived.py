"""Analyses that read no rows, only the statistics of others. What holds of those carries through to theirs."""

from abc import abstractmethod
from collections.abc import Mapping

from prespec.analyses.base import Analysis
from prespec.syntax.nodes import Reference


class Derived(Analysis):
    @abstractmethod
    def sources(self) -> dict[str, tuple[Reference, ...]]:
        """For each statistic, all that its value depends on. It never falls as one of them rises."""


def underlying(analyses: Mapping[str, Analysis], reference: Reference) -> set[Reference]:
    """The statistics of rows from which this one follows: itself, unless it is derived."""
    found, seen, waiting = set[Reference](), {reference}, [reference]
    while waiting:
        analysis = analyses[(current := waiting.pop()).analysis]
        if isinstance(analysis, Derived):
            waiting += (new := set(analysis.sources()[current.statistic]) - seen)
            seen |= new
        else:
            found.add(current)
    return found
