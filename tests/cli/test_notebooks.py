"""DataFrames in, tables and DataFrames out; and the terminal's conventions."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import prespec
from prespec.tables.columns import Column
from prespec.tables.frames import frame_bytes
from prespec.tables.reading import read_table
from study import cohort


def test_a_frame_gives_the_files_result_and_replays(study):
    frame = pd.read_csv(study.root / "data.csv").set_index(["gene", "sample"])
    twin = study.sibling("twin")
    study.lock(), twin.lock()
    result = study.run(data={"serum": frame})
    assert result.analyses == twin.run().analyses
    recipes = [json.loads(path.read_text()) for path in study.records() if path.name == "recipe.json"]
    assert {recipe["data"]["serum"]["reading"]["format"] for recipe in recipes} == {"DataFrame", "text"}
    assert prespec.verify(study.spec, replay=True, data={"serum": frame}).verified
    prespec.report(study.spec, out=study.root / "report.html", data={"serum": frame})
    with pytest.raises(prespec.ChangedError, match="is not the file"):
        prespec.report(study.spec, out=study.root / "report.html", data={"serum": frame[1:]})


def test_the_sealed_file_as_a_frame_is_not_explored_by_accident(study):
    frame = pd.read_csv(study.root / "data.csv")[::-1]
    with pytest.raises(prespec.RefusedError, match="is sealed data"):
        prespec.explore(study.spec, data={"serum": frame})
    assert prespec.explore(study.spec, data={"serum": frame.assign(value=frame.value.to_numpy()[::-1])}).exploratory
    assert study.events() == []
    prespec.explore(study.spec, data={"serum": frame}, open=True)
    study.lock()
    with pytest.raises(prespec.RefusedError, match="opened"):
        study.run()


def test_each_dtype_is_read_as_its_declared_type():
    frame = pd.DataFrame(
        {
            "id": [7.0, np.nan],
            "arm": pd.Categorical(["None", "b, c"]),
            "value": [0.1 + 0.2, np.inf],
            "count": pd.array([1234, None], "Int64"),
            "cured": [True, None],
            "seen": pd.to_datetime(["2024-03-25 10:30", None]),
        }
    )
    types = {"id": "label", "arm": "label", "value": "number", "count": "integer", "cured": "boolean", "seen": "date"}
    columns = {name: Column(role="covariate", type=kind) for name, kind in types.items()}
    table, _ = read_table(frame_bytes(frame, "d"), columns, name="d")
    cells = [table.cells(name) for name in types]
    assert cells == [["7", None], ["None", "b, c"], [0.1 + 0.2, None], [1234, None], [1, None], ["2024-03-25", None]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gene": ["G1"]}, "not a dict"),
        (pd.DataFrame({("a", "b"): [1]}), "several rows of column names"),
        (pd.DataFrame({"gene": ["G1"], "sample": "A", "group": "case"}), "DataFrame for serum: .* no column `value`"),
    ],
)
def test_what_is_no_such_table_is_refused_with_the_run_unspent(study, given, message):
    study.lock()
    with pytest.raises(prespec.PrespecError, match=message):
        study.run(data={"serum": given})
    assert study.events("claim") == []


def test_answers_convert_to_frames_and_display_as_text(study):
    study.edit("Does the panel", "<script>Does the panel")
    pilot = pd.read_csv(study.write("pilot.csv", cohort(seed=9)))
    rehearsal = prespec.rehearse(study.spec, effects=[0, 3], replicates=5, data={"serum": pilot})
    answers = [rehearsal, prespec.validate(study.spec), prespec.lock(study.spec), result := study.run()]
    answers += [status := prespec.status(study.root), prespec.verify(study.root)]
    assert all("<table>" in answer._repr_html_() and "<script>" not in answer._repr_html_() for answer in answers)
    assert all(words in result._repr_html_() for words in ("&lt;script&gt;", "PASS", "primary.auc &gt;= 0.70"))
    auc = result.to_frame().set_index("statistic").loc["auc"]
    assert (auc["p"], np.isnan(auc["df"])) == (result.analyses["primary"].statistics["auc"].p, True)
    assert rehearsal.to_frame()["pass"].tolist() == [each.passed for each in rehearsal.scenarios]
    assert status.to_frame()["verdict"].tolist() == ["PASS"]
    assert prespec.diff(study.spec, study.spec).to_frame().columns.tolist()[:2] == ["path", "direction"]


def test_a_clone_recipe_displays_without_its_secrets(study):
    made = prespec.clone(study.spec, "serum", out=study.root / "clone.csv", seed=987654321)
    page = prespec.CloneRecipe.read(made.recipe)._repr_html_()
    assert "DONOR" not in page
    assert "987654321" not in page


def test_a_shell_gets_completions():
    asked = {"_PRESPEC_COMPLETE": "bash_complete", "COMP_WORDS": "prespec reh", "COMP_CWORD": "1"}
    command = [sys.executable, "-m", "prespec"]
    done = subprocess.run(command, env=os.environ | asked, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["plain,rehearse"]


@pytest.mark.parametrize(("value", "coloured"), [("", True), ("1", False)])
def test_no_color_turns_colour_off_at_a_terminal(study, monkeypatch, value, coloured):
    monkeypatch.setenv("NO_COLOR", value)
    monkeypatch.setattr("click._compat.isatty", lambda stream: True)
    assert ("\x1b[" in study.cli("run").err) == coloured


def test_text_that_the_console_cannot_encode_is_escaped(study):
    study.edit("Does the panel", "Does the β panel")
    study.lock()
    command = [sys.executable, "-m", "prespec", "run", study.spec]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert rb"Does the \u03b2 panel" in done.stdout


def test_the_sealed_file_as_a_frame_is_no_pilot(study):
    frame = pd.read_csv(study.root / "data.csv")
    with pytest.raises(prespec.RefusedError, match="is sealed data"):
        prespec.rehearse(study.spec, effects=1, replicates=1, data={"serum": frame})
