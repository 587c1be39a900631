"""A part of a spec whose `kind` picks its model. Only the kinds that a spec uses are imported and built."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Generic, TypeVar, cast

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from prespec.errors import listed, suggestion
from prespec.syntax.model import Model, invalid

M = TypeVar("M", bound=Model)


class Kinds(Generic[M]):
    """A registry from each kind's name to `module:Class`. It annotates the fields that hold such a part."""

    def __init__(self, noun: str, homes: Mapping[str, str]) -> None:
        self.noun = noun
        self.homes = homes

    def model(self, kind: str) -> type[M]:
        module, _, name = self.homes[kind].partition(":")
        return cast(type[M], getattr(import_module(module), name))

    def _validate(self, given: Any) -> M:
        if not isinstance(given, dict):
            help = f"write `{{kind: ...}}` with its options; the kinds are {listed(sorted(self.homes), most=40)}"
            raise invalid(f"this {self.noun} must be a mapping of `key: value` lines", help)
        if not isinstance(kind := given.get("kind"), str) or not kind:
            raise invalid(f"this {self.noun} needs a `kind`", f"choose from {listed(sorted(self.homes), most=40)}")
        if kind not in self.homes:
            return self.unregistered(kind, given)
        return self.model(kind).model_validate(given)

    def unregistered(self, kind: str, given: dict[str, Any]) -> M:
        raise invalid(f"there is no {self.noun} of kind `{kind}`", suggestion(kind, self.homes), at="kind")

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        dump = core_schema.plain_serializer_function_ser_schema(lambda part: part.model_dump(mode="json"))
        return core_schema.no_info_plain_validator_function(self._validate, serialization=dump)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        # `if`/`then` in place of `oneOf`, so that an editor reports the mistakes of the one kind meant.
        cases = []
        for kind in sorted(self.homes):
            model = self.model(kind)
            model.model_rebuild()
            chosen = {"properties": {"kind": {"const": kind}}, "required": ["kind"]}
            cases.append({"if": chosen, "then": handler(model.__pydantic_core_schema__)})
        kinds = {"enum": sorted(self.homes), "description": f"Which kind of {self.noun} this is."}
        return {"type": "object", "properties": {"kind": kinds}, "required": ["kind"], "allOf": cases}
