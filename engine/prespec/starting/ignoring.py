"""Keep a sealed table out of git, where `git add -A` would publish its outcomes with the spec."""

import re
from pathlib import Path

from prespec.errors import UsageError
from prespec.records.project import Project


def ignore(table: Path, project: Project) -> Path | None:
    """Adds a line to the `.gitignore` beside it, and gives that file. None if the table is outside the project."""
    if not table.is_relative_to(project.root):
        return None
    file = table.parent / ".gitignore"
    line = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", table.name).replace("\n", "?").replace("\r", "?")
    try:
        if line.encode() not in (file.read_bytes().splitlines() if file.exists() else ()):
            with file.open("a", encoding="utf-8", newline="\n") as stream:
                stream.write("\n" * bool(stream.tell()) + f"# Sealed data\n{line}\n")
    except OSError as error:
        raise UsageError(f"`{file}` cannot be written: {error.strerror}") from None
    return file
