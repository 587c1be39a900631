"""Judge what clones keep of a designed experiment, by the pass rule of the R package masque and by a stricter one.

The pass rule asks only that effects do not shrink, so the real table itself passes it. The strict rule also refuses
effects that grow, noise that changes, and copies. Neither says that a clone is safe to share.

A check is True, False or None. None means that a statistic it needs is undefined, and that no other part fails.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, check_count
from prespec.stats.cloning.cloner import Bounds, DesignClass, Ladder, prepare_clone
from prespec.stats.model_columns import Data, model_columns, same_column, whole_column
from prespec.stats.projection import Codes
from prespec.stats.sequential import Anova, anova, anovas, checked_model, column_names

Truth = bool | None
TermKind = Literal["treatment", "design", "other"]

DETECTED = 2.0
"""The real F from which a term counts as present."""
_FACTOR = 2.0
"""How far a spread, a residual mean square or an F may stray, as a ratio."""
_COPIED = 0.2
"""The share of rows, beyond chance and beyond 4 of its standard deviations, whose match in place marks a copy."""
_ROUNDING = 1e-12
"""Means that differ by less than this share of the response's size are equal."""


@dataclass(frozen=True)
class Estimate:
    """A median or a share over the clones. It is NaN if any clone's statistic is undefined."""

    value: float
    mc_error: float


@dataclass(frozen=True)
class TermFidelity:
    """`kind` is `other` for a term that holds a covariate, or mixes treatment and design columns."""

    term: str
    kind: TermKind
    f_original: float
    f_clone: Estimate
    kept: Truth
    """The real F is under 2, or the clones' F reaches the floor."""
    bounded: Truth
    """The clones' F is at most twice (the real F + 1)."""


@dataclass(frozen=True)
class MeansFidelity:
    """One treatment column's raw means, over its levels with two or more observed outcomes."""

    column: str
    levels: int
    correlation: Estimate
    """Pearson's, of clone and real means. NaN with fewer than three levels."""
    spread: Estimate
    """The standard deviation of a clone's means over that of the real ones."""
    same_top: Estimate
    """The share of clones in which the real top level is alone on top."""


@dataclass(frozen=True)
class Fidelity:
    allocation: bool
    missing_cells: bool
    blocking: Truth
    treatment: Truth
    strict: Truth
    terms: tuple[TermFidelity, ...]
    means: tuple[MeansFidelity, ...]
    residual_ratio: Estimate
    """A clone's residual mean square over the real one."""
    residual: Truth
    """Whether that ratio lies within a factor of 2."""
    copied: Truth
    """Whether any clone repeats real rows in place far beyond chance."""
    rows_used: int

    @property
    def passed(self) -> Truth:
        """The verdict of the pass rule."""
        return _all([self.allocation, self.missing_cells, self.blocking, self.treatment])


@dataclass(frozen=True)
class CloneStudy:
    """The stratum that the ladder reached, and how its clones fared."""

    used: tuple[str, ...]
    dropped: tuple[str, ...]
    shifted: tuple[str, ...]
    fallback_fraction: float
    notes: tuple[str, ...]
    fidelity: Fidelity


