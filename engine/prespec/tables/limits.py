"""What an analysis needs of prepared values, where no declared `range` can say it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prespec.errors import joined
from prespec.syntax.proving import Range

if TYPE_CHECKING:
    from prespec.tables.table import Table


class Limit(ABC):
    """The `integrity` gate tells only whether it is breached, which must not show a treatment's effect."""

    @abstractmethod
    def __str__(self) -> str:
        """The demand, as a clause."""

    @abstractmethod
    def breached(self, table: "Table") -> bool:
        """By the prepared rows, however few or faulty. It never raises."""

    def fault(self) -> str:
        return f"it is not so that {self}"


@dataclass(frozen=True)
class Bounded(Limit):
    column: str
    bound: Range | str
    """A range, or the column that it may not exceed."""

    def __str__(self) -> str:
        if isinstance(self.bound, str):
            return f"{self.column} is at most {self.bound}"
        ends = {"at least": self.bound.low, "at most": self.bound.high}
        demands = [f"{words} {float(end):.15g}" for words, end in ends.items() if math.isfinite(end)]
        return f"{self.column} is {joined(['a whole number'] * self.bound.whole + demands) or 'a number'}"

    def fault(self) -> str:
        return f"it is not so in every row that {self}"

    def breached(self, table: "Table") -> bool:
        values = table.numbers(self.column)
        if isinstance(self.bound, str):
            return bool((values > table.numbers(self.bound)).any())
        outside = (values < float(self.bound.low)) | (values > float(self.bound.high))
        return bool(outside.any() or (self.bound.whole and (values % 1 > 0).any()))
