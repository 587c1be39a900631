"""A recorded recipe as an in-toto Statement."""

import hashlib
import json

import prespec


def test_a_statement_names_the_recorded_files_and_carries_the_recipe(locked_study):
    locked_study.run()
    (locked_study.root / "data.csv").unlink()
    done = locked_study.cli("statement", "--out", out := locked_study.root / "statement.json")
    stated = json.loads(out.read_bytes())
    assert stated == done.json == locked_study.cli("statement", "--json").json
    assert stated == prespec.statement(locked_study.spec, out=out).model_dump(mode="json")
    assert list(stated) == ["_type", "subject", "predicateType", "predicate"]
    assert (stated["_type"], stated["predicateType"]) == ("https://in-toto.io/Statement/v1", "urn:prespec:recipe:v1")
    files = [locked_study.root / subject["name"] for subject in stated["subject"]]
    assert [file.name for file in files] == ["result.json", "recipe.json", "lock.json"]
    for file, subject in zip(files, stated["subject"], strict=True):
        assert subject["digest"] == {"sha256": hashlib.sha256(file.read_bytes()).hexdigest()}
    assert stated["predicate"] == json.loads(files[1].read_bytes())


def test_there_is_no_statement_before_the_run(locked_study):
    done = locked_study.cli("statement")
    assert done.code == 2
    assert "has no verdict" in done.err


def test_there_is_no_statement_of_a_changed_record(locked_study):
    locked_study.run()
    (result,) = locked_study.root.glob("locks/runs/*/result.json")
    result.write_bytes(result.read_bytes().replace(b"PASS", b"FAIL"))
    done = locked_study.cli("statement", "--out", out := locked_study.root / "statement.json")
    assert (done.code, out.exists()) == (3, False)
    assert "result.json has changed" in done.err
