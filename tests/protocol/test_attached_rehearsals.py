"""A rehearsal is kept beside the locks, is checked like any record, and is shown only for the plan that it was of."""

import json

import pytest

import prespec
from prespec.errors import UsageError
from prespec.records.base import bare, digest_of
from reports import Read
from study import Study, cli

NASTY = "@all <script>x</script> [a](//b) ``` \n::error::x\r\n##[error]x $x$ \x1b[2J" + "long " * 20_000


def attach(study, effects=(0, 1.5), replicates=10, **options):
    return prespec.rehearse(study.spec, effects=effects, replicates=replicates, jobs=1, attach=True, **options)


def stored(study):
    return sorted((study.root / "locks" / "rehearsals").iterdir())


def forge(study, done, change):
    """Another record, under its own proper name."""
    document = done.model_dump(mode="json")
    change(document)
    content = json.dumps(document)
    return study.write(f"locks/rehearsals/{bare(digest_of(content.encode()))}.json", content)


def claiming(false_pass, power):
    def change(document):
        for each, share in zip(document["scenarios"], (false_pass, power), strict=True):
            shares = {"pass": share, "fail": 1 - share, "inconclusive": 0}
            each |= shares | {"intervals": {name: [one, one] for name, one in shares.items()}}
        document["false_pass"]["share"] = false_pass

    return change


def branch(study):
    study.commit()
    study.git("checkout", "-qb", "work")


def reviewed(study):
    review = prespec.review(study.root, base="main")
    assert review.passed
    return review.specs[0].rehearsal


def test_attaching_changes_no_lock_whether_before_or_after_it(study, tmp_path):
    done = attach(study)
    assert [json.loads(file.read_bytes()) for file in stored(study)] == [done.model_dump(mode="json")]
    assert not prespec.verify(study.root).evidence["lock"]
    assert study.lock() == done.lock == Study.create(tmp_path / "other").lock()
    before = study.records()
    assert attach(study) == done
    assert study.records() == before
    assert "Attached" in study.cli("rehearse", "--effect", 1, "--replicates", 2, "--jobs", 1, "--attach").out
    assert set(study.records()) - set(before) < set(stored(study))
    assert prespec.verify(study.spec).checks["rehearsals"].summary == "2 rehearsals, as attached"


def test_a_project_without_rehearsals_has_no_such_check_or_chapter(locked_study):
    assert "rehearsals" not in prespec.verify(locked_study.root).checks
    assert "Rehearsal" not in Read(locked_study.spec).words


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.write_bytes(file.read_bytes().replace(b'"replicates": 10', b'"replicates": 1000')),
        lambda file: file.rename(file.with_stem("0" * 64)),
        lambda file: file.rename(file.with_name("mine.json")),
        lambda file: file.unlink(),
    ],
)
def test_an_altered_renamed_or_deleted_rehearsal_fails_verify_and_review_but_stops_no_run(locked_study, spoil):
    attach(locked_study)
    branch(locked_study)
    spoil(stored(locked_study)[0])
    assert cli("verify", locked_study.root).code == 3
    assert cli("review", locked_study.root, "--base", "main").code == 5
    assert locked_study.run().verdict == "PASS"


def test_a_record_that_contradicts_itself_fails_verify_under_its_own_digest(study):
    done = attach(study)
    for change in (
        lambda document: document["false_pass"].update(share=0.001),
        lambda document: document["scenarios"][1].update(fail=0.77),
        lambda document: document["scenarios"][1].update(effect=float("nan")),
        lambda document: document["scenarios"][1].update(mishap="{0.__class__}"),
        lambda document: document["scenarios"][1].update(intervals={}),
        lambda document: document.update(scenarios=[]),
        lambda document: document.update(replicates=10**400),
        lambda document: document.update(unit="x" * 4_000_000),
    ):
        file = forge(study, done, change)
        assert cli("verify", study.root).code == 3
        file.unlink()


def test_two_branches_merge_and_the_least_kind_figures_are_quoted(study):
    done = attach(study)
    stored(study)[0].unlink()
    branch(study)
    forge(study, done, claiming(0.25, 0.875))
    study.commit()
    study.git("checkout", "-qb", "other", "main")
    forge(study, done, claiming(0, 0.5))
    study.commit()
    study.git("merge", "-q", "--no-edit", "work")
    after = reviewed(study).after
    assert (after.rehearsals, after.false_pass.share, after.power.share, after.power.kindest) == (2, 0.25, 0.5, 0.875)
    words = Read(study.spec).words
    assert all(share in words for share in ("25.0%", "50.0%", "87.5%"))


