"""How far a split's weight moves the model from its base, for PC priors.

Following Fuglstad, Hem, Knight, Rue and Riebler (2020), each child has a covariance over the rows, A and B, and the
distance is d(w) = sqrt(2 KL) from N(0, wA + (1 - w)B) to the same at the base weight. That depends only on the
eigenvalues of A relative to A + B. They are found here from counts of rows per pair of levels, so no matrix grows
with the rows and their order cannot matter. Nor do the response, the constraints or the scaling option.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.variance.components import Component
from prespec.stats.variance.trees import RESIDUAL, PriorTree, Split

MAX_LEVELS = 5_000
"""Beneath one PC split, not counting the residual or an iid effect with one row per level."""

_SNAP = 1e-9
_BLOCK = 2**18


class Spectrum(NamedTuple):
    """The eigenvalues, in [0, 1], of A relative to A + B on the range of A + B, and how often each occurs."""

    values: Floats
    counts: Floats

    def exchanged(self) -> "Spectrum":
        """The same for B."""
        return Spectrum(1 - self.values, self.counts)


def spectrum(tree: PriorTree, split: Split, components: Mapping[str, Component], rows: int) -> Spectrum:
    """The spectrum of a split in two, with every split beneath it held at its base weights."""
    mixtures = [_base_mixture(tree, child) for child in split.children]
    grouped = [components[name] for mixture in mixtures for name in mixture if not _is_noise(name, components)]
    if (levels := sum(np.unique(part.index).size for part in grouped)) > MAX_LEVELS:
        raise UsageError(
            f"a PC prior can span at most {MAX_LEVELS:,} levels, and `{split.key}` spans {levels:,}",
            "use `dirichlet` for this split",
        )
    factors = _row_factors(grouped, rows)
    span = len(factors[grouped[0].name]) if grouped else 0
    noise = [sum(share for name, share in mixture.items() if name not in factors) for mixture in mixtures]
    sides = []
    for mixture, white in zip(mixtures, noise, strict=True):
        blocks = [math.sqrt(share) * factors[name] for name, share in mixture.items() if name in factors]
        sides.append(np.hstack([*blocks, math.sqrt(white) * np.eye(span)] if white else blocks))
    values = _relative_eigenvalues(*sides) if span else np.zeros(0)
    counts = np.ones(values.size)
    if sum(noise) and rows > span:  # outside the span of the levels, A and B are multiples of the identity
        values, counts = np.append(values, noise[0] / sum(noise)), np.append(counts, rows - span)
    values[values < _SNAP], values[values > 1 - _SNAP] = 0, 1
    distinct, which = np.unique(values, return_inverse=True)
    return Spectrum(distinct, np.asarray(np.bincount(which, counts), dtype=np.float64))


def _base_mixture(tree: PriorTree, key: str) -> dict[str, float]:
    """Each component's share of a node under the base model. Those with none are left out."""
    shares = {key: 1.0}
    for split in tree.descending(key):
        prior, median, size = split.weight.prior, split.weight.median, len(split.children)
        first = 0.0 if prior == "pc0" else 1.0 if prior == "pc1" else median
        base = [1 / size] * size if first is None else [first, 1 - first]
        total = shares.pop(split.key)
        shares.update({child: total * weight for child, weight in zip(split.children, base, strict=True)})
    return {name: share for name, share in shares.items() if share > 0}


def _is_noise(name: str, components: Mapping[str, Component]) -> bool:
    """Whether a component's matrix over the rows is the identity."""
    if name == RESIDUAL:
        return True
    part = components[name]
    return part.root is None and np.unique(part.index).size == part.index.size


def _row_factors(parts: Sequence[Component], rows: int) -> dict[str, Floats]:
    """Per component, F with F F' its matrix over the rows, in one orthonormal basis of all their indicators."""
    if not parts:
        return {}
    present, codes, counts = zip(
        *(np.unique(part.index, return_inverse=True, return_counts=True) for part in parts), strict=True
    )
    cross = np.block(
        [
            [
                np.bincount(code * m.size + other, minlength=n.size * m.size).reshape(n.size, m.size)
                for other, m in zip(codes, counts, strict=True)
            ]
            for code, n in zip(codes, counts, strict=True)
        ]
    )
    # The rank is judged on indicators of unit length, so that neither imbalance nor smoothness can blur it.
    lengths = np.sqrt(np.concatenate(counts))
    values, vectors = np.linalg.eigh(cross / np.outer(lengths, lengths))
    kept = values > 1e-11 * values[-1]
    indicators = (vectors[:, kept] * np.sqrt(values[kept])).T * lengths
    blocks = np.split(indicators, np.cumsum([n.size for n in counts])[:-1], axis=1)
    factors = {}
    for part, levels, n, block in zip(parts, present, counts, blocks, strict=True):
        if part.root is None:
            factors[part.name] = block
        else:
            root = part.root[levels]
            typical = math.exp(n @ np.log(np.square(root).sum(axis=1)) / rows)
            factors[part.name] = block @ root / math.sqrt(typical)
    return factors


