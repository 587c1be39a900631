"""What a kind's `planting` module provides, so that `rehearse` can simulate its outcomes.

    def needs(options, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs
    def planter(options, setting: Setting) -> Planter

Either raises `UsageError` where the spec says too little. Values are on the prepared scale, after any `transform`. A
planter only draws outcomes: the gates, the analysis and the decision are those of a real run.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from prespec.analyses.assumptions import Assumptions
from prespec.gates.base import Panels
from prespec.records.results import figure
from prespec.syntax.nodes import Reference
from prespec.tables.declarations import Dataset
from prespec.tables.table import Numbers, Table, Values


@dataclass(frozen=True)
class Needs:
    """What a kind asks of a layout that is made from the spec."""

    group: str | None = None
    """The column whose labels `rehearsal.n` counts."""
    arms: tuple[str, ...] = ()
    """Its labels, where it declares no `levels`."""
    unit: str | None = None
    """The column of independent units, such as clusters or blocks. By default the `id`, or each row."""
    crossed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Columns of which every unit has each of these labels: a panel's features, or both arms of a pair."""
    required: tuple[str, ...] = ()
    """Columns whose levels matter too much to be made up."""


@dataclass(frozen=True)
class Scale:
    """What an effect means."""

    words: str
    """Such as `risk difference, active minus control`."""
    step: float
    """The distance from `none` of a moderate effect; for a ratio, its logarithm. The search for a grid starts there."""
    none: float = 0
    low: float = -math.inf
    high: float = math.inf
    """The effects that can be planted, ends included."""
    ratio: bool = False
    statistic: str | None = None
    """The statistic that estimates it, if there is one. A rule on its interval's ends then gives the margin."""

    def allows(self, effect: float) -> bool:
        return math.isfinite(effect) and self.low <= effect <= self.high and (effect > 0 or not self.ratio)


@dataclass(frozen=True)
class Setting:
    table: Table
    """The prepared rows of the whole dataset. Outcomes hold a pilot's values, or are all missing."""
    dataset: Dataset
    panels: Panels
    files: Mapping[str, bytes]
    assumed: Assumptions
    read: tuple[Reference, ...]
    """What the decision reads of this analysis, `pass_if` first."""
    column: Callable[[str, Table], Numbers]
    """For these rows, a column such as `index.composite`, which another analysis of the dataset may have to compute."""
    told: list[str] = field(default_factory=list)
    """Each assumption that was made, as a sentence."""
    piloted: dict[str, float] = field(default_factory=dict)
    """What the pilot showed, by its words. A layout of another size is handed these, as its rows are cut or copied."""
    cloned: bool = False
    """Whether the pilot is a blind clone."""

    def shared(self, piloted: float) -> float:
        """How alike a cluster's rows are in the pilot. A clone has lost that, and would overstate the power."""
        return math.nan if self.cloned else piloted

    def assume(self, words: str, stated: float | None, default: float, piloted: float = math.nan) -> float:
        """What the spec states, else what the pilot shows (NaN if nothing), else the default. The reader is told."""
        piloted = self.piloted.setdefault(words, piloted)
        value, source = (piloted, "from the data given") if math.isfinite(piloted) else (default, "by default")
        value, source = (float(value), source) if stated is None else (stated, "as stated")
        self.told.append(f"{words[0].upper()}{words[1:]} is {figure(value)}, {source}.")
        return value

    def in_turn(self, name: str, labels: Iterable[str]) -> list[str]:
        """As visits come: as the block lists them, else as declared, else by the numbers in them, so 4 before 12."""
        listed = self.assumed.crossed.get(name)
        stated = listed if isinstance(listed, tuple) else self.dataset.declared[name].levels or ()
        places = {label: at for at, label in enumerate(stated)}

        def place(label: str) -> tuple[int, list[str | float]]:
            parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", label)
            return places.get(label, len(places)), [float(part) if at % 2 else part for at, part in enumerate(parts)]

        return sorted(labels, key=place)


class Planter(ABC):
    """Made once for a layout, and asked for many replicates."""

    scale: Scale
    outcomes: tuple[str, ...]
    """The columns that it draws."""

    @abstractmethod
    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        """A value for every row. `rows` is the setting's table with this replicate's covariates.

        The draws taken from `rng` should not depend on `effect`, so that scenarios differ by the effect alone.
        """
