"""A study of each kind at any size, for the wide sweep: unbalanced, shuffled, with gaps and many levels."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import prespec

ARMS = {"case": "active", "reference": "control", "if_missing": "drop"}
DROP = {"if_missing": "drop"}
TRIAL = {
    "id": "id",
    "treatment": {"role": "treatment", "levels": ["control", "active"]},
    "site": "design",
    "block": "design",
    "age": "covariate",
    "event": {"role": "outcome", "type": "boolean"},
    **dict.fromkeys(("y", "x1", "x2", "days"), "outcome"),
}
OMICS = {"assay": "design", "gene": "feature", "sample": "id", "group": "treatment", "value": "outcome"}
EFFECTS = {"feature": "feature", "estimate": "outcome", "std_error": "covariate"}
EFFECTS |= dict.fromkeys(("cohort", "modality", "contrast"), "design")
DOMAINS = {"a": {"columns": ["x1", "x2"], "anchor": "x1"}, "b": {"columns": ["y", "days"], "anchor": "y"}}
GROUPS = {"case": "case", "reference": "control", "groups": ["case", "control"], "min_detections_per_group": 2}
ANALYSES: dict[str, dict[str, Any]] = {
    "adjust": {"method": "holm", "p": {"one": "first.difference.p", "other": "first.fisher.p"}},
    "agreement": {"score": "d.x1", "target": "d.y", "cluster": "site"},
    "anova": {"formula": "y ~ site + block + treatment"},
    "clone_fidelity": {"formula": "y ~ block + treatment"},
    "composite": {"domains": DOMAINS},
    "diagnostic": {"truth": "event", "marker": "y", "comparator": "x1", "direction": "higher", "threshold": 0, **DROP},
    "means": {"outcome": "y", **ARMS},
    "mixed": {"formula": "y ~ age + treatment + (1 | site) + (1 | block)", **DROP},
    "panel": {"panel": "top", **GROUPS},
    "plsda": {"panel": "top"},
    "proportions": {"outcome": "event", "strata": "site", **ARMS},
    "ranking": {"effects": "d", "leave_one_cohort_out": True, "comparators": True},
    "ranks": {"outcome": "y", **ARMS},
    "regression": {"formula": "event ~ age + block + treatment", "cluster": "site", **DROP},
    "survival": {"time": "days", "event": "event", "covariates": "age", "strata": "site", "horizon": 1, **ARMS},
    "variance": {"formula": "y ~ age", "components": {name: {"model": "iid"} for name in ("site", "block")}},
}


def trial(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Sites grow with the root of the rows, and differ much in size."""
    sites = int(rows**0.5)
    site, block, active = (
        (sites * rng.random(rows) ** 2).astype(int),
        rng.integers(8, size=rows),
        rng.random(rows) < 0.6,
    )
    y = rng.normal(size=sites)[site] + rng.normal(size=8)[block] + 0.5 * active + rng.normal(size=rows)
    numbers = {"x1": y + rng.normal(size=rows), "x2": y + rng.normal(size=rows), "days": rng.exponential(1 + active)}
    numbers |= {"event": (y + rng.logistic(size=rows) > 0) * 1.0, "y": y}
    table = pd.DataFrame(numbers).mask(rng.random((rows, len(numbers))) < 0.04).round(5)
    labels = {"id": [f"P{row}" for row in rng.permutation(rows)], "treatment": np.where(active, "active", "control")}
    return pd.DataFrame(labels | {"site": site, "block": block, "age": rng.integers(20, 90, rows)}).join(table)


def omics(rows: int, assays: list[str], rng: np.random.Generator) -> pd.DataFrame:
    samples = max(10, int(rows**0.5 / 2))
    cells = [assays, [f"G{gene}" for gene in range(max(12, rows // samples // len(assays)))], range(samples)]
    table = pd.MultiIndex.from_product(cells, names=["assay", "gene", "sample"]).to_frame(index=False)
    case = table["sample"] % 5 < 2
    table = table.assign(group=np.where(case, "case", "control"), value=rng.normal(case * 0.5).round(5))
    return table.sample(frac=0.96 if len(assays) == 1 else 1, random_state=1)  # PLS-DA allows no gaps


def study(folder: Path, kind: str, rows: int) -> Path:
    rng, columns, panels = np.random.default_rng(rows), TRIAL, {}
    folder.mkdir(parents=True)
    if kind in ("panel", "plsda"):
        table, columns = omics(rows, ["rna", "protein"][: 1 + (kind == "plsda")], rng), OMICS
        lines = (f"G{gene},1,1\n" for gene in range(12))
        (folder / "panel.csv").write_text("feature,frozen_direction,rank_weight\n" + "".join(lines))
        panels = {"top": {"path": "panel.csv"}}
    elif kind == "ranking":
        prespec.simulate(folder / "simulated", features=max(50, rows // 10))
        table, columns = pd.read_csv(folder / "simulated/effects.csv").sample(frac=0.96, random_state=1), EFFECTS
    else:
        table = trial(rows, rng)
    table.to_csv(folder / "data.csv", index=False)
    analyses = {"fit": {"kind": kind, **ANALYSES[kind]}}
    if kind == "adjust":
        analyses["first"] = {"kind": "proportions", "outcome": "event", **ARMS}
    document = {"prespec": 1, "name": kind, "seed": 1, "datasets": {"d": {"path": "data.csv", "columns": columns}}}
    rule = "fit.difference.low > 0" if kind == "means" else "true"
    document |= {"panels": panels, "analyses": analyses, "decision": {"pass_if": [rule]}}
    (folder / "spec.yaml").write_text(
        json.dumps(document | ({"rehearsal": {"n": rows // 2}} if kind == "means" else {}))
    )
    return folder / "spec.yaml"
