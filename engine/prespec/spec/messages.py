"""Turn pydantic's errors into messages in the author's words."""

import difflib
import re
from collections.abc import Iterable
from functools import reduce
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from prespec.errors import Diagnostic, Place, listed, suggestion
from prespec.spec.document import Spec
from prespec.syntax.kinds import Kinds
from prespec.syntax.model import Null

_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "a single value",
    "dict": "a mapping of `key: value` lines",
    "model": "a mapping of `key: value` lines",
    "tuple": "a list",
}
_BOUNDS = {"gt": "greater than", "ge": "at least", "lt": "less than", "le": "at most"}


def diagnostics(error: ValidationError, data: Any) -> list[Diagnostic]:
    """One for each independent mistake: a misspelt key is not also reported as a missing one."""
    found = [(details, _diagnostic(details, data)) for details in error.errors()]
    places = [diagnostic.place for _, diagnostic in found]
    around = {place[:length] for place in places for length in range(len(place))}
    meant = {(*d.place[:-1], _meant(d.place, data)) for details, d in found if details["type"] == "extra_forbidden"}
    return [
        diagnostic
        for details, diagnostic in found
        if not (details["type"] == "too_short" and diagnostic.place in around)
        and not (details["type"] == "missing" and diagnostic.place in meant)
    ]


def _diagnostic(details: ErrorDetails, data: Any) -> Diagnostic:
    kind, context, given = details["type"], details.get("ctx", {}), details["input"]
    # pydantic ends a faulty key's location with "[key]", which an author could also have written.
    at_key = details["loc"][-1:] == ("[key]",) and reduce(_child, details["loc"], data) is None
    place = _written(details["loc"][:-1] if at_key else details["loc"], data, keep_last=kind == "missing")
    name = next((f"`{part}`" for part in reversed(place) if isinstance(part, str)), "a spec")
    shown = (
        "nothing" if isinstance(given, Null) and not given else f"`{given[:60]}`" if isinstance(given, str) else None
    )

    if kind == "invalid":
        place = (*place, context["at"]) if context["at"] is not None else place
        return Diagnostic("S015", context["message"], place, context["help"], offset=context["offset"], at_key=at_key)
    if kind == "extra_forbidden":
        return Diagnostic("S010", f"unknown key {name}", place, _key_advice(place, data), at_key=True)
    if kind == "missing" and isinstance(place[-1], str):
        about = _fields(place[:-1], data).get(place[-1]) or ""
        return Diagnostic("S011", f"{name} is required", place, f"add `{place[-1]}:`. {about}")
    if kind == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        noun = name if place[-1:] == details["loc"][-1:] else f"the {details['loc'][-1]} of {name}"
        message = f"{noun} cannot be {shown or 'a list or mapping'}" if given != "" else f"{noun} is not given"
        return Diagnostic("S013", message, place, suggestion(given if isinstance(given, str) else "", choices))
    if bound := next((key for key in _BOUNDS if key in context), None):
        percent = bound in ("lt", "le") and context[bound] == 1 and 1 < float(given) <= 100
        help = f"for {float(given):g}%, write {float(given) / 100:g}" if percent else None
        return Diagnostic("S014", f"{name} must be {_BOUNDS[bound]} {context[bound]:,.16g}", place, help)
    if kind == "too_short":
        return Diagnostic("S011", f"{name} cannot be empty", place)
    if kind in ("too_long", "missing"):
        place = place[:-1] if kind == "missing" else place
        return Diagnostic("S012", f"{name} has the wrong number of items", place, "write `[least, greatest]`")
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        shape = shown or ("a list" if isinstance(given, list) else "a mapping")
        return Diagnostic("S012", f"{name} must be {expected}, not {shape}", place, _advice(kind, given))
    return Diagnostic("S012", f"{name} is not valid: {details['msg'].lower()}", place)


def _meant(place: Place, data: Any) -> str | None:
    """The allowed key that an unknown one was probably meant to be."""
    written = str(place[-1]).partition(":")[0][:200].casefold()
    return next(iter(difflib.get_close_matches(written, _fields(place[:-1], data), n=1)), None)


def _key_advice(place: Place, data: Any) -> str:
    key, known = str(place[-1]), _fields(place[:-1], data)
    before, colon, after = key.partition(":")
    if colon and before in known:
        return f"put a space after the colon: `{before}: {after}`"
    if len(place) > 1 and key in Spec.model_fields and not _meant(place, data):
        return f"`{key}` belongs at the top level, with no indentation"
    if meant := _meant(place, data):
        return f"did you mean `{meant}`?"
    return f"choose from {listed(sorted(known), most=40)}"


def _advice(kind: str, given: Any) -> str | None:
    if isinstance(given, Null):
        return "give it a value, or leave the key out if it has a default"
    if kind == "tuple_type":
        return "write `[first, second]`, or one item a line, each after `- `"
    if kind in ("dict_type", "model_type") and isinstance(given, list):
        return "start each entry with its key, not with `- `"
    if kind.startswith(("int", "float")) and isinstance(given, str):
        if given.endswith("%"):
            return "write a share, such as 0.05 for 5%"
        if "," in given:
            return "write numbers with a decimal point and no separators"
        if re.fullmatch(r"\d+[eE]\+?\d", given):
            return f"write `{float(given):.0f}`"
    return "text that holds `: `, or starts with a bracket, needs quotes" if kind == "string_type" else None


def _written(location: Place, data: Any, *, keep_last: bool) -> Place:
    """The part of a location that the author wrote: a short form has no inner keys."""
    for length, part in enumerate(location):
        if isinstance(data, str):
            return location[:length]
        if keep_last and length == len(location) - 1:
            break
        data = _child(data, part)
    return location


def _child(data: Any, part: str | int) -> Any:
    children: dict[Any, Any] = data if isinstance(data, dict) else dict(enumerate(data or ()))
    return children.get(part)


def _fields(place: Place, data: Any) -> dict[str, str | None]:
    """The keys allowed at a place, each with its description."""
    types: list[Any] = [Spec]
    for part in place:
        data = _child(data, part)
        types = [each for outer in types for inner in _within(outer, part) for each in _alternatives(inner, data)]
    return {key: field.description for model in types for key, field in _declared(model).items()}


def _declared(annotation: Any) -> dict[str, FieldInfo]:
    fields = getattr(annotation, "model_fields", {})
    return {field.alias or name: field for name, field in fields.items()}


def _within(annotation: Any, part: str | int) -> Iterable[Any]:
    if field := _declared(annotation).get(str(part)):
        return [field.annotation]
    return get_args(annotation)[1:] if get_origin(annotation) is dict else get_args(annotation)


def _alternatives(annotation: Any, data: Any) -> Iterable[Any]:
    if get_origin(annotation) not in (Annotated, Union, UnionType):
        return [annotation]
    if kinds := next((mark for mark in get_args(annotation) if isinstance(mark, Kinds)), None):
        return [kinds.model(data["kind"])]
    return [each for part in get_args(annotation) for each in _alternatives(part, data)]
