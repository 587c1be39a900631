"""Where a project's records live. The root follows from the spec's place, never from the working directory."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from prespec.records.base import bare
from prespec.records.events import Decided, Event, Locked


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def at(cls, path: Path) -> Self:
        """The nearest folder at or above `path` that holds `locks/`, else its git root, else its own folder."""
        path = path.resolve()
        start = path if path.is_dir() else path.parent
        folders = [start, *start.parents]
        holders = (folder for folder in folders if (folder / "locks").is_dir())
        checkouts = (folder for folder in folders if (folder / ".git").exists())
        return cls(next(holders, None) or next(checkouts, start))

    @property
    def locks(self) -> Path:
        return self.root / "locks"

    @property
    def local(self) -> Path:
        """What belongs to this checkout alone. Git ignores it."""
        return self.locks / ".local"

    def lock_folder(self, lock: str) -> Path:
        return self.locks / bare(lock)

    def run_folder(self, claim: str) -> Path:
        return self.locks / "runs" / bare(claim)

    def relative(self, path: Path) -> str:
        """A path as records and messages give it, so that neither tells where the project lay."""
        return relative(path, self.root)


def relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return path.as_posix()


def home_of(event: Event) -> str:
    """The folder, under `locks/`, whose `events/` holds this event.

    A lock or a verdict keeps its event inside its own folder, so that one rename commits both.
    """
    if isinstance(event, Locked):
        return bare(event.lock)
    return f"runs/{bare(event.claim)}" if isinstance(event, Decided) else ""
