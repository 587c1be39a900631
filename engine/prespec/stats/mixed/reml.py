"""Fit a linear mixed model by REML, and test its fixed effects on Satterthwaite's degrees of freedom.

The degrees of freedom follow Giesbrecht and Burns (1985) and, for F, Fai and Cornelius (1996), from the observed
information, as lmerTest's do (Kuznetsova, Brockhoff and Christensen, 2017). Whatever the data do not determine is NaN.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers, as_floats, check_length
from prespec.stats.endpoints.estimability import unit_columns
from prespec.stats.endpoints.estimates import Estimate, Inference
from prespec.stats.mixed.layout import Grouping, batches, check_linked, renumbered
from prespec.stats.mixed.limits import check_parameters
from prespec.stats.mixed.search import FLAT, Point, Surface, minimum

_ZERO = 1e-5
"""A standard deviation below this share of the standard error of a level's mean is on the boundary."""


@dataclass(frozen=True)
class RandomEffects:
    """One random term: each level of `groups` has its own coefficients for `columns`, and they are correlated."""

    groups: ArrayLike
    """Each row's label."""
    columns: ArrayLike | None = None
    """Rows by effects. By default one column of ones: a random intercept."""


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of the coefficients is `root`'`root`. The rest is in the coordinates where it is the identity."""

    root: Floats
    wobble: Floats
    """Its relative change along independent directions of the variances, scaled so that squares add to 1 / df."""
    drift: Floats
    """Its change along the directions of the variances that the data do not determine, relative to least squares."""
    undo: Floats
    """Takes a direction to the coordinates of least squares, in which `drift` stands."""
    df: int

    def degrees(self, directions: Floats) -> Floats:
        """Satterthwaite's df for a direction, or for each row of several. NaN if its variance is not determined."""
        degrees = 1 / (1 / self.df + (_along(directions, self.wobble) ** 2).sum(0))
        if not len(self.drift):
            return np.asarray(degrees)
        return np.where((np.abs(_along(directions @ self.undo, self.drift)) > 1e-8).any(0), np.nan, degrees)


def _along(directions: Floats, changes: Floats) -> Floats:
    units = unit_columns(directions.T).T
    return np.asarray(((units @ changes) * units).sum(-1))


@dataclass(frozen=True)
class MixedFit:
    status: Literal["converged", "no_residual", "not_converged"]
    coefficients: Floats
    covariances: tuple[Floats, ...]
    """Of each random term's effects."""
    residual_variance: float = math.nan
    reml_criterion: float = math.nan
    """Minus twice the restricted log-likelihood. It depends on how the fixed effects are coded."""
    singular: bool = False
    """Whether a variance is estimated as 0, or a correlation as 1 or -1."""
    uncertainty: Uncertainty | None = field(default=None, repr=False)

    def estimates(self, rows: ArrayLike, inference: Inference | None = None) -> list[Estimate]:
        """Each row's combination of the coefficients, with a t interval and test."""
        weights, inference = self._weights(rows), inference or Inference()
        values = weights @ self.coefficients
        if self.uncertainty is None:
            return [Estimate(value) for value in values.tolist()]
        directions = weights @ self.uncertainty.root.T
        errors = np.hypot.reduce(directions, axis=1, initial=0)
        degrees = self.uncertainty.degrees(directions)
        return [inference.wald(*each) for each in zip(values, errors, degrees, strict=True)]

    def f_test(self, rows: ArrayLike) -> Estimate:
        """Wald's F that these independent combinations are all zero. `df` is the denominator's."""
        from scipy.special import fdtrc

        weights = self._weights(rows)
        if self.uncertainty is None or not len(weights):
            return Estimate()
        axes, errors, directions = np.linalg.svd(weights @ self.uncertainty.root.T, full_matrices=False)
        if len(errors) < len(weights) or errors[-1] <= 1e-14 * errors[0]:
            raise UsageError("the rows of a hypothesis must be linearly independent", "leave out the redundant ones")
        degrees, count = self.uncertainty.degrees(directions), len(weights)
        if np.isnan(degrees).any():
            return Estimate()
        value = float(np.mean((weights @ self.coefficients @ axes / errors) ** 2))
        if np.ptp(degrees) < 1e-6:
            df = float(degrees.mean())
        else:  # the F with the same mean as the mean of the squared t's, which is infinite if one has 2 df or fewer
            df = 2.0 if degrees.min() <= 2 else 2 + count / float((1 / (degrees - 2)).sum())
        return Estimate(value, df=df, p=float(fdtrc(count, df, value)))

    @property
    def covariance(self) -> Floats:
        """Of the coefficients. A combination's variance means something only if it has `degrees`."""
        if self.uncertainty is None:
            return np.full((len(self.coefficients),) * 2, np.nan)
        return self.uncertainty.root.T @ self.uncertainty.root

    def degrees(self, weights: Floats) -> float:
        """Satterthwaite's df for one combination of the coefficients."""
        return float(self.uncertainty.degrees(self.uncertainty.root @ weights)) if self.uncertainty else math.nan

    def _weights(self, rows: ArrayLike) -> Floats:
        weights = _finite("rows", rows, 2)
        check_length("rows", weights.shape[1], len(self.coefficients), "coefficient in each row")
        return weights


