"""How long work tells its caller which step it has reached. A step's name never holds a value from the data."""

from collections.abc import Callable
from typing import Self

Progress = Callable[[str], None]


class Advance(str):
    """A step that can be counted. It reads as its words and counts, and a terminal draws it as a bar."""

    words: str
    done: int
    total: int

    def __new__(cls, words: str, done: int, total: int) -> Self:
        step = super().__new__(cls, f"{words}: {done:,} of {total:,}")
        step.words, step.done, step.total = words, done, total
        return step


def quiet(step: str) -> None:
    """Tell nobody."""
