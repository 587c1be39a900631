"""The `rehearsal` block: what `rehearse` may assume of data that do not exist yet. It has no part in a run."""

from typing import Self

from pydantic import Field

from prespec.errors import suggestion
from prespec.syntax.model import Identifier, Model, PositiveCount, Text
from prespec.tables.scope import Scope


class Rehearsal(Model):
    """What simulated data should look like. A run never reads it."""

    analysis: Identifier = Field("", description="The analysis on whose scale an effect is planted.")
    n: dict[Text, PositiveCount] = Field(default_factory=dict, description="Units in each arm, by its label.")
    baseline: dict[Text, float] = Field(
        default_factory=dict, description="By outcome column, its mean or risk in the reference arm."
    )

    def check(self, scope: Scope, analyses: list[str]) -> Self:
        if self.analysis and self.analysis not in analyses:
            help = suggestion(self.analysis, analyses)
            scope.report("S101", f"there is no analysis `{self.analysis}`", "analysis", help=help)
        outcomes = [name for dataset in scope.datasets.values() for name in dataset.with_role("outcome")]
        for name in self.baseline.keys() - outcomes:
            scope.report("S101", f"there is no outcome `{name}`", "baseline", name, help=suggestion(name, outcomes))
        return self