def clone_fidelity(
    data: Data,
    response: str,
    terms: Sequence[str | Sequence[str]],
    *,
    treatments: Sequence[str],
    design: Sequence[str],
    factors: Iterable[str] = (),
    jointly: Sequence[str] = (),
    ladder: Ladder = "hierarchy",
    classes: Mapping[str, DesignClass] | None = None,
    bounds: Mapping[str, Bounds] | None = None,
    clones: int = 20,
    f_floor: float = 0.5,
    correlation_floor: float = 0.7,
    rng: np.random.Generator,
) -> CloneStudy:
    """Draw clones of `data`, conditional on its treatment and design columns, and judge them with `judge_clones`.

    `response`, `terms` and `factors` are as in `anova`. The response, the columns in `jointly` and any predictor that
    is neither treatment nor design are drawn together. `classes` gives design columns a class (`environment`, `block`
    or `coordinate`) in place of the one their names suggest, and `bounds` gives drawn columns their possible range.
    Where the ladder ranks two design columns alike, their order in `design` decides. A column with too few values to
    clone is refused, since there is then nothing to judge.
    """
    model, factors = checked_model(response, terms, factors)
    treatments, design = _checked_roles(data, response, treatments, design)
    check_count("clones", clones)
    if not isinstance(rng, np.random.Generator):
        raise UsageError("`rng` must be a numpy Generator", "for example `numpy.random.default_rng(1)`")
    allocation, jointly = (*treatments, *design), column_names(jointly, "`jointly` must be a list of column names")
    if both := [name for name in jointly if name in allocation]:
        raise UsageError(f"`{both[0]}` is a treatment or design column, so it cannot be drawn")
    drawn = sorted({response, *jointly, *(name for term in model for name in term)}.difference(allocation))
    model_columns(data, response, [name for name in drawn if name != response], factors)  # refuses bad columns
    if levelled := [name for name in drawn if name in factors]:
        raise UsageError(f"a clone does not keep the levels of `{levelled[0]}`", "list it under `design`")
    cloner = prepare_clone(
        {name: whole_column(data, name, labels=False) for name in drawn},
        treatments={name: whole_column(data, name, labels=True) for name in treatments},
        design={name: whole_column(data, name, labels=True) for name in design},
        keep="all",
        ladder=ladder,
        classes=classes or {},
        bounds=bounds or {},
        smooth=False,
    )
    # A DataFrame makes a new object of a column each time, and equal objects are far quicker to compare.
    real = {name: data[name] for name in (*allocation, *drawn)}
    draws, layout = cloner.draws(rng, clones), {name: real[name] for name in allocation}
    fidelity = judge_clones(
        real,
        [layout | {name: values[index] for name, values in draws.items()} for index in range(clones)],
        response,
        model,
        treatments=treatments,
        design=design,
        factors=factors,
        jointly=drawn,
        strata=cloner.used,
        f_floor=f_floor,
        correlation_floor=correlation_floor,
    )
    return CloneStudy(
        tuple(cloner.used),
        tuple(cloner.dropped),
        tuple(cloner.shifted),
        cloner.fallback_fraction,
        tuple(cloner.notes),
        fidelity,
    )


