"""The panel audit against pdactrace's stated times, and the AUROC resampling against SciPy side by side."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats

from harness import Row, best_of, stated
from prespec.stats.panel import panel_audit
from prespec.stats.roc import auroc_bootstrap, auroc_permutation_test

PERMUTATIONS, RESAMPLES = 2000, 1000


def cohort(n_features: int, n_samples: int, *, rough: bool) -> tuple[np.ndarray, np.ndarray]:
    """Three equal groups, with the first 20 features raised in the cases. Rough data take the slower paths."""
    rng = np.random.default_rng(1)
    groups = np.arange(n_samples) % 3
    values = rng.normal(size=(n_features, n_samples))
    values[:20, groups == 0] += 0.5
    if rough:
        values *= np.sqrt(6 / rng.chisquare(6, (n_features, 1)))
        values[-n_features // 50 :] *= 8
        values[rng.random(values.shape) < 0.1] = np.nan
    return values + 20, groups


def audit(values: np.ndarray, groups: np.ndarray) -> None:
    result = panel_audit(
        values,
        groups,
        n_groups=3,
        case=0,
        reference=1,
        panel_rows=np.arange(20),
        directions=np.ones(20),
        weights=1 / np.log2(np.arange(2, 22)),
        size=10,
        min_detections=14,
        permutations=PERMUTATIONS,
        bootstrap=RESAMPLES,
        level=0.95,
        replication_p=0.05,
        rng=np.random.default_rng(2),
    )
    assert result.selected.size == 10
    assert np.isfinite([result.test.p, result.interval.low, result.replications]).all()


def resample(cases: np.ndarray, references: np.ndarray) -> None:
    rng = np.random.default_rng(2)
    auroc_permutation_test(cases, references, permutations=PERMUTATIONS, rng=rng)
    auroc_bootstrap(cases, references, resamples=RESAMPLES, rng=rng)


def area(cases: np.ndarray, references: np.ndarray, axis: int) -> np.ndarray:
    n1, n0 = cases.shape[axis], references.shape[axis]
    ranks = stats.rankdata(np.concatenate([cases, references], axis=axis), axis=axis)
    return (ranks[..., :n1].sum(axis=axis) - n1 * (n1 + 1) / 2) / (n1 * n0)


def resample_with_scipy(cases: np.ndarray, references: np.ndarray, *, rank_once: bool = False) -> None:
    options = {"vectorized": True, "random_state": np.random.default_rng(2)}
    samples, statistic = (cases, references), area
    if rank_once:
        samples = np.split(stats.rankdata(np.concatenate(samples)), [cases.size])
        statistic = lambda ranks, _, axis: ranks.sum(axis=axis)  # noqa: E731
    stats.permutation_test(samples, statistic, n_resamples=PERMUTATIONS, alternative="greater", **options)
    stats.bootstrap((cases, references), area, n_resamples=RESAMPLES, method="percentile", **options)


def rows() -> Iterator[Row]:
    for n_features, n_samples, seconds, target in (320, 60, 0.128, 10), (5000, 600, 22.4, 50):
        for rough in False, True:
            ours = best_of(partial(audit, *cohort(n_features, n_samples, rough=rough)))
            note = "10% missing, unequal and outlying variances" if rough else "complete, equal variances"
            workload = f"panel audit, {n_features:,} x {n_samples}"
            yield Row(workload, ours, "pdactrace (stated)", stated(seconds), target, note)

    for n in 40, 400, 4000:
        scores = np.random.default_rng(1).normal([[0.5], [0]], size=(2, n // 2))
        repeats = 7 if n < 4000 else 2
        ours = best_of(partial(resample, *scores))
        theirs = best_of(partial(resample_with_scipy, *scores), repeats)
        tuned = best_of(partial(resample_with_scipy, *scores, rank_once=True), repeats)
        note = f"{tuned / ours:.2g}x if SciPy permutes ranks computed once"
        yield Row(f"AUROC permutation test and bootstrap, n = {n:,}", ours, "scipy.stats, vectorised", theirs, 10, note)
