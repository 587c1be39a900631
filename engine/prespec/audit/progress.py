"""How long work tells its caller which step it has reached. A step's name never holds a value from the data."""

from collections.abc import Callable

Progress = Callable[[str], None]


def quiet(step: str) -> None:
    """Tell nobody."""
