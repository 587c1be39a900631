"""The shipped examples are valid, and the demo takes each to the verdict that it is there to show."""

import pytest

import prespec
from pages import ROOT
from prespec.spec.loading import load
from study import cli

VERDICTS = {
    "breast-cancer": ("PASS", None),
    "clone-fidelity": ("PASS", None),
    "field-trial": ("PASS", None),
    "indomethacin": ("PASS", None),
    "latin-square": ("PASS", None),
    "oats": ("PASS", None),
    "ranked-panel": ("PASS", None),
    "resilience-index": ("FAIL", None),
    "serum-fail": ("FAIL", None),
    "serum-inconclusive": ("INCONCLUSIVE", "gate"),
    "serum-pass": ("PASS", None),
}


@pytest.mark.parametrize("spec", sorted(ROOT.glob("specs/*/*.yaml")), ids=lambda spec: spec.parent.name)
def test_example_is_valid_and_pins_its_sealed_data(spec):
    assert prespec.validate(spec).specs[0].warnings == ()
    for dataset in load(spec).plan.spec.sealed.values():
        assert dataset.sha256.removeprefix("sha256:") == prespec.seal(spec.parent / dataset.path).sha256


def test_demo_gives_the_expected_verdicts_twice_in_a_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("prespec-demo", "prespec-demo-2"):
        done = cli("demo", "--json")
        assert (done.code, done.json["folder"]) == (0, folder)
        results = done.json["results"].values()
        assert {result["name"]: (result["verdict"], result["reason"]) for result in results} == VERDICTS
        assert {result["name"] for result in results if not result["prespecified"]} == {"indomethacin", "oats"}
        assert done.json["verification"]["checks"]["replay"]["status"] == "passed"
