"""Cluster-aware agreement against the stated times of HRRI, from arrays in memory to every interval and the test."""

from collections.abc import Iterator

import numpy as np

from harness import Row, best_of, stated
from prespec.stats.concordance.accuracy import agreement


def against_hrri(clusters: int, size: int, seconds: float, target: float) -> Row:
    rng = np.random.default_rng(1)
    codes, time = np.divmod(np.arange(clusters * size), size)
    truth = rng.normal(size=clusters)[codes] + 0.5 * rng.normal(size=len(codes))
    score = truth + rng.normal(size=clusters)[codes] + 0.5 * rng.normal(size=len(codes))
    labels = np.array([f"unit {code}" for code in codes], dtype=object)
    ours = best_of(
        lambda: agreement(score, truth, cluster=labels, order=time, bootstrap=500, permutations=500, rng=rng)
    )
    workload = f"agreement, {len(codes):,} rows in {clusters} clusters, 500 + 500 resamples"
    return Row(workload, ours, "HRRI (stated)", stated(seconds), target)


def rows() -> Iterator[Row]:
    yield against_hrri(12, 30, 0.251, 25)
    yield against_hrri(200, 100, 19.2, 100)
