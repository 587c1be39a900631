"""Clone a folder's designs by both ladders, and print three Markdown tables: `python scripts/clone_study.py FOLDER`.

FOLDER holds the tables and `designs.json`, which gives for each design its `file`, `formula`, `outcome`, `treatment`
and `design` columns, and the `term_kinds` to list. It may add `other_outcomes`, `model_numerics` (columns fitted as
slopes) and `seed_design`, a title. A design whose title is null is left out unless `--all` is given.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import prespec

CHECKS = ("allocation", "missing_cells", "blocking", "treatment")


def explored(folder, design, seed):
    """The analysis's result under the hierarchy ladder. Its details hold both ladders."""
    columns = {name: {"role": "outcome"} for name in (design["outcome"], *design.get("other_outcomes", ()))}
    columns |= {name: {"role": role} for role in ("treatment", "design") for name in design[role]}
    for name in design.get("model_numerics", ()):
        columns.setdefault(name, {"role": "covariate"})["type"] = "number"
    spec = {
        "prespec": 1,
        "name": "clone-study",
        "seed": seed,
        "datasets": {"trial": {"path": "trial.csv", "access": "open", "columns": columns}},
        "analyses": {"fidelity": {"kind": "clone_fidelity", "formula": design["formula"]}},
    }
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copyfile(folder / design["file"], Path(scratch, "trial.csv"))
        Path(scratch, "locks").mkdir()
        Path(scratch, "spec.yaml").write_text(json.dumps(spec), encoding="utf-8")
        return prespec.explore(Path(scratch, "spec.yaml")).analyses["fidelity"]


def verdict(statistics, checks=CHECKS):
    truths = [statistics[check] for check in checks]
    return "fail" if False in truths else "inconclusive" if None in truths else "pass"


def shown(value):
    return "undefined" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def markdown(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(shown, line))} |\n" for line in lines)


def study(folder, *, seed=1, everything=False):
    summary, terms, means = [], [], []
    for key, design in json.loads((folder / "designs.json").read_text(encoding="utf-8")).items():
        if not (name := design.get("seed_design", key) or (everything and key)):
            continue
        result = explored(folder, design, seed)
        details = result.details
        if len(details.get("ladders", ())) < 2:
            raise SystemExit(f"{name}: {' '.join(result.notes)}")
        ours, levels = (details["ladders"][ladder]["statistics"] for ladder in ("hierarchy", "levels"))
        stratum = " x ".join(details["used"]), ", ".join(details["shifted"])
        verdicts = *(verdict(ours, [check]) for check in CHECKS), verdict(ours), verdict(ours, ["strict"])
        with (folder / design["file"]).open("rb") as table:
            rows = design.get("rows") or sum(1 for _ in table) - 1
        summary.append([name, rows, *stratum, *verdicts, verdict(levels)])
        for term, kind in design["term_kinds"].items():
            terms.append(
                [name, term, kind, ours[f"f_original[{term}]"], *(s[f"f_clone[{term}]"] for s in (levels, ours))]
            )
        for column in design["treatment"]:
            means.append(
                [name, column, *(s[f"correlation[{column}]"] for s in (levels, ours)), ours[f"spread[{column}]"]]
            )
    heads = ["design", "rows", "stratum", "carried", *CHECKS, "verdict", "strict", "verdict, levels"]
    return "\n".join(
        [
            markdown("Verdicts under the hierarchy ladder", heads, summary),
            markdown("F by term", ["design", "term", "kind", "F, real", "F, levels", "F, hierarchy"], terms),
            markdown(
                "Treatment means", ["design", "treatment", "r, levels", "r, hierarchy", "spread, hierarchy"], means
            ),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--all", action="store_true", help="include the designs that have no title")
    given = parser.parse_args()
    try:
        print(study(given.folder, seed=given.seed, everything=given.all), end="")
    except (OSError, prespec.PrespecError) as error:
        parser.exit(2, f"{error}\n")
