"""REML with Satterthwaite tests, from a DataFrame in memory, against statsmodels and, if `Rscript` is found, lmerTest.

Each side builds its model matrix, fits, and tests the coefficients. Against lmerTest, both also give the type 3 table.
"""

import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness import Row, best_of
from prespec.stats.endpoints.model_matrix import Factor, model_matrix
from prespec.stats.mixed.reml import RandomEffects, mixed_model

IN_R = """
suppressMessages(library(lmerTest))
given <- commandArgs(TRUE)
d <- read.csv(given[1], colClasses = c(a = "factor", b = "factor", arm = "factor"))
work <- function() { fit <<- lmer(as.formula(given[2]), d); anova(fit); coef(summary(fit)) }
seconds <- function() sum(system.time(suppressMessages(suppressWarnings(work())))[1:2])
first <- seconds()
cat(if (first > 5) first else min(replicate(if (first > 1) 2 else 5, seconds())), sprintf("%.6f", REMLcrit(fit)))
"""
RANDOM = {"nested": "(1 | a / b)", "crossed": "(1 | a) + (1 | b)", "slopes": "(time | a)"}
IN_STATSMODELS: dict[str, dict[str, Any]] = {
    "nested": {"groups": "a", "re_formula": "1", "vc_formula": {"b": "0 + C(b)"}},
    "crossed": {"groups": "one", "vc_formula": {"a": "0 + C(a)", "b": "0 + C(b)"}},
    "slopes": {"groups": "a", "re_formula": "1 + time"},
}


def simulated(layout: str, rows: int, a_levels: int, b_levels: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    a, b, time = rng.integers(a_levels, size=rows), rng.integers(b_levels, size=rows), 4 * rng.random(rows)
    second = {"nested": a * b_levels + b, "crossed": b, "slopes": a}[layout]
    y = rng.normal(size=a_levels)[a] + rng.normal(size=second.max() + 1)[second] * (time if layout == "slopes" else 1)
    return pd.DataFrame({"a": a, "b": b, "arm": a % 3, "time": time, "y": y + rng.normal(size=rows), "one": 1})


def ours(layout: str, frame: pd.DataFrame, table: bool) -> float:
    a, b, arm, time = (frame[name].to_numpy() for name in ("a", "b", "arm", "time"))
    variables = {"arm": Factor(arm, ("0", "1", "2")), "time": time}
    matrix = model_matrix(len(frame), [["arm"], ["time"], ["arm", "time"]], variables)
    if layout == "slopes":
        random = [RandomEffects(a, matrix.values[:, [0, 3]])]
    else:
        random = [RandomEffects(a), RandomEffects(a * (b.max() + 1) + b if layout == "nested" else b)]
    fit = mixed_model(frame["y"], matrix.values, random)
    fit.estimates(np.eye(len(matrix.names)))
    for term in range(len(matrix.terms) if table else 0):
        fit.f_test(matrix.hypothesis(term))
    return fit.reml_criterion


def in_statsmodels(layout: str, frame: pd.DataFrame) -> tuple[float, float]:
    from statsmodels.regression.mixed_linear_model import MixedLM

    def work() -> float:
        with warnings.catch_warnings(action="ignore"):
            return -2 * float(MixedLM.from_formula("y ~ C(arm) * time", frame, **IN_STATSMODELS[layout]).fit().llf)

    start, criterion = time.process_time(), work()
    first = time.process_time() - start
    return first if first > 2 else best_of(work, repeats=3), criterion


def in_r(layout: str, frame: pd.DataFrame) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "fit.R"), Path(folder, "rows.csv")
        script.write_text(IN_R)
        frame.to_csv(table, index=False)
        command = ["Rscript", str(script), str(table), f"y ~ arm * time + {RANDOM[layout]}"]
        seconds, criterion = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    return float(seconds), float(criterion)


def compared(layout: str, count: int, a_levels: int, b_levels: int) -> Iterator[Row]:
    frame = simulated(layout, count, a_levels, b_levels)
    shape = f"{a_levels:,} subjects" if layout == "slopes" else f"{a_levels:,} x {b_levels:,}"
    peers = [("lme4 with lmerTest", in_r, 2)] * bool(shutil.which("Rscript"))
    # For crossed terms statsmodels holds a dense matrix of rows by levels, and takes minutes at the larger sizes.
    peers += [("statsmodels `MixedLM`", in_statsmodels, 10)] * (layout != "crossed" or count < 1000)
    for peer, timed, target in peers:
        work = partial(ours, layout, frame, table=timed is in_r)
        criterion, seconds = work(), best_of(work, repeats=15 if count < 1000 else 2)
        theirs, reached = timed(layout, frame)
        note = f"their criterion less ours: {reached - criterion:.1g}"
        yield Row(f"REML, {layout}, {count:,} rows, {shape}", seconds, peer, theirs, target, note)


def rows() -> Iterator[Row]:
    for case in [
        ("nested", 72, 6, 3),
        ("crossed", 144, 24, 6),
        ("slopes", 120, 24, 1),
        ("nested", 50_000, 1000, 5),
        ("slopes", 50_000, 5000, 1),
        ("crossed", 50_000, 500, 50),
        ("crossed", 50_000, 3000, 1000),
    ]:
        yield from compared(*case)
