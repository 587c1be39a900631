"""Write `schemas/` and the spec reference from the models: `python -m prespec.spec.export ROOT`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from prespec.records.events import Event
from prespec.records.locks import LockRecord
from prespec.records.recipes import Recipe
from prespec.records.rehearsals import Rehearsal
from prespec.records.results import Result
from prespec.spec.document import Spec
from prespec.spec.reference import reference_page


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        """A default of "" or None stands for one that is worked out, which the description gives."""
        generated = super().default_schema(schema)
        return {key: value for key, value in generated.items() if key != "default" or value not in ("", None)}


def _schema(model: Any) -> dict[str, Any]:
    return {"$schema": _Generator.schema_dialect, **TypeAdapter(model).json_schema(schema_generator=_Generator)}


def schemas() -> dict[str, dict[str, Any]]:
    spec, lock, event = _schema(Spec), _schema(LockRecord), _schema(Event)
    # Each schema stands alone, so that a verifier needs one file and no resolver.
    lock["$defs"] = {**spec["$defs"], "Spec": {key: part for key, part in spec.items() if not key.startswith("$")}}
    lock["properties"]["spec"] = {"$ref": "#/$defs/Spec", "description": lock["properties"]["spec"]["description"]}
    event |= {"title": "Event", "type": "object", "required": ["kind", "time"]}
    records = {
        "lock": lock,
        "event": event,
        "result": _schema(Result),
        "recipe": _schema(Recipe),
        "rehearsal": _schema(Rehearsal),
    }
    for record in records.values():
        record["required"] = ["format", *record["required"]]
    return {"spec": spec, **records}


def generated_files() -> dict[str, str]:
    """Each file's text, by its path from the root of the repository."""
    exported = schemas()
    files = {f"schemas/{name}.schema.json": json.dumps(schema, indent=1) + "\n" for name, schema in exported.items()}
    return files | {"docs/spec.md": reference_page()}


if __name__ == "__main__":
    for name, text in generated_files().items():
        (Path(sys.argv[1]) / name).write_text(text, encoding="utf-8", newline="\n")
