"""The `diff` command."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.errors import UsageError
from prespec.records.base import Part, bare, frame_of
from prespec.records.locks import digest_of_folder, open_lock
from prespec.records.project import Project
from prespec.records.shelf import HEX, entries
from prespec.spec.changes import Change, changes, overall
from prespec.spec.loading import Frozen, PathLike, load, load_files, load_lock
from prespec.spec.revisions import Revision
from prespec.syntax.direction import Direction

if TYPE_CHECKING:
    import pandas as pd


class Diff(Part):
    old: str
    new: str
    direction: Direction
    """Of all the changes together."""
    changes: tuple[Change, ...]
    """Worst first."""

    def to_frame(self) -> "pd.DataFrame":
        return frame_of(map(dict, self.changes), Change.model_fields)


def diff(old: PathLike, new: PathLike) -> Diff:
    """Say what changed between two specs and their frozen inputs, and whether PASS got easier. Reads no sealed data.

    Each side is a spec's file, a lock's folder or digest, or `REVISION:FILE`. Beside a file, a revision alone stands
    for that file as it then was.
    """
    sides = os.fspath(old), os.fspath(new)
    found = changes(_side(*sides), _side(*reversed(sides)))
    return Diff(old=sides[0], new=sides[1], direction=overall(found), changes=tuple(found))


def _side(given: str, other: str) -> Frozen:
    path, beside = Path(given), Path(other)
    if path.name == "lock.json" or (path / "lock.json").exists():
        folder = path.resolve() if path.is_dir() else path.resolve().parent
        return load_lock(open_lock(folder, digest_of_folder(folder)))
    if path.exists():
        return load(given)
    near = beside if beside.exists() else Path()
    if re.fullmatch(r"(sha256:)?[0-9a-f]{8,64}", given):
        locks = Project.at(near).locks
        if len(named := [name for name in entries(locks) if HEX.fullmatch(name) and name.startswith(bare(given))]) == 1:
            return load_lock(open_lock(locks / named[0], f"sha256:{named[0]}"))
        if named or given.startswith("sha256:"):
            raise UsageError(f"`{given}` does not name one lock in `{locks}`", "`prespec status` lists the locks")
    name, colon, file = given.partition(":")
    if not colon and (path.suffix.lower() in (".yaml", ".yml") or not beside.is_file()):
        raise UsageError(f"there is no file `{given}`", "give a spec, a lock's folder or digest, or REVISION:FILE")
    revision = Revision.named(name, near.resolve() if near.is_dir() else near.resolve().parent)
    # As in git, the file is named from the top of the repository unless it starts with `./` or `../`.
    place = (
        (Path.cwd() / file if file.startswith(("./", "../")) else revision.top / file) if colon else beside.resolve()
    )
    return load_files(revision.files(place), given if colon else f"{given}:{other}")
