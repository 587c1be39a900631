"""Sequential analysis of variance against statsmodels, from a DataFrame in memory to the table."""

import os
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from harness import Row, best_of
from prespec.stats.sequential import anova

SHARED = Path(os.environ.get("PRESPEC_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def simulated(rows: int, genotypes: int, sites: int) -> pd.DataFrame:
    """A trial in which some genotypes and sites are far more common than others."""
    rng = np.random.default_rng(1)
    gen, site = ((levels * rng.random(rows) ** 1.5).astype(int) for levels in (genotypes, sites))
    y = rng.normal(size=genotypes)[gen] + rng.normal(size=sites)[site] + rng.normal(size=rows)
    return pd.DataFrame({"gen": gen, "site": site, "y": y})


def against_statsmodels(workload: str, frame: pd.DataFrame, terms: list[list[str]], target: float | None) -> Row:
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    formula = "y ~ " + " + ".join(":".join(f"C({name})" for name in term) for term in terms)
    factors = {name for term in terms for name in term}
    with warnings.catch_warnings(action="ignore"):  # it warns of the rank deficiency
        theirs = best_of(lambda: anova_lm(ols(formula, frame).fit()), repeats=2)
    ours = best_of(lambda: anova(frame, "y", terms, factors=factors))
    return Row(workload, ours, "statsmodels `ols` and `anova_lm`", theirs, target)


def at_scale() -> str:
    """A size at which the peer's dense matrix would take 200 GB."""
    frame = simulated(1_000_000, 500, 50)
    tracemalloc.start()
    start = time.process_time()
    anova(frame, "y", ["site", "gen", ["site", "gen"]], factors=["site", "gen"])
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"1,000,000 rows, 500 x 50 with interaction: {seconds:.2g} s, {peak / 1e6:.0f} MB allocated"


def rows() -> Iterator[Row]:
    if (file := SHARED / "reference/clone/tables/large_met.csv").exists():
        frame = pd.read_csv(file).rename(columns={"yield": "y"})
        terms = [["year"], ["loc"], ["gen"], ["year", "loc"]]
        yield against_statsmodels("sequential ANOVA, `large_met`", frame, terms, 10)
    workload = "sequential ANOVA, 10,000 unbalanced rows, 200 genotypes, 30 sites"
    row = against_statsmodels(workload, simulated(10_000, 200, 30), [["site"], ["gen"]], None)
    yield Row(row.workload, row.ours, row.peer, row.theirs, row.target, at_scale())
