"""What every gate is: a declared precondition, judged on a view of one dataset."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from pydantic import Field

from prespec.records.results import GateResult
from prespec.syntax.model import Identifier, Model
from prespec.tables.declarations import Dataset
from prespec.tables.panels import FrozenPanel
from prespec.tables.scope import Scope

if TYPE_CHECKING:
    from prespec.tables.view import View

Panels = Mapping[str, FrozenPanel]


class Gate(Model):
    dataset: Identifier = Field(
        "", description="The dataset or population to check. May be left out where there is one."
    )

    @property
    def datasets(self) -> tuple[str, ...]:
        return (self.dataset,)

    def view(self, views: Mapping[str, "View"]) -> "View":
        return replace(views[self.dataset], others=views)

    def with_files(self, files: Mapping[str, bytes]) -> Self:
        """An analysis's own gate is offered the files that the analysis froze."""
        return self

    def resolve(self, scope: Scope) -> Self:
        """Fill in what was left out, and report names that do not exist and demands that cannot be met."""
        return self

    def blind(self, dataset: Dataset) -> bool:
        """False if it uses missingness by treatment group, which can itself show the effect.

        Such a gate tells only pass or fail, and only in the run.
        """
        return True

    def implies(self, other: "Gate") -> bool:
        """True only if all data that pass it pass the other, in ways that its options do not declare one by one."""
        return False

    @abstractmethod
    def describe(self) -> str:
        """The demand in words, as a sentence without its full stop."""

    @abstractmethod
    def judge(self, view: "View", panels: Panels) -> GateResult:
        """The result may hold counts and what the spec declares, but no label or value from the data."""
