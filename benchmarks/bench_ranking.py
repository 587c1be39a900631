"""The ranking, from DataFrames in memory, against pdactrace's stated times; and 20,000 features against a budget."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from harness import Row, best_of, stated
from prespec.stats.ranking.candidates import Ranking, rank_candidates
from prespec.stats.ranking.comparators import comparator_scores
from prespec.stats.ranking.pareto import pareto_fronts
from prespec.stats.ranking.simulation import simulate_evidence
from prespec.stats.ranking.stability import leave_one_cohort_out

MANY = 20_000


def ranker(features: int) -> Callable[[], Ranking]:
    simulated = simulate_evidence(features=features, scenario="translation", rng=np.random.default_rng(1))
    return partial(rank_candidates, pd.DataFrame(simulated.effects), detection=pd.DataFrame(simulated.detection))


def peak_memory(work: Callable[[], object]) -> str:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB allocated at the peak"


def rows() -> Iterator[Row]:
    small = ranker(400)
    for workload, work, seconds, target in (
        ("ranking with fronts, 400 features", small, 2.21, 100),
        ("ranking with fronts, 4,000 features", ranker(4000), 35.6, 150),
        ("leave one cohort out, 400 features", lambda: leave_one_cohort_out(small()), 15.5, 200),
        ("eight comparators, 400 features", lambda: comparator_scores(small()), 2.20, 100),
    ):
        yield Row(workload, best_of(work), "pdactrace (stated)", stated(seconds), target, "from the input tables")

    values = np.random.default_rng(1).random((MANY, 7))
    for workload, work in (
        ("ranking with fronts, 20,000 features", ranker(MANY)),
        ("fronts of 20,000 rows, all on one", partial(pareto_fronts, values / values.sum(axis=1, keepdims=True))),
        ("fronts of 20,000 rows, in one chain", partial(pareto_fronts, np.sort(values, axis=0))),
    ):
        yield Row(workload, best_of(work, repeats=1), "budget", 5, 1, peak_memory(work))