@dataclass(frozen=True)
class _Term:
    codes: Integers
    columns: Floats
    basis: Floats
    """The user's columns times this are `columns`."""


def mixed_model(outcome: ArrayLike, fixed: ArrayLike, random: Sequence[RandomEffects]) -> MixedFit:
    """`fixed` is the model matrix, intercept included, with independent columns. No value may be missing.

    Terms are independent of one another, and may be nested or crossed: that follows from their labels alone.
    """
    y, x = _finite("outcome", outcome, 1), _finite("fixed", fixed, 2)
    check_length("fixed", len(x), len(y), "row")
    if not (len(random) and 0 < x.shape[1] <= len(y)):
        raise UsageError("a mixed model needs a random term, a fixed column, and a row for each fixed column")
    terms = [_term(effects, len(y)) for effects in random]
    check_parameters(len(term.basis) for term in terms)
    data, triangle, plain, spread = _standardised(y, x)
    unknown = tuple(np.full(term.basis.shape, np.nan) for term in terms)
    if not spread:
        return MixedFit("no_residual", plain, unknown)
    order, df = _grouped(terms)[0], len(y) - x.shape[1]
    with np.errstate(all="ignore"):
        searched = _search([terms[index] for index in order], data, df)
    if searched is None:
        return MixedFit("not_converged", np.full_like(plain, np.nan), unknown)
    terms, surface, point = searched
    found, slopes = surface.evaluation(point.at), surface.parameters(point.at)[1]
    root, undo = found.root[0], np.linalg.inv(triangle)
    deviation = spread / root[-1, -1] / math.sqrt(df)
    ridges, drift = _ridges(surface, point)
    covariances, singular = _covariances(surface, point, ridges, terms)
    constant = 2 * np.log(np.abs(triangle.diagonal())).sum() + df * (
        1 + math.log(2 * math.pi / df) + 2 * math.log(spread)
    )
    with np.errstate(over="ignore"):
        return MixedFit(
            "converged",
            plain - spread * undo @ root[-1, :-1] / root[-1, -1],
            tuple(covariances[order.index(index)] * deviation**2 for index in range(len(terms))),
            math.nan if (np.abs(ridges[:, -1]) > 1e-6).any() else float(deviation**2),
            float(point.value[0] + constant),
            singular,
            Uncertainty(
                deviation * root[:-1, :-1] @ undo.T,
                _wobble(found.forms[0], slopes[0] * np.cosh(point.at), point.hessian[0]),
                drift,
                np.linalg.inv(root[:-1, :-1]).T,
                df,
            ),
        )


def check_size(rows: int, random: Sequence[RandomEffects]) -> None:
    """Raises the `UsageError` that `mixed_model` would if these terms are too large. It needs no outcome."""
    _grouped([_term(effects, rows) for effects in random])


