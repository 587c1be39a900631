"""The `seal` command."""

import hashlib
import os
from pathlib import Path

from prespec.errors import DataError
from prespec.records.base import Part


class Seal(Part):
    file: str
    sha256: str
    """To pin as a dataset's `sha256`."""
    bytes: int


def seal(file: str | os.PathLike[str]) -> Seal:
    """The digest of a file's exact bytes, to hand over in place of the data. Nothing is parsed or recorded."""
    path = Path(file)
    try:
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return Seal(file=os.fspath(file), sha256=digest, bytes=path.stat().st_size)
    except OSError as error:
        raise DataError(f"`{os.fspath(file)}` cannot be read: {error.strerror}") from None
