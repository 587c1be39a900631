"""Everything that prespec raises on purpose. Any other exception is a bug of ours.

FAIL and INCONCLUSIVE are results, not errors. No message may hold a cell of a sealed dataset.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

Place = tuple[str | int, ...]
"""A path into a spec, such as `("decision", "pass_if", 0)`."""


class PrespecError(Exception):
    """A problem that the user can act on: `message` says what, and `help` what to do."""

    exit_code: ClassVar[int] = 2

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message, help)
        self.message = message
        self.help = help

    def __str__(self) -> str:
        return self.message if self.help is None else f"{self.message}\nhelp: {self.help}"


class UsageError(PrespecError):
    """The request cannot be carried out as it was made."""


class DataError(PrespecError):
    """A file is missing, is not the pinned one, or cannot be read as the declared table."""


class AbsentColumnsError(DataError):
    """A table's header lacks these declared columns."""

    def __init__(self, message: str, help: str, absent: Iterable[str] = ()) -> None:
        super().__init__(message, help)
        self.absent = frozenset(absent)


class StorageError(PrespecError):
    """A record could not be written, or the witness could not be reached. Trying again is safe."""


class ChangedError(PrespecError):
    """Something locked or recorded has changed."""

    exit_code = 3


class RefusedError(PrespecError):
    """The ledger forbids it: already run, running, retired, or the data are sealed or already opened."""

    exit_code = 4


class ParseError(PrespecError):
    """A rule or formula is malformed at `offset`, counted in characters from 0."""

    def __init__(self, message: str, help: str | None = None, *, offset: int = 0) -> None:
        super().__init__(message, help)
        self.offset = offset


@dataclass(frozen=True)
class Diagnostic:
    """One mistake in a spec. The position is filled in by whoever holds the file's text."""

    code: str
    message: str
    place: Place = ()
    help: str | None = None
    severity: Literal["error", "warning"] = "error"
    offset: int = 0
    """Characters from the start of the value at `place`."""
    at_key: bool = False
    """Whether the key at `place`, not its value, is at fault."""
    file: str | None = None
    line: int | None = None
    column: int | None = None
    source: str | None = None

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        position = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        gutter = " " * len(str(self.line or ""))
        if position:
            lines.append(f"{gutter}--> {position}" + (f" ({dotted(self.place)})" if self.place else ""))
        if self.source is not None and self.column is not None:
            start = max(0, self.column - 100)  # a very long line is cut to the part at fault
            lines.append(f"{self.line} | {self.source[start : start + 160]}")
            lines.append(f"{gutter} | {' ' * (self.column - 1 - start)}^")
        if self.help:
            lines.append(f"help: {self.help}")
        return "\n".join(lines)


class SpecError(PrespecError):
    """A spec is invalid. `diagnostics` holds every mistake found at the stage that failed."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n\n".join(map(str, diagnostics)))
        self.args = (diagnostics,)
        self.diagnostics = tuple(diagnostics)


def dotted(place: Place) -> str:
    """Write a place as its author would: `decision.pass_if[0]`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).removeprefix(".")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names in backticks, cut short where there are many."""
    return joined((f"`{name}`" for name in names), most, last="")


def joined(names: Iterable[str], most: int = 40, last: str = "and") -> str:
    """`a, b and c`, cut short where there are many."""
    items = list(names)
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]])) if last else ", ".join(items)


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """A share as it was stated, such as a level. It is not rounded."""
    return f"{100 * share:.10g}%"


def suggestion(word: str, known: Iterable[str]) -> str:
    """Help for a name that does not exist: the nearest known one, else all of them."""
    import difflib

    names = sorted(known)
    folded = {name.casefold(): name for name in names}
    if near := difflib.get_close_matches(word[:200].casefold(), folded, n=1):
        return f"did you mean `{folded[near[0]]}`?"
    return f"choose from {listed(names)}" if names else "none is declared"