def _relative_eigenvalues(first: Floats, second: Floats) -> Floats:
    """From factors of A and B, whose condition number is only the square root of that of A + B."""
    _, lengths, directions = np.linalg.svd(np.hstack([first, second]), full_matrices=False)
    part = directions[lengths > 1e-7 * lengths[0], : first.shape[1]]
    return np.asarray(np.linalg.eigvalsh(part @ part.T), dtype=np.float64)


class Travel(NamedTuple):
    """Logarithms of the distance, of what is left to the far end, and of the distance's slope in logit w."""

    distance: Floats
    remaining: Floats
    slope: Floats


class Distance:
    """The distance on the way from a base weight up to w = 1. The base is given as a logit, -inf for w = 0.

    With v = (w - base)/(1 - base), the variance in each eigendirection is rho = 1 - v + v r times the base model's,
    and d^2 is the sum of rho - 1 - log(rho). If the base model lacks a direction that divergence is infinite, and
    the limit d = sqrt(w) is used. `far_end` is d at w = 1, and may be infinite.
    """

    def __init__(self, spectrum: Spectrum, base: float = -math.inf) -> None:
        values, self._counts = spectrum
        self.base = base
        self.singular = bool(base == -math.inf and values.max() == 1)
        self.far_end = 1.0 if self.singular else math.inf
        if not self.singular:
            self._ratios = values / (math.exp(log_expit(base)) * values + math.exp(log_expit(-base)) * (1 - values))
            if values.min() > 0:
                change = self._ratios - 1
                self.far_end = math.sqrt(change**2 * _curvature(change, np.log(self._ratios)) @ self._counts)

    def at(self, logit: float) -> float:
        return math.exp(self.travel(np.array([logit])).distance[0])

    def travel(self, logits: Floats) -> Travel:
        """At finite logits of w, none below the base. Neither w nor 1 - w is ever got by subtraction."""
        if self.singular:
            half, rest = log_expit(logits) / 2, log_expit(-logits)
            return Travel(half, rest - np.log1p(np.exp(half)), half + rest - math.log(2))
        blocks = np.array_split(logits, 1 + logits.size * self._counts.size // _BLOCK)
        with np.errstate(divide="ignore"):  # at the base the distance is 0
            return Travel(*np.hstack([self._regular(block) for block in blocks]))

    def _regular(self, logits: Floats) -> Floats:
        log_w = log_expit(logits)
        log_v = log_w + np.log(-np.expm1(self.base - logits))
        log_rest = log_expit(-logits) - log_expit(-self.base)
        # The floor keeps 0/0 out of ratios that have long reached their limits.
        v, rest = np.exp(log_v)[:, None], np.maximum(np.exp(log_rest), 1e-200)[:, None]
        ratios, change = self._ratios, self._ratios - 1
        rho = rest + v * ratios
        log_rho = np.where(ratios == 0, log_rest[:, None], np.log(rho))
        weights = self._counts * change**2
        log_speed = np.log(_curvature(v * change, log_rho) @ weights) / 2  # of d/v
        distance = log_v + log_speed
        slope = log_w + np.log(rest / rho @ weights / 2) - log_speed
        if self.far_end == math.inf:
            return np.array([distance, np.full_like(distance, np.inf), slope])
        # The difference of the squares, term by term, keeps its digits close to the far end.
        squares = (change + np.log1p(-rest * change / ratios) / rest) @ self._counts
        remaining = log_rest + np.log(np.maximum(squares, 0) / (self.far_end + np.exp(distance)))
        return np.array([distance, remaining, slope])


def _curvature(x: Floats, log1p_x: Floats) -> Floats:
    """(x - log(1 + x))/x^2, by its series where the difference would cancel."""
    small = np.abs(x) < 5e-3
    series = 1 / 2 - x * (1 / 3 - x * (1 / 4 - x * (1 / 5 - x * (1 / 6 - x / 7))))
    return np.where(small, series, (x - log1p_x) / np.where(small, 1, x * x))
