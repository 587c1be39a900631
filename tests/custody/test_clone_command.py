import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import prespec
from prespec.stats.cloning.leakage import found_anywhere, row_match
from study import Study, cli, git

EXAMPLES = Path(__file__).parents[2] / "specs"
TRIAL = """\
prespec: 1
name: trial
seed: 3
datasets:
  trial:
    path: trial.csv
    key: [animal]
    columns:
      animal: id
      block: design
      arm: {role: treatment, levels: [active, placebo], exclude: [pilot]}
      gain: {role: outcome, range: [0, null]}
      sick: {role: outcome, type: boolean}
      lambs: {role: outcome, type: integer}
      weight: covariate
      breed: {role: covariate, type: label}
      farmer: design
      latitude: covariate
      seen: date
      remark: text
gates:
  arms: {kind: group_counts, expect: {active: 30, placebo: 30}}
analyses:
  fit: {kind: anova, formula: gain ~ block + weight + arm}
decision:
  pass_if: ["fit.f[arm].p <= 0.05"]
"""
SECRETS = ("EWE", "PADDOCK", "MERINO", "MACDONALD", "51.47", "2019-", "LIMPING", "UNDECLARED", "98765")


@pytest.fixture
def trial(tmp_path):
    study, rng, rows = Study.create(tmp_path / "trial", TRIAL), np.random.default_rng(1), np.arange(64)
    arm = np.where(rows >= 60, "pilot", np.where(rows % 2, "active", "placebo"))
    gain = rng.normal(50 + 20 * (rows % 2) + 2 * (rows // 12), 2).round(6)
    columns = {
        "animal": [f"EWE{row:02}" for row in rows],
        "block": [f"PADDOCK{row // 12}" for row in rows],
        "arm": arm,
        "gain": np.where(rows >= 60, 98765.4, np.where(rows == 7, np.nan, gain)),
        "sick": rng.integers(2, size=64),
        "lambs": rng.poisson(2, 64),
        "weight": rng.normal(70, 5, 64).round(5),
        "breed": [f"MERINO{row % 3}" for row in rows],
        "farmer": [f"MACDONALD{row // 24}" for row in rows],
        "latitude": 51.47 + rows / 1e4,
        "seen": [f"2019-03-{row % 28 + 1:02}" for row in rows],
        "remark": np.where(rows % 2, "LIMPING", ""),
        "extra": "UNDECLARED",
    }
    pd.DataFrame(columns).to_csv(study.root / "trial.csv", index=False)
    return study


def clone(study, *arguments, dataset="trial"):
    return study.cli("clone", dataset, "--out", study.root / "clone.csv", *arguments)


def cloned(study):
    return pd.read_csv(study.root / "clone.csv")


def recipe(study):
    return prespec.CloneRecipe.read(study.root / "clone.csv.recipe.json")


def contacts(study):
    return [event["kind"] for event in study.events() if event.get("command") == "clone"]


def clone_and_explore(spec, keep="none"):
    data = {name: spec.parent / f"{name}.clone.csv" for name in yaml.safe_load(spec.read_bytes())["datasets"]}
    for name, out in data.items():
        assert not prespec.clone(spec, name, out=out, keep=keep, seed=11).audit.high
    return prespec.explore(spec, data=data)


@pytest.mark.parametrize("spec", sorted(EXAMPLES.glob("*/*.yaml")), ids=lambda spec: f"{spec.parent.name}/{spec.stem}")
def test_every_example_is_explored_unchanged_on_its_clone(spec, tmp_path):
    result = clone_and_explore(shutil.copytree(spec.parent, tmp_path / "example") / spec.name)
    assert (result.reason == "gate") == (spec.parent.name == "serum-inconclusive")


@pytest.mark.parametrize(
    ("example", "data"), [("serum-panel", "panel-audit/seed_pass"), ("field-anova", "clone/tables")]
)
def test_the_reference_specs_are_explored_unchanged_on_their_clones(shared, tmp_path, example, data):
    folder = shutil.copytree(shared / "reference" / data, tmp_path / "example")
    assert clone_and_explore(Path(shutil.copy(shared / f"examples/{example}.yaml", folder))).reason is None


@pytest.mark.parametrize("keep", ["none", "design", "all"])
def test_no_real_name_or_value_reaches_the_clone_the_screen_or_the_records(trial, keep):
    runs = [clone(trial, "--keep", keep, "--seed", 424242424242, *flags) for flags in ((), ("--json",))]
    assert [done.code for done in runs] == [0, 0]
    files = [trial.root / "clone.csv", *(path for path in (trial.root / "locks").rglob("*") if path.is_file())]
    shown = "".join([*(done.text for done in runs), *(path.read_text(encoding="utf-8") for path in files)])
    real = pd.read_csv(trial.root / "trial.csv", dtype=str)
    assert [secret for secret in (*SECRETS, "424242424242", *real.gain.dropna(), *real.weight) if secret in shown] == []
    assert trial.cli("explore", "--data", f"trial={trial.root / 'clone.csv'}").code in (0, 10)
    assert cloned(trial).remark.notna().all()


@pytest.mark.parametrize(
    ("keep", "rule", "kind"),
    [
        ("none", "fit.f[block].p <= 0.05", "look"),
        ("design", "fit.f[arm].p <= 0.05 and fit.n >= 50", "look"),
        ("design", "fit.f[block].p <= 0.05", "opening"),
        ("design", "fit.f[weight].p <= 0.05", "opening"),
        ("design", "fit.r_squared >= 0.5", "opening"),
        ("all", "fit.f[arm].p <= 0.05", "opening"),
    ],
)
def test_a_clone_is_an_opening_if_it_can_show_what_the_decision_reads(trial, keep, rule, kind):
    trial.edit("fit.f[arm].p <= 0.05", rule)
    done = clone(trial, "--keep", keep, "--json")
    assert (done.json["recorded"], contacts(trial)) == (kind, [kind])
    assert ("this is an opening" in done.err) == (kind == "opening")
    trial.lock()
    assert (trial.cli("run").code == 4) == (kind == "opening")
    assert prespec.verify(trial.root).verified


def test_a_waiting_locks_decision_counts_even_if_the_draft_has_changed(trial):
    trial.edit("f[arm]", "f[block]")
    trial.lock()
    trial.edit("f[block]", "f[arm]")
    assert clone(trial, "--keep", "design", "--json").json["recorded"] == "opening"


def test_the_look_names_the_lock_and_reaches_the_witness(study, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "witness.git")
    study.append("witness: origin\n")
    study.commit()
    study.git("remote", "add", "origin", tmp_path / "witness.git")
    lock = study.lock()
    assert clone(study, "--keep", "design", dataset="serum").code == 0
    assert [event["lock"] for event in study.events("look")] == [lock]
    (tmp_path / "witness.git").rename(tmp_path / "gone.git")
    assert study.cli("clone", "serum", "--out", study.root / "second.csv").code == 2
    assert not (study.root / "second.csv").exists()


def test_the_contact_is_recorded_before_anything_is_drawn(trial, monkeypatch):
    monkeypatch.setattr("prespec.custody.drawing.Drawing.draw", lambda *_: 1 / 0)
    assert (clone(trial, "--keep", "all").code, contacts(trial)) == (1, ["opening"])


def test_an_open_dataset_needs_no_event(trial):
    trial.edit("    key:", "    access: open\n    key:")
    assert clone(trial, "--keep", "all", "--json").json["recorded"] is None
    assert trial.events() == []


def test_a_clone_is_not_run_by_mistake(trial):
    trial.lock()
    clone(trial)
    assert trial.cli("run", "--data", f"trial={trial.root / 'clone.csv'}").code == 4
    assert trial.run().prespecified


@pytest.mark.parametrize(("keep", "effect"), [("none", 0), ("design", 0), ("all", 20)])
def test_only_a_conditional_clone_shows_the_treatment_effect_even_in_its_spread(trial, keep, effect):
    clone(trial, "--keep", keep, "--seed", 5)
    by_arm = cloned(trial).groupby("arm").gain
    assert by_arm.mean().active - by_arm.mean().placebo == pytest.approx(effect, abs=3)  # 3 standard errors
    assert by_arm.std().max() < 6  # with the effect left in, it would be over 10


def test_keeping_all_first_warns_of_the_opening_and_of_the_inflated_f(trial):
    (trial.root / "trial.csv").unlink()
    warning = clone(trial, "--keep", "all").err.splitlines()[0]
    assert "this is an opening" in warning
    assert "F is inflated" in warning


@pytest.mark.parametrize("keep", ["none", "design"])
@pytest.mark.parametrize("row_ids", [False, True])
def test_which_rows_of_a_long_table_exist_does_not_show_the_groups(study, keep, row_ids):
    real = pd.read_csv(study.root / "data.csv")
    real = real[(real.group == "case") | (real.gene == "G1")]
    real.assign(line=[f"ROW{row}" for row in real.index]).to_csv(study.root / "data.csv", index=False)
    if row_ids:
        study.edit("      value: outcome", "      value: outcome\n      line: id")
        study.edit("    size: 3", "    size: 3\n    sample: sample")
    assert clone(study, "--keep", keep, "--seed", 1, dataset="serum").code == 0
    rows = cloned(study)
    assert 0.3 < (rows[rows.gene != "G1"].group == "case").mean() < 0.7
    assert set(rows.gene) - {"G1", "G2", "G3", "G4"} == {"gene_F001", "gene_F002"}
    assert len(recipe(study).apply(pd.read_csv(study.root / "data.csv"))) == len(real)
    assert not row_ids or rows.line.is_unique


def test_neither_the_codes_nor_the_rows_follow_the_real_order(trial):
    clone(trial)
    animals = cloned(trial).animal
    assert animals.is_monotonic_increasing
    assert animals.is_unique
    real_places = [int(name[3:]) for name in recipe(trial).unmask(animals)]
    assert abs(np.corrcoef(real_places, range(60))[0, 1]) < 0.65  # 5 standard errors


def test_the_default_seed_is_fresh_and_a_given_one_repeats_whatever_the_row_order(trial):
    def digest(*arguments):
        return clone(trial, "--json", *arguments).json["clone"]

    assert digest() != digest()
    first = digest("--seed", 8)
    pd.read_csv(trial.root / "trial.csv", dtype=str)[::-1].to_csv(trial.root / "trial.csv", index=False)
    assert digest("--seed", 8) == first


def test_the_recipe_is_private_and_its_maps_work_both_ways(trial):
    clone(trial, "--seed", 424242424242)
    private, real = recipe(trial), pd.read_csv(trial.root / "trial.csv")
    assert os.name == "nt" or stat.S_IMODE((trial.root / "clone.csv.recipe.json").stat().st_mode) == 0o600
    assert not any(secret in f"{private!r} {private}" for secret in (*SECRETS, "424242424242"))
    masked, layout = private.apply(real), ["animal", "block", "arm", "farmer"]
    assert masked[layout].sort_values("animal").to_numpy().tolist() == cloned(trial)[layout].to_numpy().tolist()
    pd.testing.assert_frame_equal(private.unmask(masked), real[:60][masked.columns], check_dtype=False)
    with pytest.raises(prespec.DataError, match="does not know"):
        private.unmask(["animal_I999"], "animal")
    with pytest.raises(prespec.UsageError, match="name the column"):
        private.unmask(["animal_I001"])
    with pytest.raises(prespec.DataError, match="not the table"):
        private.apply(real.assign(gain=real.gain + 1))
    with pytest.raises(prespec.DataError, match="does not know"):
        private.apply(real.replace("EWE01", "RAM"), check_fingerprint=False)


@pytest.mark.parametrize(("action", "kind"), [("gain=keep", "opening"), ("farmer=keep", "look")])
def test_a_high_finding_stops_the_write_unless_a_reason_is_given(trial, action, kind):
    done = clone(trial, "--action", action)
    assert (done.code, contacts(trial), list(trial.root.glob("clone*"))) == (2, [kind], [])
    assert clone(trial, "--action", action, "--allow-high", "for my own use").code == 0
    assert recipe(trial).allow_high == "for my own use"


def test_copying_is_found_in_place_and_anywhere():
    rng = np.random.default_rng(1)
    real = {"a": rng.normal(size=60), "b": rng.normal(size=60)}
    moved = row_match(real, {name: column[::-1] for name, column in real.items()}, None, rng)
    assert row_match(real, real, None, rng).in_place.grade() == "high"
    assert (moved.in_place.grade(), moved.anywhere.grade()) == ("low", "high")
    assert found_anywhere(real["a"], rng.choice(real["a"], 60)).grade() == "high"
    assert found_anywhere(real["a"].round(1), real["b"].round(1)).grade() == "low"


def test_illegal_actions_are_refused_together(trial):
    asked = ("block=scramble", "gain=alias", "animal=drop", "wieght=keep", "arm=hide")
    done = clone(trial, *(word for action in asked for word in ("--action", action)))
    assert (done.code, trial.events()) == (2, [])
    assert all(f"`{action.partition('=')[0]}`" in done.err for action in asked)


@pytest.mark.parametrize("option", ["--out", "--recipe"])
@pytest.mark.parametrize("place", ["locks/x.csv", "trial.csv", "spec.yaml", "data.csv", "."])
def test_nothing_is_written_under_locks_or_over_another_file(trial, option, place):
    before = {path: path.read_bytes() for path in trial.root.iterdir()}
    assert clone(trial, "--keep", "all", option, trial.root / place).code == 2
    assert {path: path.read_bytes() for path in trial.root.iterdir()} == before


def test_the_specs_seed_and_a_file_that_is_not_the_pinned_one_are_refused(trial):
    assert "not the spec's" in clone(trial, "--seed", 3).err
    trial.edit("    key:", f"    sha256: {'a' * 64}\n    key:")
    assert "not the pinned file" in clone(trial).err
    assert trial.events() == []


def test_sealed_labels_that_a_ranking_reads_by_name_must_be_shown_on_purpose(tmp_path):
    study = Study(shutil.copytree(EXAMPLES / "rank-then-audit", tmp_path / "rank"), "rank.yaml")
    study.edit("effects.csv\n    access: open", "effects.csv")
    assert "--action modality=keep" in clone(study, dataset="effects").err
    shown = (f"--action={name}=keep" for name in ("feature", "modality", "contrast"))
    done = cli("clone", study.spec, "effects", "--out", study.root / "clone.csv", "--json", *shown)
    assert "cloned together" in json.dumps(done.json["notes"])
    tables = (pd.read_csv(study.root / name) for name in ("effects.csv", "clone.csv"))
    real, made = (table.groupby("feature").estimate.mean() for table in tables)
    assert abs(real.corr(made)) < 0.4  # 5 standard errors


@pytest.mark.parametrize("keep", ["none", "design", "all"])
def test_a_rare_feature_stays_covered_and_a_samples_covariate_stays_the_samples(study, keep):
    real = pd.read_csv(study.root / "data.csv")
    real["age"] = 40.125 + 1.37 * (real.index % 16)
    real[(real.gene != "G4") | (real.index % 16 < 2)].to_csv(study.root / "data.csv", index=False)
    study.edit("      value: outcome", "      value: outcome\n      age: covariate")
    assert clone(study, "--keep", keep, "--seed", 1, dataset="serum").code == 0
    rows = cloned(study)
    rare = rows[rows.gene == "G4"].value
    assert len(rare) == 2
    assert not rare.isin(real.value).any()
    assert (rows.groupby("sample").age.nunique() == 1).all()


def test_a_clone_cannot_take_the_name_of_another_format(study):
    done = study.cli("clone", "serum", "--out", study.root / "clone.xlsx")
    assert (done.code, "a clone is a CSV file" in done.err, study.events()) == (2, True, [])


def test_committing_everything_leaves_the_recipe_out(study):
    prespec.clone(study.spec, "serum", out=study.root / "clone.csv", seed=3)
    study.commit()
    assert [name for name in study.git("ls-files").split() if "clone" in name] == ["clone.csv"]
