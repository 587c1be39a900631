"""The schemas and the spec reference are what the models generate."""

import pytest

from pages import ROOT
from prespec.spec.export import generated_files, schemas


def test_generated_files_are_current():
    generated = generated_files()
    stale = [name for name, text in generated.items() if (ROOT / name).read_text(encoding="utf-8") != text]
    assert not stale, "run `make generated`"
    assert {f"schemas/{path.name}" for path in ROOT.glob("schemas/*.json")} <= generated.keys()


def undescribed(node, place=""):
    if isinstance(node, list):
        node = dict(enumerate(node))
    if not isinstance(node, dict):
        return
    yield from (f"{place}/{name}" for name, field in node.get("properties", {}).items() if not field.get("description"))
    for key, part in node.items():
        if key != "if":  # a condition names a field without declaring it
            yield from undescribed(part, f"{place}/{key}")


@pytest.mark.parametrize("name", ["spec", "lock", "event", "result", "recipe"])
def test_every_field_has_a_description(name):
    assert list(undescribed(schemas()[name])) == []