def _finite(name: str, given: ArrayLike, dimensions: int) -> Floats:
    array = as_floats(name, given, dimensions)
    if not np.isfinite(array).all():
        raise UsageError(f"`{name}` holds a missing or infinite value", "leave out the incomplete rows first")
    return array


def _term(effects: RandomEffects, rows: int) -> _Term:
    """Its columns are made orthogonal, with unit length in an average level, so that no unit or origin matters."""
    labels = np.asarray(effects.groups)
    if labels.shape != (rows,) or (labels != labels).any() or (labels.dtype == object and None in labels):
        raise UsageError("`groups` needs one label per row, and none may be missing")
    whole = labels.dtype.kind == "i" and labels.min() >= 0
    labels = labels.astype(str) if labels.dtype == object else labels
    codes = renumbered(labels.astype(np.int64)) if whole else np.unique(labels, return_inverse=True)[1]
    columns = np.ones((rows, 1)) if effects.columns is None else _finite("columns", effects.columns, 2)
    check_length("columns", len(columns), rows, "row")
    if not columns.shape[1] > 0:
        raise UsageError("`columns` needs at least one column")
    largest = np.array([np.abs(column).max() or 1 for column in columns.T])
    triangle = np.asarray(np.linalg.qr(columns / largest, mode="r"))
    independent = len(triangle) == len(largest) and _has_full_rank(triangle)
    basis = np.linalg.inv(triangle) if independent else np.eye(len(largest)) / math.sqrt(rows)
    basis = basis / largest[:, None] * math.sqrt(codes.max() + 1)
    return _Term(codes, columns @ basis, basis)


def _has_full_rank(triangle: Floats) -> bool:
    return bool((np.abs(triangle.diagonal()) > 1e-11 * np.hypot.reduce(triangle, axis=0, initial=0)).all())


