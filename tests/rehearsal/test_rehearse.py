"""The command, on the panel audit: its scenarios, its layouts, and what it refuses to read."""

import shutil

import pytest

import prespec
from prespec.rehearsal import replicates
from study import cli, cohort


def rehearsed(study, **options):
    return prespec.rehearse(study.spec, **{"replicates": 40, "jobs": 1} | options)


def test_the_serum_example_seldom_passes_with_no_effect_and_usually_with_a_large_one(shared, tmp_path):
    for file in (
        "examples/serum-panel.yaml",
        *(f"reference/panel-audit/seed_pass/{n}.csv" for n in ("frozen", "panel")),
    ):
        shutil.copy(shared / file, tmp_path)
    done = cli("rehearse", tmp_path / "serum-panel.yaml", "--effect", 0, "--effect", 1.2, "--replicates", 100, "--json")
    none, large = done.json["scenarios"]
    assert (done.code, none["effect"], large["effect"]) == (0, 0, 1.2)
    assert none["pass"] <= 0.05
    assert large["pass"] >= 0.95
    assert none["pass"] + none["fail"] + none["inconclusive"] == pytest.approx(1)


def test_it_needs_no_data_writes_nothing_and_names_the_lock_to_come(study):
    (study.root / "data.csv").unlink()
    before = sorted(study.root.rglob("*"))
    done = rehearsed(study, effects=2)
    assert sorted(study.root.rglob("*")) == before
    assert done.lock == study.lock()
    assert rehearsed(study, effects=2) == done


def test_every_replicate_goes_through_the_evaluate_of_a_run(study, monkeypatch):
    from prespec.audit.evaluating import evaluate

    assert replicates.evaluate is evaluate
    seen = []
    monkeypatch.setattr(replicates, "evaluate", lambda *a, **k: seen.append(evaluate(*a, **k)) or seen[-1])
    [scenario] = rehearsed(study, effects=1).scenarios
    assert scenario.passed * 40 == pytest.approx(sum(each.result.verdict == "PASS" for each in seen))
    assert len({each.result.analyses["primary"].statistics["effect[G1]"].value for each in seen}) == 40


def test_by_default_it_finds_a_grid_and_tries_sizes_and_mishaps(study):
    done = rehearsed(study)
    curve = [each for each in done.scenarios if each.size == 8 and not each.mishap]
    assert (curve[0].effect, done.false_pass.share) == (0, curve[0].passed)
    assert curve[0].passed < 0.2
    assert curve[-1].passed > 0.9
    assert max(e.effect for e in curve if e.passed < 0.8) <= done.smallest_effect.effect
    assert done.smallest_effect.effect <= min(e.effect for e in curve if e.passed >= 0.8)
    assert {each.size for each in done.scenarios} == {4, 6, 8, 12, 16}
    assert done.reached == {"PASS": True, "FAIL": True, "INCONCLUSIVE": True}


@pytest.mark.parametrize(
    ("mishap", "severity", "gate"),
    [
        ("lost_coverage", 0.9, "covered"),
        ("dropout", 0.9, "counts"),
        ("missing", 0.8, "primary.complete_panel"),
        ("stray_label", 1, "serum.levels"),
    ],
)
def test_a_mishap_is_stopped_by_the_gate_that_is_there_for_it(study, mishap, severity, gate):
    sound, spoilt = rehearsed(study, effects=3, mishaps={mishap: severity}).scenarios
    assert (sound.passed, spoilt.reasons) == (1, {"gate": 1})
    assert {each.name: each.share for each in spoilt.binding}[gate] == 1


def test_a_rule_that_the_layout_cannot_meet_is_named(study):
    study.edit("- primary.auc >= 0.70", "- primary.n_unscored >= 1")
    done = rehearsed(study, effects=3)
    [binds] = done.scenarios[0].binding
    assert (binds.name, binds.share, binds.alone, done.reached["PASS"]) == ("primary.n_unscored >= 1", 1, 1, False)


def test_exact_counts_follow_the_size_and_other_demands_do_not(study):
    _, small, large = rehearsed(study, effects=3, sizes=[5, 20]).scenarios
    assert (small.size, [each.name for each in small.binding]) == (5, ["primary.complete_panel"])
    assert (large.size, large.passed) == (20, 1)


def test_a_pilots_own_effect_and_row_order_do_not_matter(study):
    header, *rows = cohort(shift=0, seed=5).splitlines()
    flat = study.write("flat.csv", "\n".join([header, *reversed(rows)]))
    moved = study.write("moved.csv", cohort(shift=9, seed=5))
    first, second = (rehearsed(study, effects=[0, 1], data={"serum": file}) for file in (flat, moved))
    assert [each.passed for each in first.scenarios] == [each.passed for each in second.scenarios]
    assert first.scenarios[0].passed < 0.2


def test_a_design_table_needs_no_outcome_but_does_need_its_labels(study):
    design = study.write("design.csv", "\n".join(line.rpartition(",")[0] for line in cohort().splitlines()))
    assert rehearsed(study, effects=3, data={"serum": design}).scenarios[0].passed == 1
    study.edit("group", "arm", "design.csv")
    with pytest.raises(prespec.DataError, match="no column `group`"):
        rehearsed(study, data={"serum": design})


def test_sealed_data_are_refused_under_any_name(study):
    copy = study.write("copy.csv", cohort())
    for file in (study.root / "data.csv", copy):
        done = study.cli("rehearse", "--data", f"serum={file}")
        assert (done.code, "is sealed data" in done.err) == (4, True)


def test_a_blind_clone_serves_and_a_revealing_one_is_refused_however_it_comes(study):
    blind, revealing = study.root / "blind.csv", study.root / "all.csv"
    for out, keep in ((blind, "none"), (revealing, "all")):
        prespec.clone(study.spec, "serum", out=out, keep=keep, seed=3, allow_high="a test", warn=lambda _: None)
    assert rehearsed(study, effects=4, data={"serum": blind}).scenarios[0].passed > 0.9
    renamed = shutil.copy(revealing, study.root / "renamed.csv")
    resaved = study.write("resaved.csv", revealing.read_text() + "\n")
    for file, why in ((revealing, "error rates are wrong"), (renamed, "error rates are wrong"), (resaved, "may be it")):
        with pytest.raises(prespec.RefusedError, match=why):
            rehearsed(study, data={"serum": file})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--effect", "nan"], "cannot be planted"),
        (["--replicates", 0], "from 1 to 10,000,000"),
        (["--size", 0], "a size must be"),
        (["--effect", 1, "--size", 9_000_000], "the limit is 20,000,000"),
        (["--mishap", "droput=0.1"], "`dropout`"),
        (["--mishap", "missing=10"], "for 10%, write 0.1"),
        (["--mishap", "missing"], "NAME=NUMBER"),
        (["--data", "sera=data.csv"], "no such dataset"),
    ],
)
def test_a_mistaken_argument_is_named(study, arguments, message):
    done = study.cli("rehearse", *arguments)
    assert (done.code, message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("{analysis: primry}", "there is no analysis `primry`"),
        ("{baseline: {valeu: 1}}", "there is no column `valeu`"),
        ("{n: many}", "must be a whole number"),
        ("{n: {case: 5}}", "the size of `control` is not known"),
        ("{crossed: {gene: 2}, spread: {gene: 2}}", "can be only one of"),
        ("{also: {primary: 1}}", "cannot plant an effect of its own"),
    ],
)
def test_a_mistaken_block_is_named(study, block, message):
    study.append(f"rehearsal: {block}\n")
    done = study.cli("rehearse")
    assert (done.code, message in done.err) == (2, True), done.err
