"""How an option says, beside itself, what changing it does to the chance of PASS. Undeclared means unknown."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Direction = Literal["easier", "harder", "neutral", "unknown"]


@dataclass(frozen=True)
class Easier:
    """For a demand: which way relaxes it. Having none at all is always the easiest."""

    when: Literal["lower", "higher", "absent"]


@dataclass(frozen=True, eq=False)
class Moves:
    """For an analysis's option that touches only these statistics: how each moves as the option rises.

    1 is up, -1 is down and 0 is either way. Whether that helps depends on the rules that read them. `*.low` is that
    field of every statistic.
    """

    statistics: Mapping[str, Literal[-1, 0, 1]] = field(default_factory=dict)


@dataclass(frozen=True)
class Neutral:
    """For an option that cannot change a verdict."""
