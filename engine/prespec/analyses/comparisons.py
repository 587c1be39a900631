"""What `proportions`, `means` and `ranks` share: one outcome, two arms, and a `difference` tested against a value."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from prespec.analyses.base import COUNT, Offer
from prespec.analyses.endpoints import TwoArms
from prespec.syntax.direction import Moves
from prespec.syntax.model import Text
from prespec.syntax.proving import Range

if TYPE_CHECKING:
    from prespec.tables.table import Table

NO_OUTCOME = "the outcome is missing"


class Comparison(TwoArms):
    outcome: Text = Field("", description="The column that is compared. By default the only outcome.")
    null_value: Annotated[float, Moves({"difference.p": 0, "t": 0, "w": 0, "v": 0, "n_nonzero": 0})] = Field(
        0, description="The difference that `difference.p` tests, such as a margin. It moves no estimate or interval."
    )

    @property
    def both(self) -> tuple[str, str]:
        return self.case, self.reference

    def per_arm(self, key: str, words: str, fields: Mapping[str, Range], *, headline: bool = False) -> dict[str, Offer]:
        return {f"{key}[{arm}]": Offer(f"{words} {arm}", fields, headline) for arm in self.both}

    def sizes(self) -> dict[str, Offer]:
        return {
            f"n[{arm}]": Offer(f"rows analysed in {arm}", {"value": COUNT}, headline=True, contrasts=())
            for arm in self.both
        } | {"n": Offer("number of rows analysed", {"value": COUNT}, contrasts=())}

    def outside(self, table: "Table") -> dict[str, int]:
        """The rows of neither arm, by reason."""
        case, reference = self.arms(table)
        empty = int((table.labels(self.group).codes < 0).sum())
        return {"the arm is missing": empty, "in another arm": int((~(case | reference)).sum()) - empty}
