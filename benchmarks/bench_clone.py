"""Clones against the stated times of masque's numeric core, from arrays or a DataFrame in memory."""

import json
import os
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from harness import Row, best_of, stated
from prespec.stats.cloning.cloner import prepare_clone
from prespec.stats.cloning.fidelity import clone_fidelity

SHARED = Path(os.environ.get("PRESPEC_SHARED", Path(__file__).resolve().parents[2] / "shared"))
PEER = "masque (stated)"


def study(folder: Path) -> Row:
    designs = [about for about in json.loads((folder / "designs.json").read_text()).values() if about["seed_design"]]
    frames = [pd.read_csv(folder / about["file"]) for about in designs]

    def work() -> None:
        for about, frame in zip(designs, frames, strict=True):
            written = about["formula"].split("~")[1].replace("gen * nitro", "gen + nitro + gen:nitro")
            labels = written.replace("factor(", "").replace(")", "").replace(" ", "").split("+")
            terms = sorted((label.split(":") for label in labels), key=len)
            roles = {"treatments": about["treatment"], "design": about["design"], "factors": about["model_factors"]}
            for ladder in ("hierarchy", "levels"):
                clone_fidelity(frame, about["outcome"], terms, **roles, ladder=ladder, rng=np.random.default_rng(1))

    return Row("clone study: 8 designs x 20 seeds x 2 ladders, with ANOVA", best_of(work, 3), PEER, stated(2.69), 10)


def large() -> Row:
    rng = np.random.default_rng(1)
    site, row, col = np.indices((50, 100, 20)).reshape(3, -1)
    gen, rep = rng.permuted(np.tile(np.arange(500), (200, 1)), axis=1).ravel(), row // 25
    y = 100 + rng.normal(size=500)[gen] + 5 * rng.normal(size=50)[site] + rng.normal(size=(50, 4))[site, rep]
    y = np.where(rng.random(len(y)) < 0.02, np.nan, y + rng.normal(size=len(y)))
    design = {"site": site, "rep": rep, "row": row, "col": col}

    def work() -> None:
        prepare_clone({"y": y}, treatments={"gen": gen}, design=design, keep="all").draw(rng)

    seconds = best_of(work, 2)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = f"{peak / 1e6:.0f} MB allocated, against a limit of 500"
    return Row("one conditional clone of 100,000 rows", seconds, PEER, stated(21.9), 20, note)


def rows() -> Iterator[Row]:
    if (folder := SHARED / "reference/clone").is_dir():
        yield study(folder)
    yield large()
