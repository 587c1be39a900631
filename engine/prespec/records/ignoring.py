"""Keep a private file out of git, where `git add -A` would publish it with the spec."""

import re
from pathlib import Path

from prespec.errors import UsageError
from prespec.records.project import Project


def ignore(private: Path, project: Project, why: str) -> Path | None:
    """Adds a line to the `.gitignore` beside it, and gives that file. None if it is outside the project."""
    if not private.is_relative_to(project.root):
        return None
    file = private.parent / ".gitignore"
    line = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", private.name).replace("\n", "?").replace("\r", "?")
    try:
        if line.encode() not in (file.read_bytes().splitlines() if file.exists() else ()):
            with file.open("a", encoding="utf-8", newline="\n") as stream:
                stream.write("\n" * bool(stream.tell()) + f"# {why}\n{line}\n")
    except OSError as error:
        raise UsageError(f"`{file}` cannot be written: {error.strerror}") from None
    return file
