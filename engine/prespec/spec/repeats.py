"""Warn where a model takes rows as independent although the spec declares that a unit has several."""

from collections.abc import Iterator, Mapping

from prespec.analyses.base import Analysis
from prespec.errors import Diagnostic, joined
from prespec.spec.constants import constant_columns
from prespec.tables.catalogue import Catalogue


def ignored_repeats(analyses: Mapping[str, Analysis], catalogue: Catalogue) -> Iterator[Diagnostic]:
    """A key of an `id` and further columns declares that the id repeats, unless those columns cannot vary within it."""
    for name, analysis in sorted(analyses.items()):
        for source, allowed in analysis.allows_for().items():
            if units := _repeating(catalogue, source, allowed):
                message = (
                    f"the key of `{source}` ({', '.join(catalogue.prepared[source].key)}) lets one "
                    f"{joined(units, last='or')} have several rows, but this analysis takes all rows as independent"
                )
                help = (
                    f"its intervals may be too narrow: pair or cluster by `{units[0]}`, fit a `mixed` model with "
                    f"`(1 | {units[0]})`, or analyse a population with one row for each. If IDs start again at each "
                    "site, give the site `class: environment`"
                )
                yield Diagnostic("S304", message, ("analyses", name), help, "warning", at_key=True)


def _repeating(catalogue: Catalogue, name: str, allowed: set[str]) -> list[str]:
    """Its IDs, if they may repeat and the model allows for none. A copy counts as its source."""
    dataset = catalogue.prepared[name]
    if len(dataset.key) < 2:
        return []
    declared, constant = dataset.declared, constant_columns(catalogue, name)
    varying = [column for column in dataset.key if catalogue.in_file(name, column) not in constant]
    units = [column for column in varying if declared[column].role == "id"]
    modelled = {catalogue.in_file(name, one) for one in allowed if one in declared and not declared[one].pool}
    if len(varying) < 2 or any(catalogue.in_file(name, unit) in modelled for unit in units):
        return []
    # Where IDs start again at each site, the whole key names one unit.
    nested = len(units) == 1 and all(declared[one].design_class == "environment" for one in varying if one not in units)
    return [] if nested else units
