"""docs/formats.md is enough for a stranger: these checks follow that page, and use nothing of prespec."""

import hashlib
import json
from pathlib import Path

import jsonschema
import pytest
import rfc8785

import prespec

SCHEMAS = Path(__file__).parents[2] / "schemas"


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def record(path, schema):
    document = json.loads(path.read_bytes())
    jsonschema.Draft202012Validator(json.loads((SCHEMAS / f"{schema}.schema.json").read_text())).validate(document)
    return document


@pytest.fixture
def locks(locked_study):
    prespec.check(locked_study.spec)
    locked_study.run(out=locked_study.root / "out")
    return locked_study.root / "locks"


def test_a_lock_is_named_by_its_canonical_json_and_holds_its_inputs(locks):
    (file,) = locks.glob("*/lock.json")
    lock = record(file, "lock")
    assert digest(rfc8785.dumps(lock)) == digest(file.read_bytes()) == f"sha256:{file.parent.name}"
    (copy,) = (file.parent / "inputs").iterdir()
    assert lock["inputs"] == {"panels.top": digest(copy.read_bytes())} == {"panels.top": f"sha256:{copy.name}"}
    assert json.loads(copy.read_bytes())["rows"][1] == ["G2", -1, 0.63]
    assert lock["spec"]["analyses"]["primary"]["replication_p"] == 0.05


def test_events_form_a_chain_that_ends_in_the_result_and_its_recipe(locks):
    events = {f"sha256:{path.stem}": record(path, "event") for path in locks.rglob("events/*.json")}
    assert all(digest(rfc8785.dumps(event)) == name for name, event in events.items())
    chain = [next(event for event in events.values() if event["kind"] == "verdict")]
    while chain[-1]["parents"]:
        chain.append(events[chain[-1]["parents"][0]])
    assert [event["kind"] for event in chain] == ["verdict", "claim", "look", "lock"]
    assert chain[1]["data"] == {"serum": digest((locks.parent / "data.csv").read_bytes())}

    run = locks / "runs" / chain[0]["claim"].removeprefix("sha256:")
    assert [digest((run / f"{part}.json").read_bytes()) for part in ("result", "recipe")] == [
        chain[0]["result"],
        chain[0]["recipe"],
    ]
    result, recipe = record(run / "result.json", "result"), record(run / "recipe.json", "recipe")
    (step,) = (step for step in recipe["steps"] if step["step"] == "analysis")
    assert step["stream"] == int.from_bytes(hashlib.sha256(b"primary").digest()[:6], "big")
    assert (step["rows_in"], step["dropped"], step["rows_out"]) == (96, {"not a frozen candidate": 32}, 64)
    assert step["outputs"] == {
        "analyses.primary": digest(rfc8785.dumps(result["analyses"]["primary"])),
        **{table.name: digest(table.read_bytes()) for table in (locks.parent / "out").iterdir()},
    }
