import json

import numpy as np
import pandas as pd
import pytest

from prespec.errors import UsageError
from prespec.stats.composite.alignment import align
from prespec.stats.composite.index import Domain, composite_index

pytestmark = pytest.mark.filterwarnings("error")

TABLE = {"a": [1, 2, 3, 4], "b": [2, 4, 6, 8], "flat": [7] * 4, "across": [1, -1, -1, 1], "Truth": [4, 1, 3, 2]}


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "reference" / "composite-agreement"


def close(found, expected, tolerance=1e-9):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    near = np.abs(found - expected) <= tolerance * np.maximum(1, np.abs(expected))
    return found.shape == expected.shape and (near | (np.isnan(found) & np.isnan(expected))).all()


def computed(frame, settings):
    options, domains = dict(settings), {}
    for name, fields in options.pop("domains").items():
        reference = {f"reference_{key}": value for key, value in fields.get("reference", {}).items()}
        domains[name] = Domain(**{key: value for key, value in fields.items() if key != "reference"}, **reference)
    if term := options.get("coupling"):
        options.update(coupling=term["kind"].removesuffix("_mean"), extra_weight=term["weight"])
    if term := options.get("compensation"):
        options.update(compensation=True, extra_weight=term["weight"])
    return composite_index(frame, domains, hidden=options.pop("exclude"), **options)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("number", range(20))
def test_the_composite_matches_the_reference_with_rows_and_columns_in_either_order(folder, number, step):
    cases = json.loads((folder / "composite_cases.json").read_text())
    case = [case for case in cases if case["name"] != "network"][number]
    expected, tolerance = case["expected"], 1e-5 if case["name"] == "factor" else 1e-9
    for domain in case["settings"]["domains"].values():
        domain["columns"] = domain["columns"][::step]
    frame = pd.read_csv(folder / case["input"]).iloc[::step, ::step]
    index = computed(frame, case["settings"])

    for name, column in pd.read_csv(folder / expected["rows"]).drop(columns="row_id").items():
        assert close(index.rows[name][::step], column, tolerance), (case["name"], name)
    assert close(index.mean_composite, expected["mean_composite"], tolerance)
    assert (index.groups is not None) == ("groups" in expected)
    if index.groups is not None:
        groups = pd.read_csv(folder / expected["groups"], index_col="unit")
        units = frame["unit"].iloc[index.groups["first_row"]]
        assert sorted(units) == sorted(groups.index)
        for name, column in groups.loc[units].items():
            assert close(index.groups[name], column), name
    if "influence" in expected:
        theirs = {"missing": "n_missing", "correlation": "cor_with_composite"}
        for row in expected["influence"]:
            for key, value in index.influence[row["domain"]].items():
                assert close(value, row[theirs.get(key, key)]), (row["domain"], key)
        pairs = np.array(expected["domain_correlation"], float)[np.triu_indices(3, 1)]
        assert close(list(index.domain_correlation.values()), pairs)
        assert list(index.note_codes) == expected["influence_notes"]


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
@pytest.mark.parametrize("number", range(12))
def test_alignment_matches_the_reference(folder, number, kind):
    reference = json.loads((folder / "alignment_cases.json").read_text())
    case = reference["cases"][number]
    tables = kind(reference["id"]), kind(case["scores"])
    options = {"keys": reference["keys"], "allow_row_order": case["allow_row_order"]}
    if case["expected"] == "error":
        with pytest.raises(UsageError):
            align(*tables, **options)
    else:
        found = align(*tables, **options)
        assert {"method": found.method, "score": [case["scores"]["score"][i] for i in found.rows]} == case["expected"]


def test_a_repeated_key_is_an_error_even_when_another_rule_would_work():
    table = {"row_id": [1, 2], "plot": ["secret", "secret"]}
    with pytest.raises(UsageError, match="repeated") as caught:
        align(table, table, keys=["plot"], allow_row_order=True)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("anchor", "message"),
    [(None, "needs an anchor"), ("Truth", "not one of"), ("flat", "constant"), ("across", "unrelated")],
)
def test_an_anchor_that_cannot_fix_the_sign_is_refused(anchor, message):
    with pytest.raises(UsageError, match=message):
        composite_index(TABLE, {"d": Domain(["a", "b", "flat", "across"], anchor=anchor)})


def test_hidden_columns_are_dropped_in_any_case_and_reported():
    index = composite_index(TABLE, {"d": Domain(["a", "Truth", "flat"], anchor="a")}, hidden=["TRUTH"])
    assert (index.hidden, index.screened) == (("Truth",), {"d": ("flat",)})
    assert close(index.rows["d"], np.arange(4) / 3)


def test_influence_uses_the_declared_weights_and_shows_an_opposing_domain():
    domains = {"up": Domain(["a"], 3, anchor="a"), "down": Domain(["b"], 1, anchor="b", direction="lower")}
    index = composite_index(TABLE, domains)
    assert close([row["share"] for row in index.influence.values()], [1.5, -0.5])
    assert index.note_codes == ("weight_mismatch:up", "weight_mismatch:down", "domains_correlated")


@pytest.mark.parametrize(
    "options",
    [
        {"scaling": "rank"},
        {"extra_weight": 0.5},
        {"coupling": "geometric", "compensation": True},
        {"compensation": True, "extra_weight": 0.5, "group_by": ["across"]},
        {"mode": "rolling", "time": "a"},
        {"mode": "rolling", "time": "flat", "group_by": ["across"]},
        {"mode": "event", "time": "a", "group_by": ["flat"], "phase": "b", "baseline": [2], "recovery": [2]},
    ],
)
def test_settings_that_cannot_be_met_are_refused(options):
    with pytest.raises(UsageError):
        composite_index(TABLE, {name: Domain([name], anchor=name) for name in "ab"}, **options)
