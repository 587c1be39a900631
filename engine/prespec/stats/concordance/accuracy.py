"""Agreement of a score with a target, with uncertainty that counts clusters and not rows."""

import math
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError, suggestion
from prespec.stats.arguments import Floats, check_count, check_share
from prespec.stats.concordance import dependence, remarks
from prespec.stats.concordance.intervals import Interval, jackknife, percentile, resample
from prespec.stats.concordance.moments import STATISTICS, ClusterSums, error_parts, whole
from prespec.stats.concordance.pairs import arrange
from prespec.stats.concordance.permutation import Permutation, Scheme, permute

__all__ = ["STATISTICS", "Agreement", "Interval", "Permutation", "Scheme", "agreement"]

FEWEST_CLUSTERS = 3


@dataclass(frozen=True)
class Agreement:
    """Whatever is undefined is NaN."""

    n: int
    k: int
    dropped: int
    estimates: dict[str, float]
    """The slope and intercept are those of the target on the score."""
    cluster_means: dict[str, float]
    jackknife: dict[str, Interval]
    percentile: dict[str, Interval]
    naive: Interval
    """The percentile interval of r that ignores the clusters. It is only for comparison."""
    icc: float
    design_effect: float
    effective_n: float
    mean_cluster_size: float
    mse: float
    error_parts: dict[str, float]
    error_percent: dict[str, float]
    error_residual: float
    test: Permutation
    row_limits: tuple[float, float]
    cluster_limits: tuple[float, float]
    draws: dict[str, Floats]
    """The defined values of r under `naive`, `cluster` and `permutation`; empty where none was drawn."""
    note_codes: tuple[str, ...]
    notes: tuple[str, ...]


def agreement(
    score: ArrayLike,
    target: ArrayLike,
    *,
    cluster: ArrayLike | None = None,
    order: ArrayLike | None = None,
    scheme: Scheme | None = None,
    level: float = 0.95,
    bootstrap: int = 1000,
    permutations: int = 1000,
    rng: np.random.Generator,
) -> Agreement:
    """Compare `score` with `target` over the rows that have both.

    The scheme defaults to `trajectory` if there is an `order` and to `cluster_mean` if not. Asking for 0 draws
    skips the bootstraps or the test. Neither the clusters' names nor the order of the rows affects any result.
    """
    check_share("level", level)
    check_count("bootstrap", bootstrap, least=0)
    check_count("permutations", permutations, least=0)
    scheme = _chosen(scheme, has_order=order is not None)
    pairs = arrange(score, target, cluster, order if scheme == "trajectory" else None)
    n, k = len(pairs.x), len(pairs.sizes)
    enough = k >= FEWEST_CLUSTERS

    with np.errstate(all="ignore"):
        estimates = dict(zip(STATISTICS, whole(pairs).tolist(), strict=True))
        of_means = whole(pairs.of_means()).tolist() if enough else [math.nan] * len(STATISTICS)
        mse, parts = error_parts(pairs)
        icc, design_effect = dependence.clustering(pairs)

        test, null = permute(pairs, scheme, permutations, rng) if enough else (Permutation(scheme), np.empty(0))
        sums = ClusterSums(pairs)
        without = sums.leaving_one_out() if enough else np.full((len(STATISTICS), k), np.nan)
        by_cluster = resample(sums, bootstrap if enough else 0, rng)
        by_row = by_cluster[0]
        if k < n and bootstrap:
            by_row = resample(ClusterSums(replace(pairs, sizes=np.ones(n, dtype=np.int64))), bootstrap, rng)[0]
        percentiles = {name: percentile(row, level) for name, row in zip(STATISTICS, by_cluster, strict=True)}
        naive = percentile(by_row, level)
        row_limits, cluster_limits = dependence.row_limits(pairs), dependence.cluster_limits(pairs)

    draws = {"naive": by_row, "cluster": by_cluster[0], "permutation": null}
    codes = remarks.note_codes(
        estimates,
        parts,
        has_cluster=cluster is not None,
        design_effect=design_effect,
        by_cluster=percentiles["pearson_r"],
        by_row=naive,
    )
    return Agreement(
        n=n,
        k=k,
        dropped=pairs.dropped,
        estimates=estimates,
        cluster_means=dict(zip(STATISTICS[:6], of_means[:6], strict=True)),
        jackknife={
            name: jackknife(name, estimates[name], row, level) for name, row in zip(STATISTICS, without, strict=True)
        },
        percentile=percentiles,
        naive=naive,
        icc=icc,
        design_effect=design_effect,
        effective_n=n / design_effect,
        mean_cluster_size=n / k,
        mse=mse,
        error_parts=parts,
        error_percent={name: 100 * part / mse if mse else 0.0 for name, part in parts.items()},
        error_residual=mse - sum(parts.values()),
        test=test,
        row_limits=row_limits,
        cluster_limits=cluster_limits,
        draws={name: r[np.isfinite(r)] for name, r in draws.items()},
        note_codes=codes,
        notes=remarks.sentences(codes, test, equal_sizes=bool(np.ptp(pairs.sizes) == 0)),
    )


def _chosen(scheme: Scheme | None, *, has_order: bool) -> Scheme:
    if scheme is None:
        return "trajectory" if has_order else "cluster_mean"
    if scheme not in get_args(Scheme):
        raise UsageError(f"there is no permutation scheme `{scheme}`", suggestion(str(scheme), get_args(Scheme)))
    if scheme == "trajectory" and not has_order:
        raise UsageError("the scheme `trajectory` needs an `order`", "give one, such as time, or use `cluster_mean`")
    return scheme