def judge_clones(
    data: Data,
    clones: Sequence[Data],
    response: str,
    terms: Sequence[str | Sequence[str]],
    *,
    treatments: Sequence[str],
    design: Sequence[str],
    factors: Iterable[str] = (),
    jointly: Sequence[str] = (),
    strata: Sequence[str] | None = None,
    f_floor: float = 0.5,
    correlation_floor: float = 0.7,
) -> Fidelity:
    """Apply both rules to any tables that claim to be clones of `data`, row for row. Draws no random numbers.

    F is sequential, as in `anova`, and a clone's statistics are summed up by their median. The pass rule:

    1. allocation: every clone has the real treatment and design columns;
    2. missing cells: it lacks the response, and the columns in `jointly`, in the same rows as the real table;
    3. blocking: each design term has a real F under 2, or keeps `f_floor` of it;
    4. treatment: each treatment column's means keep their spread within a factor of 2. If any treatment term has a
       real F of 2 or more, they also reach `correlation_floor`, or with two levels keep the top one in most clones.

    The strict rule holds every term to the test of 3 and to an F of at most twice (the real F + 1), and the residual
    mean square to a factor of 2. No clone may repeat the real rows in place far more often than shuffling within
    `strata` (by default the treatments) would. Where no treatment is detected, a spread over 2 is unknown to it, since
    real means that nearly coincide make that ratio explode.

    A clone with another allocation has no statistics.
    """
    model, factors = checked_model(response, terms, factors)
    treatments, design = _checked_roles(data, response, treatments, design)
    for name, floor in {"f_floor": f_floor, "correlation_floor": correlation_floor}.items():
        if not (isinstance(floor, Real) and 0 <= float(floor) <= 1):
            raise UsageError(f"`{name}` must be from 0 to 1, not {floor!r}")
    if not isinstance(clones, Sequence) or not clones or not all(hasattr(clone, "keys") for clone in clones):
        raise UsageError("`clones` must be a list of one or more tables")
    drawn = list(dict.fromkeys([response, *column_names(jointly, "`jointly` must be a list of column names")]))
    strata = treatments if strata is None else column_names(strata, "`strata` must be a list of column names")
    model_columns(data, response, [*drawn[1:], *strata], ())  # refuses bad columns

    real = {name: whole_column(data, name, labels=False) for name in drawn}
    rows = len(real[response])
    given = [{name: _numbers(clone, name) for name in drawn} for clone in clones]
    allocated = [all(same_column(name, data, clone) for name in (*treatments, *design)) for clone in clones]
    missing_cells = all(np.array_equal(np.isnan(each[name]), np.isnan(real[name])) for each in given for name in drawn)
    comparable = all(allocated) and all(len(values) == rows for each in given for values in each.values())
    values = {name: np.array([each[name] if comparable else np.full(rows, np.nan) for each in given]) for name in drawn}

    original, *fits = _fits(data, clones if comparable else [], values[response], response, model, factors)
    judged = []
    for index, (term, line) in enumerate(zip(model, original.terms, strict=True)):
        kind: TermKind = "treatment" if {*term} <= {*treatments} else "design" if {*term} <= {*design} else "other"
        f = _median([fit.terms[index].f for fit in fits])
        kept = _any([_not(_at_least(line.f, DETECTED)), _at_least(f.value, f_floor * line.f)])
        judged.append(TermFidelity(line.term, kind, line.f, f, kept, _at_least(_FACTOR * (line.f + 1), f.value)))
    detected = _any(_at_least(term.f_original, DETECTED) for term in judged if term.kind == "treatment")

    means = [
        _means(name, whole_column(data, name, labels=True), real[response], values[response]) for name in treatments
    ]
    signal = _any([_not(detected), _all(_signal(each, correlation_floor) for each in means)])
    wide_enough = _all(_at_least(each.spread.value, 1 / _FACTOR) for each in means)
    narrow_enough = _all(_at_least(_FACTOR, each.spread.value) for each in means)

    ratio = _median([fit.residual_ms / original.residual_ms for fit in fits] if original.residual_ms > 0 else [])
    residual = _all([_at_least(ratio.value, 1 / _FACTOR), _at_least(_FACTOR, ratio.value)])
    copied = _copied(real, values, [whole_column(data, name, labels=True) for name in strata]) if comparable else None
    strict = _all(
        [
            *(all(allocated), missing_cells, signal, wide_enough, residual, _not(copied)),
            narrow_enough if detected else narrow_enough or None,
            *(truth for term in judged for truth in (term.kept, term.bounded)),
        ]
    )
    return Fidelity(
        allocation=all(allocated),
        missing_cells=missing_cells,
        blocking=_all(term.kept for term in judged if term.kind == "design"),
        treatment=_all([signal, wide_enough, narrow_enough]),
        strict=strict,
        terms=tuple(judged),
        means=tuple(means),
        residual_ratio=ratio,
        residual=residual,
        copied=copied,
        rows_used=original.rows_used,
    )


def _checked_roles(
    data: Data, response: str, treatments: object, design: object
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    compared = column_names(treatments, "`treatments` must be a list of column names")
    layout = column_names(design, "`design` must be a list of column names")
    if not compared:
        raise UsageError("`treatments` must name at least one column")
    names = [response, *compared, *layout]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"`{twice[0]}` is named twice among the response, the treatments and the design")
    model_columns(data, response, names[1:], names[1:])  # refuses bad columns
    return compared, layout


def _numbers(clone: Data, name: str) -> Floats:
    if name not in clone:
        raise UsageError(f"a clone has no column `{name}`")
    return whole_column(clone, name, labels=False)


def _fits(
    data: Data,
    clones: Sequence[Data],
    responses: Floats,
    response: str,
    model: Sequence[Sequence[str]],
    factors: Sequence[str],
) -> list[Anova]:
    """The real table's fit, then each clone's. One factorisation serves them all where they share a design."""
    predictors = list(dict.fromkeys(name for term in model for name in term))
    columns = model_columns(data, response, predictors, factors)
    same_rows = (np.isnan(responses) == np.isnan(whole_column(data, response, labels=False))).all()
    if clones and same_rows and all(same_column(name, data, clone) for clone in clones for name in predictors):
        return anovas(model, columns, [columns.response, *responses[:, columns.kept]])
    own = (anova(clone, response, model, factors=list(columns.factors)) for clone in clones)
    return [*anovas(model, columns, [columns.response]), *own]


