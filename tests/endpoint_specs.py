"""A one-table spec for an endpoint kind, and its statistics held to the values of reference/endpoints."""

import json

import pytest
import yaml

import prespec
from study import Study

TOLERANCES = {"closed": (1e-9, 1e-12), "iterative": (1e-6, 1e-9)}


def written(folder, table, columns, analyses, *rules, access="open"):
    """`table` is the text of a CSV file, or a DataFrame."""
    study = Study(folder)
    study.write("data.csv", table if isinstance(table, str) else table.to_csv(index=False))
    dataset = {"path": "data.csv", "access": access, "columns": columns}
    spec = {"prespec": 1, "name": "x", "seed": 1, "datasets": {"d": dataset}, "analyses": analyses}
    study.write("spec.yaml", yaml.safe_dump(spec | ({"decision": {"pass_if": list(rules)}} if rules else {})))
    return study


def explored(study, analysis):
    return prespec.explore(study.spec).analyses[analysis]


def reference(shared, name):
    """The case, and the text of its table."""
    folder = shared / "reference/endpoints"
    case = json.loads((folder / "expected.json").read_text())[name]
    return case, (folder / case["input"]).read_text()


def assert_matches(statistic, expected, tolerance="closed"):
    relative, absolute = TOLERANCES[tolerance]
    expected = expected if isinstance(expected, dict) else {"value": expected}
    for field in expected.keys() & {"value", "low", "high", "se", "df", "p"}:
        wanted = None if expected[field] is None else pytest.approx(expected[field], rel=relative, abs=absolute)
        assert getattr(statistic, field) == wanted, field