def _standardised(y: Floats, x: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Orthonormal [X y]; the triangle that gives X back; least-squares coefficients; and the length of their residual.

    Cross-products of these lose no digits to a large mean or to correlated columns.
    """
    from scipy.linalg import qr

    shift = y[0] if x[0, 0] and (x[:, 0] == x[0, 0]).all() else 0
    both = np.empty((len(y), x.shape[1] + 1), order="F")
    both[:, :-1], both[:, -1] = x, y - shift
    data, full = (np.asarray(part, np.float64) for part in qr(both, mode="economic", overwrite_a=True))
    count = x.shape[1]
    if not _has_full_rank(triangle := full[:count, :count]):
        raise UsageError("the columns of `fixed` must be linearly independent", "leave out the aliased ones")
    plain = np.asarray(np.linalg.solve(triangle, full[:count, -1]), np.float64)
    plain[0] += shift / (x[0, 0] or 1)
    spread = float(full[-1, -1]) if len(y) > count else 0
    data[:, -1] *= math.copysign(1, spread)
    rounding = 1e-12 * np.hypot.reduce(full[:, -1], initial=0) + 1e-15 * abs(shift) * math.sqrt(len(y))
    return data, triangle, plain, abs(spread) if abs(spread) > rounding else 0


def _grouped(terms: Sequence[_Term]) -> tuple[list[int], list[Grouping]]:
    """Terms with the same labels side by side, the largest grouping first; and the order that this gives the terms."""
    alike: dict[bytes, list[int]] = {}
    for index, term in enumerate(terms):
        alike.setdefault(term.codes.tobytes(), []).append(index)
    sets = sorted(
        alike.values(), key=lambda same: -(terms[same[0]].codes.max() + 1) * sum(len(terms[i].basis) for i in same)
    )
    groupings = []
    for same in sets:
        entries, start = [], 0
        for width in (len(terms[index].basis) for index in same):
            entries += [(start + row, start + column) for row in range(width) for column in range(row + 1)]
            start += width
        groupings.append(Grouping(terms[same[0]].codes, np.hstack([terms[index].columns for index in same]), entries))
    check_linked(groupings)
    return [index for same in sets for index in same], groupings


def _search(terms: list[_Term], data: Floats, df: int) -> tuple[list[_Term], Surface, Point] | None:
    """The terms, in the bases that were finally used, and their minimum; or None.

    Large, strongly correlated effects make a narrow valley in which digits are lost. The search is then repeated with
    each term's columns turned to the principal axes found so far, where there is no such valley.
    """
    hint = None
    for turns_left in (2, 1, 0):
        widths = [len(term.basis) for term in terms]
        surface = Surface(list(batches(_grouped(terms)[1], data)), data.T @ data, df, widths)
        point, converged = minimum(surface, hint)
        if converged and not (turns_left and np.abs(point.at[0, ~surface.diagonal]).max(initial=0) > 3):
            return terms, surface, point
        if not surface.correlated:
            break
        hint, turned = np.zeros_like(point.at), []
        for index, (term, factor) in enumerate(zip(terms, surface.factors(point.at[0]), strict=True)):
            axes, sizes, _ = np.linalg.svd(factor)
            hint[0, surface.diagonal & (surface.term == index)] = np.arcsinh(sizes)
            turned.append(_Term(term.codes, term.columns @ axes, term.basis @ axes))
        terms = turned
    return None


def _ridges(surface: Surface, point: Point) -> tuple[Floats, Floats]:
    """Unit changes of (the covariances, the residual variance) that leave the restricted likelihood as it is.

    With them comes the `drift` of `Uncertainty`. They are the null space of the expected information, and follow from
    the layout alone. Where that is clearly of full rank at the estimate there are none; otherwise they are taken at a
    moderate point, where rounding is least.
    """
    for at in (point.at, surface.starts()[:1]):
        found = surface.evaluation(at)
        traces, lengths = found.traces[0], np.sqrt(np.where(found.reach[0] > 1e-20, found.reach[0], 1))
        information = found.information[0] - np.outer(traces, traces) / surface.df
        sizes, axes = np.linalg.eigh(information / np.outer(lengths, lengths))
        if sizes[0] > 1e-3:
            return np.zeros((0, len(sizes) + 1)), np.zeros((0, 0, 0))
    moves = axes[:, sizes < 1e-10].T / lengths
    rescale = -(moves @ traces)[:, None] / surface.df
    ridges = np.hstack([moves + rescale * surface.parameters(at)[0], rescale])
    root, scale = found.root[0, :-1, :-1], np.linalg.norm(ridges, axis=1, keepdims=True)
    drift = np.tensordot(moves, found.forms[0, :, :-1, :-1], 1) + rescale[:, None] * np.eye(len(root))
    return ridges / scale, root.T @ (drift / scale[:, None]) @ root


def _covariances(surface: Surface, point: Point, ridges: Floats, terms: list[_Term]) -> tuple[list[Floats], bool]:
    """Each term's relative covariance in the user's units, and whether one that is determined is singular."""
    covariances, singular = [], False
    factors = surface.factors(np.where(np.abs(point.at[0]) < _ZERO, 0, point.at[0]))
    for index, (term, factor) in enumerate(zip(terms, factors, strict=True)):
        own, lower = np.flatnonzero(surface.term == index), np.tri(len(term.basis), dtype=bool)
        moves = np.zeros((len(ridges), *lower.shape))
        moves[:, lower] = moves.mT[:, lower] = ridges[:, own]
        directions = unit_columns(term.basis.T).T
        unknown = (np.abs(directions @ moves @ directions.T) > 1e-6).any(0)
        covariances.append(np.where(unknown, np.nan, (term.basis @ factor) @ (term.basis @ factor).T))
        singular |= not unknown.any() and not factor.diagonal().all()
    return covariances, singular


def _wobble(forms: Floats, slopes: Floats, hessian: Floats) -> Floats:
    """That of `Uncertainty`. `slopes` are the derivatives of psi by the coordinates of `hessian`."""
    profiled = forms[:, :-1, :-1] - forms[:, -1:, -1:] * np.eye(forms.shape[1] - 1)  # the residual variance follows psi
    curvatures, axes = np.linalg.eigh(hessian)
    curved = curvatures > FLAT
    return np.tensordot((slopes @ axes[:, curved] / np.sqrt(curvatures[curved])).T, profiled, 1)