def _means(column: str, codes: Codes, real: Floats, clones: Floats) -> MeansFidelity:
    size, undefined = int(codes.max(initial=0)) + 1, _median([])
    replicated = np.bincount(codes[(codes >= 0) & ~np.isnan(real)], minlength=size) >= 2
    levels = int(replicated.sum())
    if levels < 2:
        return MeansFidelity(column, levels, undefined, undefined, undefined)
    scale = float(np.nanmax(np.abs(real))) or 1.0  # so that no square overflows

    def centred_means(values: Floats) -> Floats:
        rows = (codes >= 0) & ~np.isnan(values)
        sums, counts = (np.bincount(codes[rows], each, size)[replicated] for each in (values[rows] / scale, None))
        means = np.divide(sums, counts, out=np.full(levels, np.nan), where=counts > 0)
        return np.zeros(levels) if np.ptp(means) <= _ROUNDING else means - means.mean()

    ours, theirs = centred_means(real), np.array([centred_means(values) for values in clones])
    length, lengths = float(np.linalg.norm(ours)), np.linalg.norm(theirs, axis=1)
    if not length or np.isnan(lengths).any():
        return MeansFidelity(column, levels, undefined, undefined, undefined)
    correlation = undefined
    if levels > 2 and lengths.all():
        correlation = _median(np.clip(theirs @ ours / (lengths * length), -1, 1).tolist())
    top, same_top = int(ours.argmax()), undefined
    if ours[top] - np.delete(ours, top).max() > _ROUNDING:
        share = float(np.mean(theirs[:, top] - np.delete(theirs, top, axis=1).max(axis=1) > _ROUNDING))
        same_top = Estimate(share, math.sqrt(share * (1 - share) / len(clones)))
    return MeansFidelity(column, levels, correlation, _median((lengths / length).tolist()), same_top)


def _signal(means: MeansFidelity, floor: float) -> Truth:
    if means.levels == 2:
        return _not(_at_least(0.5, means.same_top.value))
    return _at_least(means.correlation.value, floor)


def _copied(real: Mapping[str, Floats], clones: Mapping[str, Floats], strata: Sequence[Codes]) -> Truth:
    """Whether a clone matches whole rows in place more often than it would with each column shuffled in its strata."""
    observed = np.any([~np.isnan(values) for values in real.values()], axis=0)
    if not (rows := int(observed.sum())):
        return None
    labels = np.column_stack([np.zeros(len(observed), np.intp), *strata])[observed]
    cells = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    # Lone rows are pooled, since a shuffle of one row would excuse any copy. Other small strata are not: their means
    # are carried, so chance is higher within them, and pooling would accuse sound clones of coarse values.
    cells = np.where(np.bincount(cells)[cells] == 1, 0, cells + 1)
    for index in range(len(next(iter(clones.values())))):
        pairs = [(values[observed], clones[name][index, observed]) for name, values in real.items()]
        same = np.all([(ours == theirs) | (np.isnan(ours) & np.isnan(theirs)) for ours, theirs in pairs], axis=0)
        if same.sum() < _COPIED * rows:  # too few, even if none were by chance
            continue
        chance = np.ones(rows)
        for ours, theirs in pairs:
            both = ~np.isnan(ours) & ~np.isnan(theirs)
            codes = np.unique([ours[both], theirs[both]], return_inverse=True)[1].reshape(2, -1)
            wanted, held = codes + 2 * rows * cells[both]
            held.sort()
            equal = np.searchsorted(held, wanted, "right") - np.searchsorted(held, wanted)
            chance[both] *= equal / np.bincount(cells[both])[cells[both]]
        excess = float(same.sum() - chance.sum())
        if excess >= _COPIED * rows and excess > 4 * math.sqrt(float(chance @ (1 - chance))):
            return True
    return False


def _median(values: Sequence[float]) -> Estimate:
    if not values or not np.isfinite(values).all():
        return Estimate(math.nan, math.nan)
    # The large-sample standard error of a normal sample's median: a guide, not a bound.
    error = float(np.std(values, ddof=1)) * math.sqrt(math.pi / 2 / len(values)) if len(values) > 1 else math.nan
    return Estimate(float(np.median(values)), error)


def _at_least(value: float, bound: float) -> Truth:
    return None if math.isnan(value) or math.isnan(bound) else value >= bound


def _not(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _all(truths: Iterable[Truth]) -> Truth:
    found = set(truths)
    return False if False in found else None if None in found else True


def _any(truths: Iterable[Truth]) -> Truth:
    return _not(_all(map(_not, truths)))
