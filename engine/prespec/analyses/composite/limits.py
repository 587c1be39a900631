"""What an index needs of the values, so that a slip fails `integrity` and does not spend the run."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prespec.tables.limits import Limit

if TYPE_CHECKING:
    from prespec.tables.table import Table

FLOORS = {"none": -math.inf, "log": 0, "log1p": -1}
"""A domain's transform takes only the values above these."""


@dataclass(frozen=True)
class Anchored(Limit):
    """A domain in which nothing varies has no axis to turn, and is only left out."""

    anchor: str
    columns: tuple[str, ...]
    transform: str

    def __str__(self) -> str:
        return f"the anchor {self.anchor} varies"

    def breached(self, table: "Table") -> bool:
        from prespec.analyses.formulas import as_numbers
        from prespec.stats.composite.summaries import varies

        def varying(name: str) -> bool:
            values = as_numbers(table, [name])[name]
            return varies(values[values > FLOORS[self.transform]])

        return not varying(self.anchor) and any(map(varying, self.columns))
