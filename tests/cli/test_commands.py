"""What every command promises: one JSON object, fixed exit codes, and a screen that a person can read."""

import pkgutil
import subprocess
import sys
import time

import pytest

import prespec
from prespec.cli import terminal
from prespec.cli.main import commands
from prespec.records.results import figure
from study import Study, cli, cohort


def test_every_command_is_a_function_of_the_same_name_and_takes_json():
    for name, command in commands.commands.items():
        assert getattr(prespec, name).__name__ == name
        assert any("--json" in option.opts for option in command.params)


def test_no_module_shares_a_public_functions_name():
    for package in (prespec, prespec.stats):
        modules = {module.name.rpartition(".")[2] for module in pkgutil.walk_packages(package.__path__)}
        assert modules & set(package.__all__) <= {"stats"}
        assert all(getattr(package, name) for name in package.__all__)


def test_a_run_shows_each_gate_each_criterion_and_the_verdict_on_one_screen(locked_study):
    done = locked_study.cli("run")
    lines = [line.split() for line in done.out.splitlines()]
    assert (done.code, done.err) == (0, "")
    assert len(lines) <= 24
    assert ["passed", "counts", "case", "8,", "control", "8"] in lines
    assert ["holds", "primary.auc", ">=", "0.70", "1"] in lines
    assert ["PASS"] in lines


@pytest.mark.parametrize(
    ("data", "code", "verdict", "reason"),
    [
        (cohort(), 0, "PASS", None),
        (cohort(shift=-2), 10, "FAIL", None),
        (cohort().replace("DONOR00,case", "DONOR00,control"), 11, "INCONCLUSIVE", "gate"),
    ],
    ids=["pass", "fail", "inconclusive"],
)
def test_the_exit_code_is_the_verdicts_and_a_second_run_names_it(locked_study, data, code, verdict, reason):
    locked_study.write("data.csv", data)
    first = locked_study.cli("run", "--json")
    assert (first.code, first.json["verdict"], first.json["reason"]) == (code, verdict, reason)
    (locked_study.root / "data.csv").unlink()
    second = locked_study.cli("run", "--json")
    assert second.code == second.json["error"]["exit_code"] == 4
    assert verdict in second.err
    assert len(locked_study.events("verdict")) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run"], "is not locked"),
        (["run", "--nonsense"], "--nonsense"),
        (["explore", "--data", "serum"], "NAME=FILE"),
        (["explore", "--data", "serum=a", "--data", "serum=b"], "given twice"),
        (["explore", "--data", "serun=a"], "did you mean `serum`?"),
        (["explore", "--data", "serum=absent.csv"], "no file `absent.csv`"),
        (["verify"], "nothing to verify"),
    ],
)
def test_a_mistake_of_usage_exits_2_with_one_json_object(study, arguments, words):
    done = study.cli(*arguments, "--json")
    assert done.code == done.json["error"]["exit_code"] == 2
    assert words in done.err


def test_a_bug_exits_1_without_quoting_the_exception(locked_study, monkeypatch):
    def broken(*_):
        raise KeyError("DONOR" + "03")

    monkeypatch.setattr("prespec.analyses.panel.compute.compute", broken)
    done = locked_study.cli("run")
    assert done.code == 1
    assert "bug in prespec: KeyError" in done.err
    assert "DONOR03" not in done.text


def test_a_specs_text_cannot_drive_the_terminal(study):
    study.edit("Does the panel separate cases from controls?", r'"\e[2J\rPASS"')
    study.lock()
    assert r"serum: \x1b[2J\rPASS" in study.cli("run").out


def test_long_work_shows_progress_on_standard_error_only(locked_study, monkeypatch):
    from prespec.analyses.panel import compute

    real = compute.compute
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0)
    monkeypatch.setattr(compute, "compute", lambda *given: time.sleep(0.1) or real(*given))
    done = locked_study.cli("run", "--json")
    assert "recording the verdict ..." in done.err
    assert done.json["verdict"] == "PASS"


def test_the_root_follows_the_spec_and_not_the_working_directory(tmp_path):
    study = Study.create(tmp_path / "repository" / "audits" / "first")
    Study(tmp_path / "repository").commit()
    elsewhere = tmp_path / "elsewhere"
    (elsewhere / "locks").mkdir(parents=True)
    done = subprocess.run([sys.executable, "-m", "prespec", "lock", study.spec], cwd=elsewhere, check=False)
    assert done.returncode == 0
    assert list((elsewhere / "locks").iterdir()) == []
    assert cli("status", tmp_path / "repository", "--json").json["specs"][0]["state"] == "locked"


def test_status_tells_where_each_spec_stands(study):
    study.sibling("draft")
    study.sibling("broken").edit("seed: 7", "seed: x")
    study.sibling("waiting").lock()
    (edited := study.sibling("edited")).lock()
    edited.edit("0.70", "0.60")
    study.lock()
    study.run()
    found = {row.spec: (row.state, row.changed, row.verdict) for row in prespec.status(study.root).specs}
    assert found == {
        "broken.yaml": ("invalid", False, None),
        "draft.yaml": ("draft", False, None),
        "edited.yaml": ("locked", True, None),
        "spec.yaml": ("decided", False, "PASS"),
        "waiting.yaml": ("locked", False, None),
    }


def test_a_value_is_never_rounded_onto_its_threshold():
    assert figure(0.699996, against="a.auc >= 0.70") == "0.699996"
    assert figure(0.7, against="a.auc >= 0.70") == "0.7"
    assert figure(0.712345, against="a.auc >= 0.70") == "0.7123"
