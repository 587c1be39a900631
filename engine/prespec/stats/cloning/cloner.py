"""Clone the measurements of a designed experiment. The method descends from that of the R package masque.

- `keep="none"`: treatment means are removed. Each column, and its missing cells, are drawn independently of all else.
- `keep="design"`: treatment effects are removed; design effects and the dependence between columns stay. Whole rows'
  patterns of missing cells are dealt out at random.
- `keep="all"`: treatment effects and missing cells stay too, so the clone shows the result. Real means get fresh
  noise, which raises a treatment's F by about 1: such a clone gives no error rates or power.

`blind` says what the first two still show, and `support` when a clone can equal a real value. None of this is
differential privacy: many clones of one table average to its fitted values.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import ndtr

from prespec.errors import UsageError, listed
from prespec.stats.arguments import as_codes, as_floats, check_count, check_length
from prespec.stats.cloning.blind import blind_terms, design_model, marginal_model
from prespec.stats.cloning.cells import FLOOR, centred, crossed, renumbered
from prespec.stats.cloning.conditional import conditional_model, conditional_terms
from prespec.stats.cloning.copula import copula_root, dependent_normals
from prespec.stats.cloning.labels import balanced_strata, label_strata, resampled
from prespec.stats.cloning.sampler import Sampler
from prespec.stats.cloning.strata import DesignClass, Ladder, Strata, choose_strata, class_by_name
from prespec.stats.cloning.support import Bounds, support_of
from prespec.stats.projection import Codes, Floats

__all__ = ["Bounds", "Cloner", "DesignClass", "Keep", "Ladder", "clone_features", "clone_labels", "prepare_clone"]

Keep = Literal["none", "design", "all"]
_NOTHING: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Cloner:
    """All of a clone that does not depend on the seed. It holds real values, so only its draws may be handed on."""

    used: tuple[str, ...]
    """The columns whose cells are conditioned on: treatments, then design columns."""
    dropped: tuple[str, ...]
    """The design columns that the ladder gave up, in that order."""
    shifted: tuple[str, ...]
    """The terms carried as additive effects, in at least one column."""
    fallback_fraction: float
    """The share of rows in cells that stayed too small."""
    notes: tuple[str, ...]
    """Sentences for the custodian. They name columns, but hold no value or label."""
    _keep: Keep = field(repr=False)
    _values: Mapping[str, Floats] = field(repr=False)
    _samplers: Mapping[str, Sampler] = field(repr=False)
    _root: Floats | None = field(repr=False)

    def draw(self, rng: np.random.Generator) -> dict[str, Floats]:
        """One clone of each column, with NaN where it is missing."""
        return {name: clones[0] for name, clones in self.draws(rng, 1).items()}

    def draws(self, rng: np.random.Generator, n: int) -> dict[str, Floats]:
        """`n` independent clones of each column, as an array of clones by rows."""
        check_count("n", n)
        rows = len(next(iter(self._values.values()), ()))
        if self._root is None:
            shape = len(self._samplers), n, rows
            uniforms, normals = rng.random(shape), rng.standard_normal(shape)
        else:  # independent smoothing noise would take a fifth off every correlation
            uniforms = ndtr(dependent_normals(self._root, n, rows, rng))
            normals = dependent_normals(self._root, n, rows, rng)
        clones = {name: np.full((n, rows), np.nan) for name in self._values}
        order = np.broadcast_to(np.arange(rows), (n, rows))
        if self._keep == "design":
            order = rng.permuted(order, axis=1)
        for (name, sampler), uniform, normal in zip(self._samplers.items(), uniforms, normals, strict=True):
            clones[name] = sampler.draw(uniform, normal, rng)
            if (missing := np.isnan(self._values[name])).any():
                clones[name][missing[rng.permuted(order, axis=1) if self._keep == "none" else order]] = np.nan
        return clones


def prepare_clone(
    values: Mapping[str, Floats],
    *,
    treatments: Mapping[str, Codes],
    design: Mapping[str, Codes],
    keep: Keep = "none",
    ladder: Ladder = "hierarchy",
    classes: Mapping[str, DesignClass] = _NOTHING,
    bounds: Mapping[str, Bounds] = _NOTHING,
    smooth: bool = True,
) -> Cloner:
    """Prepare to clone the numeric columns `values`, in which NaN is missing.

    Labels are codes, and -1, for missing, is a level. The order of a mapping breaks ties. A design column that is not
    in `classes` is classed by its name. Each column needs 5 observed values, except that an empty one stays empty.
    Without `smooth`, real values are resampled as they are, and the clone must stay with the data's owner.
    """
    columns = {name: _measurements(name, column).copy() for name, column in values.items()}
    rows = len(next(iter({**design, **treatments, **columns}.values()), ()))
    for name, column in columns.items():
        check_length(name, len(column), rows, "row")
    for name, pair in bounds.items():
        _check_choice("a column with bounds", name, tuple(columns))
        _check_bounds(pair)
    layout = _Layout.checked(rows, treatments, design, keep, ladder, classes)
    counts = {name: np.count_nonzero(~np.isnan(column)) for name, column in columns.items()}
    if few := [name for name, count in counts.items() if count < FLOOR and (count or not any(counts.values()))]:
        raise _too_few(listed(few))
    return _prepare(columns, layout, bounds, smooth) if columns else Cloner((), (), (), 0.0, (), keep, {}, {}, None)


def clone_features(
    values: Floats,
    features: Codes,
    *,
    treatments: Mapping[str, Codes],
    design: Mapping[str, Codes],
    keep: Keep = "none",
    ladder: Ladder = "hierarchy",
    classes: Mapping[str, DesignClass] = _NOTHING,
    bounds: Bounds = (None, None),
    smooth: bool = True,
    rng: np.random.Generator,
) -> Floats:
    """Clone one outcome of a long table, each feature on its own rows and independently of the others.

    A feature with fewer than 5 observed values is left blank, and a constant one with more keeps its value. Which
    rows exist is part of the layout, and is not hidden.
    """
    values = _measurements("values", values)
    features = _levels("features", features, len(values))
    _check_bounds(bounds)
    layout = _Layout.checked(len(values), treatments, design, keep, ladder, classes)
    if np.count_nonzero(~np.isnan(values)) < FLOOR:
        raise _too_few("the table")
    clone = np.full(len(values), np.nan)
    for rows in np.split(np.argsort(features, kind="stable"), np.cumsum(np.bincount(features))[:-1]):
        if np.count_nonzero(~np.isnan(column := values[rows])) >= FLOOR:
            clone[rows] = _prepare({"": column}, layout.within(rows), {"": bounds}, smooth).draw(rng)[""]
    return clone


def clone_labels(
    codes: Codes,
    *,
    treatments: Mapping[str, Codes],
    design: Mapping[str, Codes],
    keep: Keep = "none",
    rng: np.random.Generator,
) -> Codes:
    """Clone a categorical column, in which -1 is missing.

    `none` shuffles it. `design` resamples within the design cells that are balanced for treatment, and places missing
    cells at random. `all` resamples within the strata of the hierarchy ladder, and leaves missing cells in place.
    """
    codes = as_codes("codes", codes, -1, np.iinfo(np.int32).max).astype(np.intp)
    layout = _Layout.checked(len(codes), treatments, design, keep, "hierarchy", {})
    if np.count_nonzero(codes >= 0) < FLOOR:
        raise _too_few("the column")
    if keep == "none":
        return rng.permutation(codes)
    if keep == "all":
        return np.where(codes < 0, -1, resampled(codes, label_strata(codes, layout.treatments, layout.design), rng))
    cells = balanced_strata(crossed(len(codes), layout.treatments.values()), layout.design)
    # Cells are kept only if all are large enough: one that borrowed would upset the balance.
    if np.bincount(cells, codes >= 0)[cells].min() < FLOOR:
        cells = np.zeros_like(cells)
    return np.where(rng.permutation(codes) < 0, -1, resampled(codes, cells, rng))


@dataclass(frozen=True, eq=False)
class _Layout:
    """Checked labels, numbered from 0 without gaps, and what is to be kept of them."""

    treatments: Mapping[str, Codes]
    design: Mapping[str, Codes]
    keep: Keep
    ladder: Ladder
    classes: Mapping[str, DesignClass]

    @staticmethod
    def checked(
        rows: int,
        treatments: Mapping[str, Codes],
        design: Mapping[str, Codes],
        keep: Keep,
        ladder: Ladder,
        classes: Mapping[str, DesignClass],
    ) -> "_Layout":
        _check_choice("`keep`", keep, get_args(Keep))
        _check_choice("`ladder`", ladder, get_args(Ladder))
        for name, given in classes.items():
            _check_choice("a column with a class", name, tuple(design))
            _check_choice(f"the class of `{name}`", given, get_args(DesignClass))
        if both := [name for name in treatments if name in design]:
            raise UsageError(f"{listed(both)} cannot be both treatment and design")
        treatments, design = ({n: _levels(n, c, rows) for n, c in group.items()} for group in (treatments, design))
        classes = {name: classes.get(name) or class_by_name(name) for name in design}
        return _Layout(treatments, {} if keep == "none" else design, keep, ladder, classes)

    def within(self, rows: Codes) -> "_Layout":
        treatments, design = ({n: renumbered(c[rows]) for n, c in g.items()} for g in (self.treatments, self.design))
        return _Layout(treatments, design, self.keep, self.ladder, self.classes)


def _prepare(values: Mapping[str, Floats], layout: _Layout, bounds: Mapping[str, Bounds], smooth: bool) -> Cloner:
    columns = {name: column for name, column in values.items() if not np.isnan(column).all()}
    supports = {name: support_of(column, bounds.get(name, (None, None))) for name, column in columns.items()}
    treatments, design, ladder, classes = layout.treatments, layout.design, layout.ladder, layout.classes
    rows = len(next(iter(columns.values())))
    treated = crossed(rows, treatments.values())
    if layout.keep == "none":
        strata = Strata((), (), np.zeros(rows, np.intp), np.zeros(rows, np.bool_))
        models = [marginal_model(column, treated) for column in columns.values()]
    elif layout.keep == "design":
        strata = choose_strata([centred(treated, column) for column in columns.values()], {}, design, ladder, classes)
        terms = blind_terms(treated, design, strata, ladder, classes)
        models = [design_model(c, terms, [*treatments.values()], supports[n].two_valued) for n, c in columns.items()]
    else:
        strata = choose_strata([*columns.values()], treatments, design, ladder, classes)
        terms = conditional_terms(treatments, design, strata, classes) if ladder == "hierarchy" else []
        models = [conditional_model(column, terms, strata) for column in columns.values()]

    samplers = {name: Sampler(model, supports[name], smooth) for name, model in zip(columns, models, strict=True)}
    root = copula_root(models) if layout.keep != "none" and len(models) > 1 else None
    shifted = tuple(dict.fromkeys(label for model in models for label in model.shifted))
    notes = [note for model in models for note in model.notes]
    if strata.dropped:
        notes.append(f"The strata were coarsened by dropping {listed(strata.dropped)}.")
    if fraction := float(strata.small.mean()):
        notes.append(f"{fraction:.1%} of rows lie in cells of under {FLOOR} values, and share a fallback stratum.")
    if layout.keep != "none" and not (strata.used or shifted):
        notes.append("There is nothing to condition on, so the clone is marginal.")
    if constant := [name for name, support in supports.items() if support.real[0] == support.real[-1]]:
        notes.append(f"A constant column keeps its one value: {listed(constant)}.")
    summary = strata.used, strata.dropped, shifted, fraction, tuple(dict.fromkeys(notes))
    return Cloner(*summary, layout.keep, values, samplers, root)


def _measurements(name: str, given: Floats) -> Floats:
    column = as_floats(name, given)
    if (np.abs(column) > 1e100).any():
        raise UsageError(f"`{name}` holds an infinite or enormous value", "declare it as a code for missing")
    return column


def _levels(name: str, given: Codes, rows: int) -> Codes:
    codes = as_codes(name, given, -1, np.iinfo(np.int32).max)
    check_length(name, len(codes), rows, "row")
    return renumbered(codes.astype(np.intp) + 1)


def _check_choice(what: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise UsageError(f"{what} cannot be `{given}`", f"choose from {listed(choices)}" if choices else None)


def _check_bounds(bounds: Bounds) -> None:
    low, high = bounds
    if not (-math.inf if low is None else low) <= (math.inf if high is None else high):
        raise UsageError("bounds must be two numbers, the lower one first", "write None for an open end")


def _too_few(what: str) -> UsageError:
    return UsageError(f"too few observed values to clone {what}", f"a clone of fewer than {FLOOR} would give them away")
