"""Explore one two-arm analysis of a few rows, and compare its statistics with the reference's."""

import json
from functools import cache

import pytest

import prespec
from study import Study

TOLERANCES = {"closed": (1e-9, 1e-12), "root": (1e-7, 1e-9)}


def trial(folder, rows, columns, options, rule=None):
    """`rows` is the table's text, and `options` those of the analysis `main`."""
    study = Study(folder)
    study.write("rows.csv", rows)
    study.write(
        "spec.yaml",
        f"prespec: 1\nname: arms\nseed: 1\ndatasets:\n  trial:\n    path: rows.csv\n    columns: {{{columns}}}\n"
        f"analyses:\n  main: {{{options}}}\n" + (f"decision:\n  pass_if:\n    - {rule}\n" if rule else ""),
    )
    return study


def explored(study):
    stand_in = study.write("stand-in.csv", (study.root / "rows.csv").read_text(encoding="utf-8"))
    study.write("rows.csv", "sealed\n")
    return prespec.explore(study.spec, data={"trial": stand_in})


@cache
def _cases(shared):
    cases = json.loads((shared / "reference/endpoints/expected.json").read_bytes())
    return cases.get("cases", cases)


def reference_case(shared, name):
    case = _cases(shared)[name]
    return case, (shared / "reference/endpoints" / case["input"]).read_text(encoding="utf-8")


def assert_matches(statistic, expected, tolerance, fields=("value", "low", "high", "se", "df", "p")):
    relative, absolute = TOLERANCES[tolerance]
    wanted = {field: expected[field] for field in fields if expected.get(field, "Inf") != "Inf"}
    assert wanted
    assert {field: getattr(statistic, field) for field in wanted} == pytest.approx(wanted, rel=relative, abs=absolute)
