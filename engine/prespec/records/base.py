"""What all records share: their digests, their bytes, and the check against their published schema."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prespec.errors import ChangedError, dotted
from prespec.shipped import shipped

if TYPE_CHECKING:
    import jsonschema_rs
    import pandas as pd

FORMAT = 1

Sha256 = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def bare(digest: str) -> str:
    """A digest as a file name. Windows allows no colon."""
    return digest.removeprefix("sha256:")


def short(digest: str) -> str:
    return bare(digest)[:12]


@cache
def _validator(schema: str) -> "jsonschema_rs.Validator":
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(json.loads((shipped("schemas") / f"{schema}.schema.json").read_bytes()))


def schema_fault(schema: str, document: Any) -> str | None:
    """The first way in which a document breaks the named schema."""
    for error in _validator(schema).iter_errors(document):
        return f"{dotted(tuple(error.instance_path)) or 'the top level'}: {error.message[:200]}"
    return None


def stored_json(content: bytes, name: str) -> Any:
    try:
        document = json.loads(text := content.decode())
        if "\\ud" in text or "\\uD" in text:  # half of a surrogate pair parses, but could never be printed
            json.dumps(document, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise ChangedError(f"{name} is not valid JSON") from None
    return document


class Part(BaseModel):
    """A frozen piece of a record, or of a command's answer."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def _repr_html_(self) -> str:
        from prespec.records.display import shown

        return shown(self)


def frame_of(rows: Iterable[Mapping[str, Any]], columns: Iterable[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(columns))


class Record(Part):
    """One file under `locks/`. Its digest is that of its stored bytes, and is never recomputed through a model."""

    schema_name: ClassVar[str]
    canonical: ClassVar[bool] = False
    """Whether it is stored in RFC 8785 form. Otherwise it is indented, to be read in a pull request."""

    format: Literal[1] = Field(1, description="The version of this record's format.")

    def to_bytes(self) -> bytes:
        document = self.model_dump(mode="json")
        if fault := schema_fault(self.schema_name, document):
            raise AssertionError(f"a new {self.schema_name} record breaks its schema at {fault}")
        if self.canonical:
            import rfc8785

            return rfc8785.dumps(document)
        return (json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()

    @classmethod
    def checked(cls, content: bytes, name: str) -> dict[str, Any]:
        """The JSON of a stored record, held to its schema."""
        return cls._held_to_schema(stored_json(content, name), name)

    @classmethod
    def _held_to_schema(cls, document: Any, name: str) -> dict[str, Any]:
        if isinstance(document, dict) and isinstance(document.get("format"), int) and document["format"] > FORMAT:
            # The two cannot be told apart, and a record that cannot be checked must not pass for a slip of usage.
            raise ChangedError(f"{name} was altered, or written by a newer prespec", "upgrade prespec and try again")
        try:
            fault = schema_fault(cls.schema_name, document)
        except ValueError:
            fault = "it is nested too deeply"
        if fault:
            raise ChangedError(f"{name} is not a valid {cls.schema_name} record ({fault})")
        assert isinstance(document, dict)
        return document

    @classmethod
    def from_document(cls, document: Any, name: str) -> Self:
        try:
            return cls.model_validate(cls._held_to_schema(document, name))
        except ValidationError as error:
            raise ChangedError(f"{name} is not a valid {cls.schema_name} record ({error.errors()[0]['msg']})") from None

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> Self:
        return cls.from_document(stored_json(content, name), name)
