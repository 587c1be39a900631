"""A weighted composite of anchored domain scores. No message holds a value of the data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from prespec.errors import UsageError, listed
from prespec.stats.arguments import Floats, Integers, check_count
from prespec.stats.composite.domains import Domain, check_choice, check_domain, domain_axis, is_finite
from prespec.stats.composite.dynamics import event_table, rolling_columns, time_order
from prespec.stats.composite.influence import domain_influence, influence_notes
from prespec.stats.composite.summaries import association, group_means, mean, to_unit, weighted
from prespec.stats.composite.table import Table
from prespec.stats.model_columns import Data

__all__ = ["CompositeIndex", "Domain", "composite_index"]


@dataclass(frozen=True, eq=False)
class CompositeIndex:
    """What is undefined is NaN."""

    rows: dict[str, Floats]
    """In the order of the input."""
    groups: dict[str, NDArray[Any]] | None
    """In event mode, an entry for each group; `first_row` is the position of its first row."""
    mean_composite: float
    influence: dict[str, dict[str, float]]
    domain_correlation: dict[tuple[str, str], float]
    """Each pair once, in the order in which the domains were declared."""
    anchor_correlation: dict[str, float]
    hidden: tuple[str, ...]
    screened: dict[str, tuple[str, ...]]
    note_codes: tuple[str, ...]
    notes: tuple[str, ...]


@np.errstate(all="ignore")  # 0/0 is how an undefined value becomes NaN
def composite_index(
    data: Data,
    domains: Mapping[str, Domain],
    *,
    hidden: Iterable[str] = (),
    scaling: str = "minmax",
    scale_by: Sequence[str] = (),
    coupling: Literal["geometric", "agreement"] | None = None,
    compensation: bool = False,
    extra_weight: float = 0.0,
    group_by: Sequence[str] = (),
    mode: str = "snapshot",
    time: str | None = None,
    window: int = 3,
    align: str = "right",
    phase: str | None = None,
    baseline: Iterable[object] = (),
    recovery: Iterable[object] = (),
) -> CompositeIndex:
    """Score each domain on [0, 1], and average in each row the domains that it has.

    Columns named in `hidden`, in any case, are never read. `extra_weight` is the part of the composite
    given to `coupling` or `compensation`. `baseline` and `recovery` are values of the `phase` column.
    """
    check_choice("scaling", scaling, ("minmax", "pnorm"))
    check_choice("mode", mode, ("snapshot", "rolling", "event"))
    _check_extra(coupling, compensation, extra_weight, len(domains))
    weights = _weights(domains, scaling)
    table = Table(data)
    banned = {str(name).casefold() for name in _several(hidden)}
    declared = dict.fromkeys(column for domain in domains.values() for column in domain.columns)
    dropped = tuple(column for column in declared if str(column).casefold() in banned)
    strata, group = table.groups(scale_by) if len(scale_by) else None, table.groups(group_by)

    axes = {name: domain_axis(table, name, domain, dropped, strata) for name, domain in domains.items()}
    scores = {
        name: to_unit(axes[name].values, scaling, strata, domain.reference_mean, domain.reference_sd)
        for name, domain in domains.items()
    }
    matrix = np.array(list(scores.values()))
    present = ~np.isnan(matrix)
    composite, coverage = weighted(matrix, weights)
    if extra_weight:
        if not present.all():
            raise UsageError("coupling and compensation need every domain in every row")
        term = _coupling(matrix, coupling) if coupling else to_unit(_compensation(matrix, group), scaling)
        composite = (1 - extra_weight) * composite + extra_weight * term

    rows = {"composite": composite, "coverage": coverage, "n_domains": present[weights > 0].sum(axis=0, dtype=float)}
    effective = present * weights[:, None] / coverage
    for suffix, block in (("weight", effective), ("share", matrix / matrix.sum(axis=0))):
        rows |= {f"{name}_{suffix}": column for name, column in zip(domains, block, strict=True)}

    groups = None
    if mode != "snapshot":
        if time is None or not len(group_by):
            raise UsageError(f"the mode `{mode}` needs `group_by` and `time`")
        order = time_order(time, table.numbers(time), group)
        if mode == "rolling":
            check_count("window", window, 2)
            check_choice("align", align, ("right", "left", "center"))
            rows |= rolling_columns(scores, weights, group, order, window=window, align=align, scaling=scaling)
        else:
            groups = _events(table, scores, weights, group, phase=phase, labels=(baseline, recovery))
    if taken := [name for name in domains if name in rows]:
        raise UsageError(f"a domain may not have the name of another output: {listed(taken)}")

    influence = {
        name: domain_influence(scores[name], float(weight), composite)
        for name, weight in zip(domains, weights, strict=True)
    }
    correlations = {(a, b): association(scores[a], scores[b])[1] for a, b in combinations(domains, 2)}
    notes = influence_notes(influence, correlations.values())
    return CompositeIndex(
        rows=scores | rows,
        groups=groups,
        mean_composite=mean(composite),
        influence=influence,
        domain_correlation=correlations,
        anchor_correlation={name: axis.anchor_correlation for name, axis in axes.items()},
        hidden=dropped,
        screened={name: axis.screened for name, axis in axes.items()},
        note_codes=tuple(notes),
        notes=tuple(notes.values()),
    )


def _several(given: object) -> tuple[object, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _weights(domains: Mapping[str, Domain], scaling: str) -> Floats:
    for name, domain in domains.items():
        check_domain(name, domain, scaling)
    weights = np.array([domain.weight for domain in domains.values()], np.float64)
    total = float(weights.sum())
    if not 0 < total < np.inf:
        raise UsageError("the weights of the domains must have a positive, finite sum")
    return weights / total


def _check_extra(coupling: str | None, compensation: bool, weight: float, domains: int) -> None:
    if coupling is not None:
        check_choice("coupling", coupling, ("geometric", "agreement"))
    if coupling and compensation:
        raise UsageError("choose coupling or compensation, not both")
    if not (is_finite(weight) and 0 <= weight <= 1):
        raise UsageError("`extra_weight` must be a number from 0 to 1")
    if weight and not (coupling or compensation):
        raise UsageError("`extra_weight` needs coupling or compensation")
    if weight and coupling != "geometric" and domains < 2:
        raise UsageError("agreement and compensation need at least 2 domains")


def _coupling(scores: Floats, kind: str) -> Floats:
    term: Floats = np.exp(np.log(scores).mean(axis=0)) if kind == "geometric" else 1 - scores.std(axis=0, ddof=1)
    return term


def _compensation(scores: Floats, group: Integers) -> Floats:
    """For each row, how far the domains move against one another within its group."""
    sizes = np.bincount(group)
    if sizes.min() < 3:
        raise UsageError("compensation needs at least 3 rows in every group")
    shifted = scores - scores[:, np.unique(group, return_index=True)[1][group]]  # makes a constant exactly 0
    centred = [score - group_means(score, group, len(sizes))[group] for score in shifted]
    products = sum(a * b for a, b in combinations(centred, 2))
    term: Floats = -(np.bincount(group, products) / (sizes - 1))[group]
    return term


def _events(
    table: Table,
    scores: Mapping[str, Floats],
    weights: Floats,
    group: Integers,
    *,
    phase: str | None,
    labels: tuple[object, object],
) -> dict[str, NDArray[Any]]:
    before, after = map(_several, labels)
    if phase is None or not before or not after:
        raise UsageError("the mode `event` needs `phase`, `baseline` and `recovery`")
    if any(label in after for label in before):
        raise UsageError("`baseline` and `recovery` may not share a label")
    baseline, recovery = table.among(phase, before), table.among(phase, after)
    return event_table(scores, weights, group, labelled=~table.cells(phase)[1], baseline=baseline, recovery=recovery)
