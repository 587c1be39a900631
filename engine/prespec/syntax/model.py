"""The base of every part of a spec, and the scalar types that the parts share.

YAML scalars arrive here as text, and the field's type alone decides what they mean.
"""

import re
import unicodedata
from collections.abc import Callable, Hashable
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from prespec.errors import PrespecError

MAX_INTEGER = 2**53 - 1  # the largest that canonical JSON can hold
MAX_REPLICATES = 10_000_000

T = TypeVar("T", bound=Hashable)


class Null(str):
    """An unquoted `null`, `~` or nothing. It means "not given" where a field allows that, and is text elsewhere."""


def invalid(
    message: str, help: str | None = None, *, at: str | int | None = None, offset: int = 0
) -> PydanticCustomError:
    """The error for a validator to raise. `at` names the key or item at fault, where it is not the whole."""
    return PydanticCustomError("invalid", "{message}", {"message": message, "help": help, "at": at, "offset": offset})


class Model(BaseModel):
    """A frozen part of a spec. Unknown keys are refused, so a misspelt threshold never falls back to a default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        optional = {
            field.alias or name
            for name, field in cls.model_fields.items()
            if field.default is None or field.default_factory is dict or field.default == ()
        }
        return {key: value for key, value in given.items() if not (isinstance(value, Null) and key in optional)}


def tidy(text: str) -> str:
    """A label as it is compared everywhere: trimmed, with accents composed."""
    return unicodedata.normalize("NFC", text.strip())


def _filled(text: str) -> str:
    if not (text := tidy(text)):
        raise invalid("this is empty", "give it a value")
    return text


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[^\W\d]\w{0,99}", text):
        raise invalid(
            f"`{text}` cannot be used as a name",
            "rules refer to it, so use letters, digits and underscores, starting with a letter",
        )
    return text


def _slug(text: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,99}", text):
        raise invalid(f"`{text}` cannot be used as a name", "use letters, digits, spaces, hyphens and underscores")
    return text


def _digest(text: str) -> str:
    if not (match := re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", text.strip().lower())):
        raise invalid("this is not a SHA-256 digest", "write all 64 hexadecimal digits, with or without `sha256:`")
    return f"sha256:{match[1]}"


def _path(text: str) -> str:
    if "\0" in text or len(text) > 4096:
        raise invalid("this cannot be a file's path")
    return text.replace("\\", "/")


def distinct(items: tuple[T, ...]) -> tuple[T, ...]:
    """Refuse a list that names something twice."""
    seen: set[T] = set()
    for position, item in enumerate(items):
        if item in seen:
            raise invalid(f"`{item}` is listed twice", "keep one", at=position)
        seen.add(item)
    return items


def parsed_from(parse: Callable[[str], object], noun: str) -> GetPydanticSchema:
    """Annotates a field that is written and stored as text, and held as what `parse` makes of it."""

    def validate(given: object) -> object:
        if not isinstance(given, str):
            raise invalid(f"a {noun} must be text", "text that holds `: `, or starts with a bracket, needs quotes")
        return as_validator(parse)(given)

    dump = core_schema.plain_serializer_function_ser_schema(lambda parsed: str(parsed))
    return GetPydanticSchema(
        lambda _source, _handler: core_schema.no_info_plain_validator_function(validate, serialization=dump),
        lambda _schema, _handler: {"type": "string"},
    )


def as_validator(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Let a check that raises our own errors validate a field."""

    def validate(given: Any) -> Any:
        try:
            return check(given)
        except PrespecError as error:
            raise invalid(error.message, error.help, offset=getattr(error, "offset", 0)) from None

    return validate


def as_list(given: Any) -> Any:
    """Let a single item stand for a list of one."""
    return (given,) if isinstance(given, str) else given


# An editor's YAML parser reads `007` or `no` as a number or a boolean; we read text, and its schema must agree.
_ANY_SCALAR = ["string", "number", "boolean"]

Text = Annotated[str, AfterValidator(_filled), WithJsonSchema({"type": _ANY_SCALAR})]
Labels = Annotated[
    tuple[Text, ...],
    BeforeValidator(as_list),
    AfterValidator(distinct),
    WithJsonSchema({"type": ["array", *_ANY_SCALAR], "items": {"type": _ANY_SCALAR}}),
]
LabelSet = Annotated[Labels, AfterValidator(lambda labels: tuple(sorted(labels)))]
"""Labels whose order means nothing, and so must not reach the digest."""
Identifier = Annotated[Text, AfterValidator(_identifier)]
Slug = Annotated[Text, AfterValidator(_slug)]
FilePath = Annotated[Text, AfterValidator(_path)]
Digest = Annotated[str, AfterValidator(_digest)]
Count = Annotated[int, Field(ge=0, le=MAX_INTEGER)]
PositiveCount = Annotated[int, Field(ge=1, le=MAX_INTEGER)]
Replicates = Annotated[int, Field(ge=1, le=MAX_REPLICATES)]
Share = Annotated[float, Field(ge=0, le=1)]
Probability = Annotated[float, Field(gt=0, lt=1)]
