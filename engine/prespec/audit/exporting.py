"""Write a file that is meant for another tool, without harming the records or a file named by mistake."""

import os
from pathlib import Path

from prespec.errors import UsageError
from prespec.records.project import Project
from prespec.spec.loading import PathLike

_OPENING = 12
"""Bytes with which every file of one kind begins."""


def write_export(project: Project, file: PathLike, content: bytes) -> None:
    """Replaces only an empty file, or an earlier one of the same kind."""
    path, shown = Path(os.path.realpath(file)), os.fspath(file)
    if any(path.is_relative_to(locks.resolve()) for locks in (project.locks, Project.at(path).locks)):
        raise UsageError(f"`{shown}` cannot go under `locks/`, which holds only the records", "choose another place")
    try:
        if path.is_file():
            with path.open("rb") as existing:
                if existing.read(_OPENING) not in (b"", content[:_OPENING]):
                    raise UsageError(f"`{shown}` exists, and holds something else", "choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UsageError(f"`{shown}` could not be written: {error.strerror}") from None
