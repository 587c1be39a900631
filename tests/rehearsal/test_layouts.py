"""Layouts are the designs that the block describes, at any size, and a pilot lends them none of its effect."""

import json

import numpy as np
import pytest

import prespec
from prespec.rehearsal.replicates import Job
from prespec.rehearsal.simulating import Case
from prespec.spec.loading import load
from prespec.tables.table import Coded, Table

ARM = {"role": "treatment", "levels": ["control", "active"]}
FIELD = {"block": "design", "plot": "design", "arm": ARM, "y": "outcome"}
VISITS = {"id": "id", "week": "design", "arm": ARM, "y": "outcome"}
CLINICS = {"id": "id", "clinic": "design", "ward": "design", "zone": "design", "arm": ARM, "y": "outcome"}


def spec(folder, columns, formula, rehearsal, key=(), gates=None, kind="regression"):
    document = {
        "prespec": 1,
        "name": "laid",
        "seed": 1,
        "datasets": {"d": {"path": "d.csv", "columns": columns} | ({"key": key} if key else {})},
        "gates": gates or {},
        "analyses": {"fit": {"kind": kind, "formula": formula, "if_missing": "drop"}},
        "decision": {"pass_if": ["fit.coef[age].p <= 0.05" if "age" in columns else "fit.f[arm].p <= 0.05"]},
        "rehearsal": rehearsal,
    }
    (folder / "spec.yaml").write_text(json.dumps(document))
    return folder / "spec.yaml"


def drawn(path, size=None, *mishap):
    return Job(load(path).plan, {}).stage(size).tables(Case(0, size, *mishap), 0)["d"]


def combinations(table, *names):
    return len(set(zip(*(table.labels(name).codes.tolist() for name in names), strict=True)))


def assumed(path, header, rows):
    (pilot := path.with_name("pilot.csv")).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return prespec.rehearse(path, effects=1, replicates=1, jobs=1, data={"d": pilot}).assumptions


def test_a_treatment_spread_over_rows_and_columns_is_a_latin_square(tmp_path):
    block = {"crossed": {"block": 5, "plot": 5}, "spread": {"arm": 5}}
    table = drawn(spec(tmp_path, FIELD | {"arm": "treatment"}, "y ~ block + plot + arm", block))
    assert len(table) == combinations(table, "block", "arm") == combinations(table, "plot", "arm") == 25
    assert table.labels("arm").levels[0] == "arm_1"


def test_a_gate_that_counts_plots_is_met_by_the_blocks(tmp_path):
    gates = {"sown": {"kind": "group_counts", "expect": {"control": 6, "active": 6}}}
    path = spec(tmp_path, FIELD, "y ~ block + arm", {"crossed": {"block": 6}}, ["block", "plot"], gates)
    done = prespec.rehearse(path, effects=50, sizes=9, replicates=2, jobs=1)
    assert [(each.size, each.passed) for each in done.scenarios] == [(6, 1), (9, 1)]


def test_each_plot_of_a_field_has_its_own_id(tmp_path):
    table = drawn(spec(tmp_path, FIELD | {"plot": "id"}, "y ~ block + arm", {"crossed": {"block": 6}}))
    assert len(table) == combinations(table, "plot") == 12


def test_clusters_nest_at_any_size_and_only_strata_follow_them(tmp_path):
    columns = CLINICS | {"sex": {"role": "covariate", "levels": ["f", "m"]}}
    path = spec(tmp_path, columns, "y ~ arm", {"n": 60, "clusters": {"ward": 10, "clinic": 4}, "spread": {"zone": 3}})
    for size, copies in ((None, 1), (8, 2)):
        table = drawn(path, size)
        assert combinations(table, "ward") == combinations(table, "ward", "clinic") == 20 * copies
        assert combinations(table, "clinic") == combinations(table, "clinic", "zone") == 8 * copies
        assert combinations(table, "ward", "sex") == 40 * copies


@pytest.mark.parametrize(
    ("week", "block", "message"),
    [
        ("design", {"crossed": {"week": 3}}, "does not say how large"),
        ("design", {"crossed": {"week": 3, "id": 20}}, "repeats the key"),
        ({"role": "design", "type": "number"}, {"n": 20}, "how many levels `week` has"),
        ("design", {"n": 5, "clusters": {"week": 10}}, "cannot fill 10 clusters"),
    ],
)
def test_a_layout_that_cannot_be_the_study_is_refused(tmp_path, week, block, message):
    path = spec(tmp_path, VISITS | {"week": week}, "y ~ arm * week + (1 | id)", block, ["id", "week"], kind="mixed")
    with pytest.raises(prespec.UsageError, match=message):
        drawn(path)


@pytest.mark.parametrize("visits", [["0", "4", "12"], ["screening", "dosing", "end"]])
def test_dropout_follows_the_visits_and_not_their_spelling(tmp_path, visits):
    path = spec(tmp_path, VISITS, "y ~ arm", {"n": 200, "crossed": {"week": visits}}, ["id", "week"])
    table = drawn(path, None, "dropout", 1)
    places, gaps = table.labels("week").positions_in(visits), np.isnan(table.numbers("y"))
    assert [gaps[places == at].mean() for at in range(3)] == pytest.approx([0, 0.5, 1], abs=0.08)


def test_nothing_assumed_of_a_pilot_depends_on_its_effect(tmp_path):
    path, rng = spec(tmp_path, VISITS, "y ~ arm * week", {}, ["id", "week"]), np.random.default_rng(1)
    noise = rng.normal(size=(40, 3)) + rng.normal(size=(40, 1))

    def told(effect):
        rows = [(i, w, ARM["levels"][i % 2], noise[i, w] + effect * w * (i % 2)) for i in range(40) for w in range(3)]
        return assumed(path, "id,week,arm,y", rows)

    assert told(0) == told(5)


def test_a_slope_takes_its_baseline_risk_from_all_of_a_pilot(tmp_path):
    path = spec(tmp_path, {"age": "covariate", "event": {"role": "outcome", "type": "boolean"}}, "event ~ age", {})
    told = assumed(path, "age,event", [(20 + i, int(i % 5 == 1)) for i in range(50)])
    assert "The risk of event with no effect is 0.2, from the data given." in told


@pytest.mark.parametrize(("kind", "formula"), [("mixed", "y ~ arm + (1 | clinic)"), ("regression", "y ~ arm")])
def test_every_size_has_the_spread_of_the_whole_pilot(tmp_path, kind, formula):
    path = spec(tmp_path, {"clinic": "design", "arm": ARM, "y": "outcome"}, formula, {"unit": "clinic"}, kind=kind)
    clinic, rng = np.repeat(np.arange(12), 5), np.random.default_rng(2)
    columns = {
        "clinic": Coded.of([f"c{at:02}" for at in clinic]),
        "arm": Coded.of(ARM["levels"])[clinic % 2],
        "y": rng.normal(size=60) + 3 * rng.normal(size=12)[clinic] * (clinic > 3),
    }
    job = Job(load(path).plan, {"d": Table(columns)})
    assert job.stage(2).main.told == job.stage(20).main.told == job.stage().main.told
