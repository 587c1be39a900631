"""Warn where a model takes rows as independent although the spec declares that a unit has several."""

from collections.abc import Iterator, Mapping

from prespec.analyses.base import Analysis
from prespec.errors import Diagnostic, joined
from prespec.tables.declarations import Dataset


def ignored_repeats(analyses: Mapping[str, Analysis], datasets: Mapping[str, Dataset]) -> Iterator[Diagnostic]:
    """A key of an `id` and further columns declares that the id repeats."""
    for name, analysis in sorted(analyses.items()):
        for source, allowed in analysis.allows_for().items():
            dataset = datasets[source]
            units = [column for column in dataset.key if dataset.declared[column].role == "id"]
            if units and len(dataset.key) > 1 and allowed.isdisjoint(units):
                message = (
                    f"the key of `{source}` ({', '.join(dataset.key)}) lets one {joined(units, last='or')} have "
                    "several rows, but this analysis takes all rows as independent"
                )
                help = (
                    f"its intervals may be too narrow: pair or cluster by `{units[0]}`, fit a `mixed` model with "
                    f"`(1 | {units[0]})`, or analyse a population with one row for each"
                )
                yield Diagnostic("S304", message, ("analyses", name), help, "warning", at_key=True)
