"""Print the table of docs/calibration.md: how often each test rejects at 5% when there is no effect.

Each line is a rehearsal, so the data go through the same `evaluate` as a run. Exits 1 if a test rejects too often.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from scipy.stats import binom

import prespec

ALPHA = 0.05
ARMS = {"case": "active", "reference": "control", "if_missing": "drop"}
COLUMNS: dict[str, Any] = {
    "id": "id",
    "arm": {"role": "treatment", "levels": ["control", "active"]},
    "variety": "treatment",
    "site": "design",
    "block": "design",
    "week": {"role": "design", "type": "number"},
    "gene": "feature",
    "age": "covariate",
    "y": "outcome",
    "other": "outcome",
    "count": {"role": "outcome", "type": "integer"},
    "event": {"role": "outcome", "type": "boolean"},
}


class Test(NamedTuple):
    words: str
    columns: str
    analysis: dict[str, Any]
    statistic: str
    rehearsal: dict[str, Any]
    effect: float = 0


def model(kind: str, formula: str, **options: Any) -> dict[str, Any]:
    return {"kind": kind, "formula": formula, "if_missing": "drop", **options}


MEANS, RANKS, RISKS = ({"kind": kind, **ARMS} for kind in ("means", "ranks", "proportions"))
TIMES = {"kind": "survival", "time": "y", "event": "event", **ARMS}
MARKER = {"kind": "diagnostic", "truth": "event", "marker": "y", "direction": "higher", "if_missing": "drop"}
PANEL = {"kind": "panel", "panel": "top", "case": "active", "reference": "control", "size": 3, "permutations": 499}
PLOTS = {"crossed": {"block": 4, "arm": 2, "variety": 3}, "sd": {"block": 1, "block:arm": 1}}
SPLIT_PLOT = model("mixed", "y ~ arm * variety + (1 | block / arm)")
SITES = {"n": 100, "spread": {"site": 4}, "sd": {"site": 0.5}}
TESTS = [
    Test("Welch's t, 8 against 16", "arm y", MEANS, "difference", {"n": {"control": 16, "active": 8}}),
    Test("paired t, 12 pairs", "id arm y", MEANS | {"paired_by": "id"}, "difference", {"n": 12}),
    Test("rank sum, 15 in each arm", "arm y", RANKS, "difference", {"n": 15}),
    Test("signed rank, 20 pairs", "id arm y", RANKS | {"paired_by": "id"}, "difference", {"n": 20}),
    Test("score test, 150 in each arm", "arm event", RISKS, "difference", {"n": 150, "baseline": {"event": 0.3}}),
    Test("Fisher's test, 40 in each arm", "arm event", RISKS, "fisher", {"n": 40}),
    Test("Mantel-Haenszel, 4 strata", "arm site event", RISKS | {"strata": "site"}, "chi_square", SITES),
    Test("ANCOVA, 20 in each arm", "arm age y", model("regression", "y ~ age + arm"), "f[arm]", {"n": 20}),
    Test("HC3 errors, 20 in each arm", "arm y", model("regression", "y ~ arm", errors="hc3"), "f[arm]", {"n": 20}),
    Test(
        "clustered errors, 20 clusters in each arm",
        "arm site y",
        model("regression", "y ~ arm", cluster="site"),
        "f[arm]",
        {"n": 200, "clusters": {"site": 20}, "sd": {"site": 0.5}},
    ),
    Test(
        "logistic, 100 in each arm", "arm age event", model("regression", "event ~ age + arm"), "f[arm]", {"n": 100}, 1
    ),
    Test(
        "Poisson, 50 in each arm",
        "arm count",
        model("regression", "count ~ arm", family="poisson"),
        "f[arm]",
        {"n": 50},
        1,
    ),
    Test(
        "5 varieties in 4 blocks",
        "block variety y",
        {"kind": "anova", "formula": "y ~ block + variety"},
        "f[variety]",
        {"crossed": {"block": 4, "variety": 5}},
    ),
    Test("whole-plot F, 4 blocks", "block arm variety y", SPLIT_PLOT, "f[arm]", PLOTS),
    Test("sub-plot F, 4 blocks", "block arm variety y", SPLIT_PLOT, "f[variety]", PLOTS),
    Test(
        "random slopes, 15 in each arm",
        "id arm week y",
        model("mixed", "y ~ arm * week + (week | id)"),
        "f[arm:week]",
        {"n": 15, "crossed": {"week": [0, 1, 2, 3]}},
    ),
    Test("log-rank, 100 in each arm", "arm y event", TIMES, "log_rank", {"n": 100}, 1),
    Test("Cox, 100 in each arm", "arm age y event", TIMES | {"covariates": "age"}, "hazard_ratio", {"n": 100}, 1),
    Test("restricted mean, 100 in each arm", "arm y event", TIMES | {"horizon": 12}, "rmst_difference", {"n": 100}, 1),
    Test("DeLong's AUROC, 200 rows", "y event", MARKER, "auc", {"n": 200}, 0.5),
    Test("DeLong's difference, 200 rows", "y other event", MARKER | {"comparator": "other"}, "difference", {"n": 200}),
    Test(
        "permuted AUROC, 20 in each arm",
        "gene id arm y",
        PANEL | {"bootstrap": 1},
        "auc",
        {"n": 20, "correlation": 0.3},
    ),
    Test(
        "permuted correlation, 12 clusters",
        "id site y other",
        {
            "kind": "agreement",
            "score": "d.y",
            "target": "d.other",
            "cluster": "site",
            "permutations": 199,
            "bootstrap": 1,
        },
        "pearson_r",
        {"n": 120, "clusters": {"site": 12}},
    ),
]
FAMILY = Test("Holm over three outcomes", "arm y other event", {"kind": "adjust"}, "", {"n": 100})


def spec_of(test: Test) -> dict[str, Any]:
    columns = {name: COLUMNS[name] for name in test.columns.split()}
    analyses, rule = {"fit": test.analysis}, f"fit.{test.statistic}.p <= {ALPHA}"
    if test is FAMILY:
        analyses = {name: (RISKS if name == "event" else MEANS) | {"outcome": name} for name in ("y", "other", "event")}
        rule = " or ".join(f"fit.p[{name}] <= {ALPHA}" for name in analyses)
        analyses["fit"] = test.analysis | {"method": "holm", "p": {name: f"{name}.difference.p" for name in analyses}}
    return {
        "prespec": 1,
        "name": "calibration",
        "seed": 1,
        "datasets": {"d": {"path": "none.csv", "columns": columns}},
        "panels": {"top": {"path": "panel.csv"}} if "gene" in columns else {},
        "analyses": analyses,
        "decision": {"pass_if": [rule]},
        "rehearsal": test.rehearsal,
    }


def main(replicates: int = 16_000) -> int:
    tests = [*TESTS, FAMILY]
    # If every test held its size exactly, this table would still fail once in a hundred.
    most = binom.isf(0.01 / len(tests), replicates, ALPHA) / replicates
    print(f"{replicates:,} replicates each. A test holds its size if it rejects at most {most:.2%} of the time.\n")
    print("| Kind | Test | Rejects | 95% interval | Undefined | Holds |\n|---|---|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "panel.csv").write_text("feature,frozen_direction,rank_weight\nA,1,1\nB,-1,0.6\nC,1,0.5\n")
        for test in tests:
            (spec := Path(folder, "spec.yaml")).write_text(json.dumps(spec_of(test)))
            [found] = prespec.rehearse(spec, effects=test.effect, replicates=replicates).scenarios
            low, high = found.intervals["pass"]
            holds = found.passed <= most and found.inconclusive <= 0.01
            cells = f"{found.passed:.1%}", f"{100 * low:.1f} to {100 * high:.1f}", f"{found.inconclusive:.1%}"
            print(
                f"| `{test.analysis['kind']}` | {test.words} | {' | '.join(cells)} | {'yes' if holds else 'NO'} |",
                flush=True,
            )
            missed |= not holds
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
