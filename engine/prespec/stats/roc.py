"""The area under the ROC curve, with its permutation test, its bootstrap interval and the curve itself.

Larger scores speak for a case, ties count a half, and the area is never flipped. Scores that are not finite are
dropped; if that leaves a class empty, every statistic is NaN. Scores are sorted before anything is drawn, so their
order cannot change a result. Resamples are compared as twice the Mann-Whitney U, a whole number, so ties are exact.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prespec.stats.arguments import Floats, Integers, as_floats, check_count, check_share

NULL_BINS = 400
"""Bins of the permutation histogram: with 2,000 scores a class, about 20 of them are occupied."""

# Work is cut into blocks that stay in cache. These sizes decide which random number serves which resample.
_PERMUTATIONS_PER_BLOCK = 2048
_SCORES_PER_BLOCK = 8
_DRAWS_PER_BLOCK = 16384


@dataclass(frozen=True)
class PermutationTest:
    p: float
    mc_error: float
    """The binomial standard error of `p`."""
    null: tuple[int, ...]
    """Permuted areas per equal bin of [0, 1], each closed on the left and the last at both ends. Empty if undefined."""


@dataclass(frozen=True)
class BootstrapInterval:
    low: float
    high: float
    mc_error: float
    """The Monte Carlo standard error of whichever end has the larger one."""


class RocCurve(NamedTuple):
    false_positive_rate: Floats
    true_positive_rate: Floats


def auroc(cases: ArrayLike, references: ArrayLike) -> float:
    """The share of case-reference pairs in which the case scores higher (Hanley and McNeil, 1982)."""
    cases, references = _sorted_classes(cases, references)
    pairs = cases.size * references.size
    return int(twice_below(references, cases).sum()) / (2 * pairs) if pairs else math.nan


def roc_curve(cases: ArrayLike, references: ArrayLike) -> RocCurve:
    """The corners of the curve from (0, 0) to (1, 1), one per distinct score; empty if a class is.

    A score shared by both classes gives a diagonal step, so the trapezoids under the curve add up to `auroc`.
    """
    cases, references = _sorted_classes(cases, references)
    if not (cases.size and references.size):
        return RocCurve(np.empty(0), np.empty(0))
    cuts = np.append(np.unique(np.concatenate([cases, references])), np.inf)[::-1]
    return RocCurve(*((scores.size - scores.searchsorted(cuts)) / scores.size for scores in (references, cases)))


def auroc_permutation_test(
    cases: ArrayLike, references: ArrayLike, *, permutations: int, rng: np.random.Generator
) -> PermutationTest:
    """Test, one-sided, whether cases score higher, by shuffling the labels with the scores fixed.

    As `permutations` grows, p tends to that of the exact Mann-Whitney test given the ties. Memory does not grow.
    """
    check_count("permutations", permutations)
    cases, references = _sorted_classes(cases, references)
    pairs = cases.size * references.size
    if not pairs:
        return PermutationTest(math.nan, math.nan, ())

    observed = twice_below(references, cases).sum()
    pooled = np.sort(np.concatenate([cases, references]))
    # Summed over any n1 scores, these ranks give 2U + n1^2: each pair within the class adds 2, each score itself 1.
    ranks = twice_below(pooled, pooled)
    as_extreme = 0
    null = np.zeros(NULL_BINS, np.int64)
    for done in range(0, permutations, _PERMUTATIONS_PER_BLOCK):
        count = min(_PERMUTATIONS_PER_BLOCK, permutations - done)
        twice_u = _random_subset_sums(ranks, cases.size, count, rng) - cases.size**2
        as_extreme += int(np.count_nonzero(twice_u >= observed))
        null += np.bincount(np.minimum(twice_u * NULL_BINS // (2 * pairs), NULL_BINS - 1), minlength=NULL_BINS)

    # The observed labelling counts as a draw, so p is never 0 (Phipson and Smyth, 2010).
    p = (as_extreme + 1) / (int(permutations) + 1)
    return PermutationTest(p, math.sqrt(p * (1 - p) / permutations), tuple(null.tolist()))


def auroc_bootstrap(
    cases: ArrayLike, references: ArrayLike, *, resamples: int, level: float = 0.95, rng: np.random.Generator
) -> BootstrapInterval:
    """The two-sided percentile interval, resampling each class apart so that both keep their size.

    The ends are quantiles of type 8 (Hyndman and Fan, 1996). Perfect separation gives an interval of no width.
    """
    check_count("resamples", resamples)
    check_share("level", level)
    cases, references = _sorted_classes(cases, references)
    if not (cases.size and references.size):
        return BootstrapInterval(math.nan, math.nan, math.nan)

    areas = np.sort(_resampled_areas(cases, references, resamples, rng))
    ends = np.array([1 - level, 1 + level]) / 2
    # The share of draws below an end is binomial. Its standard error times the slope of the quantile function is the
    # standard error of the end. The slope is taken over two errors each way, to span the steps of a discrete area.
    error = math.sqrt(ends[0] * ends[1] / resamples)
    shares = np.array([ends, np.maximum(ends - 2 * error, 0), np.minimum(ends + 2 * error, 1)])
    (low, high), before, after = np.interp((resamples + 1 / 3) * shares + 1 / 3, np.arange(1, resamples + 1), areas)
    slope = float(((after - before) / (shares[2] - shares[1])).max())
    return BootstrapInterval(float(low), float(high), slope * error if resamples > 1 else math.nan)


def _sorted_classes(cases: ArrayLike, references: ArrayLike) -> tuple[Floats, Floats]:
    cases, references = as_floats("cases", cases), as_floats("references", references)
    return np.sort(cases[np.isfinite(cases)]), np.sort(references[np.isfinite(references)])


def twice_below(ascending: Floats, scores: Floats) -> Integers:
    """For each score, twice the number of `ascending` below it plus the number equal to it."""
    return ascending.searchsorted(scores, "left") + ascending.searchsorted(scores, "right")


def _random_subset_sums(ranks: Integers, size: int, count: int, rng: np.random.Generator) -> Integers:
    """The sums of `count` random subsets of `size` ranks, by selection sampling (Knuth's Algorithm S).

    All subsets are drawn side by side. Each rank is taken with probability (still wanted) / (still unseen), to within
    2^-32, and exactly so where that is 0 or 1: every subset has the right size.
    """
    unseen = np.arange(ranks.size, 0, -1, dtype=np.uint64)[:, None]
    weights = ranks.astype(np.float64)  # whole numbers far below 2^53 add exactly, in any order
    wanted = np.full(count, size, np.int32)
    sums = np.zeros(count)
    for start in range(0, ranks.size, _SCORES_PER_BLOCK):
        block = slice(start, start + _SCORES_PER_BLOCK)
        scaled = rng.integers(2**32, size=(len(unseen[block]), count), dtype=np.uint32) * unseen[block]
        scaled >>= np.uint64(32)
        taken = scaled.astype(np.int32)
        for row in taken:
            row[:] = row < wanted
            wanted -= row
        sums += weights[block] @ taken.astype(np.float64)
    return sums.astype(np.int64)


def _resampled_areas(cases: Floats, references: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    """Bootstrap areas without ranking again: count how often each reference is drawn, and look up running totals."""
    n_case, n_reference = cases.size, references.size
    below, not_above = references.searchsorted(cases, "left"), references.searchsorted(cases, "right")
    tied = bool((below != not_above).any())
    per_block = max(1, _DRAWS_PER_BLOCK // max(n_case, n_reference))
    twice_u = np.empty(resamples, np.int64)
    for start in range(0, resamples, per_block):
        count = min(per_block, resamples - start)
        # The resamples of a block lie end to end, so one running total serves them all.
        offsets = n_reference * np.arange(count)[:, None]
        drawn = rng.integers(n_reference, size=(count, n_reference))
        drawn += offsets + 1
        running = np.bincount(drawn.ravel(), minlength=count * n_reference + 1).cumsum()
        picked = rng.integers(n_case, size=(count, n_case))
        beaten = running.take(below.take(picked) + offsets).sum(axis=1)
        matched = running.take(not_above.take(picked) + offsets).sum(axis=1) if tied else beaten
        twice_u[start : start + count] = beaten + matched - 2 * n_case * offsets[:, 0]
    return twice_u / (2 * n_case * n_reference)
