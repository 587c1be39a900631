"""Read the events under `locks/`, and find what is wrong with them as files. Writes nothing.

An event that is edited, misplaced, or removed from before another shows here. A removed tail shows only against
something kept elsewhere: git history, the witness, or this checkout's memory.
"""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from prespec.errors import ChangedError
from prespec.records.base import bare, digest_of, short
from prespec.records.events import Event, parse_event
from prespec.records.project import Project, home_of

HEX = re.compile(r"[0-9a-f]{64}")
COPIES = "copies"
"""The folder for events learned from the witness or another branch, whose lock or result is not here."""
REHEARSALS = "rehearsals"
"""The folder of attached rehearsals. Only `verify` minds damage there, since no run rests on them."""
_NOT_RECORDS = {".DS_Store", "Thumbs.db", "desktop.ini", ".directory", ".gitkeep"}
_HOUSEKEEPING = {".gitattributes", ".gitignore", ".local", "README.md"}
RESTORE = "restore `locks/` from git or from a backup; `prespec verify` lists all that is wrong"


def entries(folder: Path) -> list[str]:
    """The names in a folder, less what a file browser leaves behind."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 - names alone, for thousands of folders
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(name for name in names if name not in _NOT_RECORDS and not name.startswith("._"))


def _mode(path: Path) -> int:
    """The kind of thing at a path, without following a link. 0 if there is nothing."""
    try:
        return path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _wrong_kind(mode: int, name: str, wanted: str) -> ChangedError:
    found = {stat.S_IFLNK: "a link", stat.S_IFDIR: "a folder", stat.S_IFREG: "a file"}.get(stat.S_IFMT(mode))
    return ChangedError(f"{name} is {found or 'a special file'}, where {wanted} belongs", RESTORE)


def record_entries(folder: Path, name: str) -> list[str]:
    """The names in a folder of records, if it exists. Git would commit a link and not what it leads to."""
    if (mode := _mode(folder)) and not stat.S_ISDIR(mode):
        raise _wrong_kind(mode, name, "a folder")
    return entries(folder)


def _only_litter(folder: Path) -> bool:
    """On a switch of branch, git leaves behind any folder in which a file browser has left something."""
    return stat.S_ISDIR(_mode(folder)) and all(_only_litter(folder / name) for name in entries(folder))


def is_record(path: str) -> bool:
    """Whether a path from the project's root is one that only prespec writes, and that must never change."""
    folders = f"events|{COPIES}|{REHEARSALS}|runs|{HEX.pattern}"
    return bool(re.fullmatch(rf"locks/({folders})/(.*/)?({HEX.pattern}|\w+\.json)", path))


def read_record(path: Path, digest: str, name: str) -> bytes:
    """The bytes of a record, if they are the ones that its digest names."""
    if not (mode := _mode(path)):
        raise ChangedError(f"{name} is missing", RESTORE)
    if not stat.S_ISREG(mode):
        raise _wrong_kind(mode, name, "a file")
    content = path.read_bytes()
    if digest_of(content) != digest:
        why = " (its line ends were rewritten)" if digest_of(content.replace(b"\r\n", b"\n")) == digest else ""
        raise ChangedError(f"{name} has changed{why}: it does not match its digest {short(digest)}", RESTORE)
    return content


@dataclass
class Events:
    """Events and their exact bytes, by digest."""

    parsed: dict[str, Event] = field(default_factory=dict)
    content: dict[str, bytes] = field(default_factory=dict)

    def add(self, content: bytes, name: str) -> str:
        digest = digest_of(content)
        if digest not in self.parsed:
            try:
                self.parsed[digest], self.content[digest] = parse_event(content, name), content
            except (KeyError, ValueError):  # the schema lets a field with a default, such as `kind`, be left out
                raise ChangedError(f"{name} is not a valid event record") from None
        return digest

    def copy(self) -> "Events":
        return Events(dict(self.parsed), dict(self.content))

    def rooted(self) -> dict[str, Event]:
        """The events, less any link to one that is missing, so that a damaged ledger can still be examined."""
        broken = {child for child, _ in self.lacking_parents()}
        return self.parsed | {
            digest: event.model_copy(update={"parents": tuple(p for p in event.parents if p in self.parsed)})
            for digest, event in self.parsed.items()
            if digest in broken
        }

    def lacking_parents(self) -> Iterable[tuple[str, str]]:
        return (
            (d, parent) for d, event in self.parsed.items() for parent in event.parents if parent not in self.parsed
        )


@dataclass
class Shelf:
    project: Project
    events: Events = field(default_factory=Events)
    at_home: set[str] = field(default_factory=set)
    """The events that are not mere copies."""
    problems: list[str] = field(default_factory=list)
    _damaged: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, project: Project) -> Self:
        shelf = cls(project)._scan()
        # Readers take no file lock, so a writer may have added a parent behind the first scan.
        return cls(project)._scan() if shelf.problems else shelf

    @classmethod
    def sound(cls, project: Project) -> Self:
        shelf = cls.read(project)
        if shelf.problems:
            raise ChangedError(f"the ledger is damaged: {shelf.problems[0]}", RESTORE)
        return shelf

    def _scan(self) -> Self:
        locks = self.project.locks
        for name in entries(locks):
            if name in ("events", COPIES):
                self._read_events(name, self._listed(name), "" if name == "events" else None)
            elif name == "runs":
                for run in self._listed(name):
                    self._read_home(f"runs/{run}", "verdict")
            elif HEX.fullmatch(name):
                self._read_home(name, "lock")
            elif name not in (*_HOUSEKEEPING, REHEARSALS):
                self.problems.append(f"locks/{name} was added: it is no part of the records")
        for child, parent in self.events.lacking_parents():
            if parent not in self._damaged:
                kind = self.events.parsed[child].kind
                self.problems.append(
                    f"event {short(parent)} is missing: the {kind} event {short(child)} comes after it"
                )
        return self

    def _listed(self, folder: str) -> list[str]:
        try:
            return record_entries(self.project.locks / folder, f"locks/{folder}")
        except ChangedError as error:
            self.problems.append(error.message)
            return []

    def _read_home(self, home: str, kind: str) -> None:
        if not self._listed(home):
            return
        if names := self._listed(f"{home}/events"):
            self._read_events(f"{home}/events", names, home)
        elif not _only_litter(self.project.locks / home):
            self.problems.append(f"locks/{home} has no {kind} event: the event is missing, or the folder was added")

    def _read_events(self, folder: str, names: list[str], home: str | None) -> None:
        path = self.project.locks / folder
        for name in names:
            shown, digest = f"locks/{folder}/{name}", f"sha256:{name.removesuffix('.json')}"
            if not (name.endswith(".json") and HEX.fullmatch(bare(digest))):
                self.problems.append(f"{shown} was added: it is no part of the records")
                continue
            try:
                self.events.add(read_record(path / name, digest, shown), shown)
            except ChangedError as error:
                self.problems.append(error.message)
                self._damaged.add(digest)
                continue
            if home == home_of(self.events.parsed[digest]):
                self.at_home.add(digest)
            elif home is not None:
                self.problems.append(f"{shown} does not belong in that folder")