def test_review_calls_a_rehearsal_stale_until_renewed_and_amends_does_not_stale_it(locked_study):
    study, old = locked_study, attach(locked_study)
    branch(study)
    study.edit("auc >= 0.70", "auc >= 0.97")
    study.append(f"amends: {{lock: '{old.lock}', reason: to do}}\n")
    assert reviewed(study).stale
    for form in ("terminal", "github", "markdown"):
        assert "The rehearsal is stale" in cli("review", study.root, "--base", "main", "--format", form).out
    new = attach(study)
    study.edit("to do", "a stricter rule")
    assert study.lock() != new.lock
    found = reviewed(study)
    assert (found.stale, found.comparable) == (False, True)
    assert found.before.power.share == old.scenarios[1].passed > new.scenarios[1].passed == found.after.power.share
    for form in ("terminal", "github", "markdown"):
        out = cli("review", study.root, "--base", "main", "--format", form).out.replace("%25", "%")
        assert f"Power: {old.scenarios[1].passed:.1%} before" in out
        assert f"{new.scenarios[1].passed:.1%} now" in out


def test_many_kind_rehearsals_do_not_crowd_out_an_unkind_one(study):
    branch(study)
    done = attach(study)
    for power in (0.875, 0.9375, 0.96875):
        forge(study, done, claiming(0, power))
    forge(study, done.model_copy(update={"replicates": 8}), claiming(0, 0.125))
    attach(study, effects=[4], replicates=2)
    assert "12.5%" in Read(study.spec).words
    out = cli("review", study.root, "--base", "main").out
    assert "Power: 12.5%" in out
    assert "1 did not try that effect" in out


def test_powers_at_different_effects_are_not_compared(study):
    attach(study)
    branch(study)
    study.edit("auc >= 0.70", "auc >= 0.8")
    attach(study, effects=[3])
    found = reviewed(study)
    assert (found.comparable, found.after.false_pass) == (False, None)
    assert "cannot be compared" in cli("review", study.root, "--base", "main").out


def test_a_project_that_holds_only_rehearsals_can_be_moved(study):
    attach(study)
    branch(study)
    (study.root / "moved").mkdir()
    study.git("mv", "spec.yaml", "panel.csv", "data.csv", "locks", "moved")
    assert not reviewed(study).stale


def test_a_report_draws_the_rehearsal_before_and_after_the_run_or_says_that_it_is_stale(study):
    attach(study, sizes=[12])
    study.edit("auc >= 0.70", "auc >= 0.8")
    page = Read(study.spec)
    assert "The rehearsal is stale" in page.words
    assert not page.figures
    study.edit("auc >= 0.8", "auc >= 0.70")
    study.lock()
    assert len(Read(study.spec).figures) == 2
    study.run()
    words = Read(study.spec).words
    assert all(part in words for part in ("Power curve", "Sample size", "What binds", "Assumed", "false-pass rate"))


@pytest.mark.parametrize("effects", [(0.8, 0.5), (1.25, 1e-90), (1e90, 0.5), (1.25, -1)])
def test_a_ratio_gets_a_log_axis_and_its_margin(study, effects):
    def change(document):
        document["no_effect"], document["false_pass"]["effect"] = 1, effects[0]
        for each, effect in zip(document["scenarios"], effects, strict=True):
            each["effect"] = effect

    file = forge(study, attach(study, replicates=2), change)
    next(other for other in stored(study) if other != file).unlink()
    page = Read(study.spec)
    assert ">margin<" in page.figures[0]
    assert ("logarithmic" in page.words) == (min(effects) > 0)


def test_a_strangers_text_stays_text_and_is_bounded(study):
    branch(study)
    done = attach(study)
    stored(study)[0].unlink()

    def change(document):
        document |= dict.fromkeys(("name", "analysis", "scale", "unit"), NASTY) | {"assumptions": [NASTY] * 5}
        document["reached"] = {NASTY: False}
        document["scenarios"][1]["binding"] = [{"kind": "gate", "name": NASTY, "share": 1, "alone": 1}]

    forge(study, done, change)
    study.append("# touched\n")
    for form in ("terminal", "github", "markdown"):
        out = cli("review", study.root, "--base", "main", "--format", form).out
        assert "Power" in out
        assert len(out) < 5000
        assert not any(command in out for command in ("::error", "##[", "\x1b"))
    page = Read(study.spec)
    assert "script" not in dict(page.tags)
    assert "<script" not in "".join(page.figures)
    assert len(page.words) < 15_000


def test_a_stand_in_for_an_open_dataset_cannot_be_attached(study):
    study.edit("    path: data.csv\n", "    path: data.csv\n    access: open\n")
    with pytest.raises(UsageError, match="open dataset `serum`"):
        attach(study, data={"serum": study.root / "data.csv"})
    assert not (study.root / "locks").exists()
