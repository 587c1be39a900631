"""What a report says, apart from how it is written out. Every string is plain text."""

from dataclasses import dataclass
from typing import Literal

from prespec.analyses.drawing import Picture

Tone = Literal["yes", "no", "open"]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Mark:
    """A word of judgement. Its tone adds a sign and a colour."""

    text: str
    tone: Tone

    @property
    def sign(self) -> str:
        return {"yes": "✓", "no": "✗", "open": "○"}[self.tone]


Cell = str | Code | Mark


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Grid:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    numeric: bool = False
    """Numbers stay in columns on a phone, unless `stacked` as rows of prose are."""
    stacked: bool = False
    narrow: bool = False
    """Whether a long one is cut into pieces that stand side by side."""

    @property
    def short(self) -> bool:
        return len(self.rows) <= 12

    @property
    def pieces(self) -> list[tuple[tuple[Cell, ...], ...]]:
        if self.short or not self.narrow:
            return [self.rows]
        size = min(30, -(-len(self.rows) // 3))
        return [self.rows[start : start + size] for start in range(0, len(self.rows), size)]


@dataclass(frozen=True)
class Judged:
    mark: Mark
    words: str
    rule: str
    found: tuple[str, ...]
    warning: str
    pictures: tuple[Picture, ...]


@dataclass(frozen=True)
class Gallery:
    pictures: tuple[Picture, ...]


@dataclass(frozen=True)
class Commands:
    lines: tuple[str, ...]


Block = str | Heading | Grid | Judged | Gallery | Commands


@dataclass(frozen=True)
class Chapter:
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Page:
    name: str
    question: str | None
    state: Mark
    reason: str
    standing: str
    warning: str | None
    """Why it is not prespecified."""
    chapters: tuple[Chapter, ...]
