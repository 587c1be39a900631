"""A spec's bytes as text."""

from prespec.errors import DataError
from prespec.tables.unpacking import to_utf8


def decode(content: bytes, name: str) -> str:
    try:
        return to_utf8(content, name)[0].decode()
    except DataError:
        raise DataError(f"`{name}` is not a text file", "a spec is YAML, best saved as UTF-8") from None
