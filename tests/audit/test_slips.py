"""Slips that only the values show are found by `check`; and packing a file does not hide that it was opened."""

import gzip
import json
import random

import pytest

import prespec
from study import Study

COLUMNS = {
    "y": "outcome",
    "z": "outcome",
    "x": "covariate",
    "site": "design",
    "arm": {"role": "treatment", "levels": ["old", "new"]},
}
INDEX = {"kind": "composite", "domains": {"one": {"columns": ["y", "z"], "anchor": "y"}}}
LOGGED = {"kind": "composite", "domains": {"one": {"columns": ["y", "z"], "anchor": "y", "transform": "log"}}}
VARIANCE = {"kind": "variance", "formula": "y ~ x + arm", "components": {"site": {}}}
WIDE = VARIANCE | {"coefficients": {"intercept": {"sd": 1e6}}}
CROSSED = {"kind": "regression", "formula": "y ~ x * arm", "if_missing": "drop"}


def integrity(folder, analysis, y=lambda noise, x, new: 10 + noise, offset=0):
    rng, study, rows = random.Random(1), Study(folder), ["y,z,x,site,arm"]
    for at in range(40):
        x = offset + rng.gauss(50, 5)
        rows.append(f"{y(rng.gauss(), x, at % 2)},{rng.gauss(9)},{x},s{at % 5},{('old', 'new')[at % 2]}")
    study.write("data.csv", "\n".join(rows))
    document = {
        "prespec": 1,
        "name": "slip",
        "seed": 1,
        "datasets": {"d": {"path": "data.csv", "columns": COLUMNS}},
        "analyses": {"fit": analysis},
        "decision": {"pass_if": ["fit.n >= 5"]},
    }
    study.write("spec.yaml", json.dumps(document))
    study.lock()
    return prespec.check(study.spec).gates["d.integrity"]


@pytest.mark.parametrize(
    ("analysis", "data", "words"),
    [
        (INDEX, {"y": lambda *_: 77}, "the anchor y varies"),
        (LOGGED, {"y": lambda noise, *_: noise - 77}, "the anchor y varies"),
        (VARIANCE, {"y": lambda noise, *_: 77_000 + noise}, "default prior"),
        (CROSSED, {"offset": 7.7e10}, "the interactions of x"),
    ],
)
def test_check_finds_the_slip_and_tells_no_value(tmp_path, analysis, data, words):
    gate = integrity(tmp_path, analysis, **data)
    assert not gate.passed
    assert words in gate.summary
    assert not any(map(str.isdigit, gate.summary))


@pytest.mark.parametrize(
    ("analysis", "data"),
    [
        (INDEX, {}),
        (WIDE, {"y": lambda noise, *_: 77_000 + noise}),
        (VARIANCE, {"y": lambda noise, x, new: 900 * x + noise}),
        (CROSSED, {"offset": 1e5}),
    ],
)
def test_data_that_can_be_analysed_pass(tmp_path, analysis, data):
    assert integrity(tmp_path, analysis, **data).passed


def test_a_huge_treatment_effect_does_not_show_in_the_gate(tmp_path):
    assert integrity(tmp_path, VARIANCE, lambda noise, x, new: noise + 50_000 * (new - 0.5)).passed


def packed(study, level=9):
    name = f"level{level}.gz"
    (study.root / name).write_bytes(gzip.compress((study.root / "data.csv").read_bytes(), level))
    return name


@pytest.mark.parametrize(("first", "second"), [(None, 9), (9, None), (9, 1)])
def test_opened_data_are_known_however_they_are_packed(study, first, second):
    later = study.sibling("later")
    for each, level in ((study, first), (later, second)):
        each.edit("data.csv", packed(study, level) if level else "data.csv")
    study.lock()
    study.run()
    later.lock()
    assert not prespec.check(later.spec).prespecified
    with pytest.raises(prespec.RefusedError, match="already opened"):
        later.run()


def test_a_packed_copy_is_prespecified_for_a_lock_made_before_the_opening(study):
    other = study.sibling("other")
    other.edit("data.csv", packed(study))
    study.lock(), other.lock()
    study.run()
    assert other.run().prespecified
    assert prespec.verify(study.root).verified
