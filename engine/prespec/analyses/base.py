"""What every analysis kind provides.

A kind's `options` module holds a subclass of `Analysis` and imports nothing numerical. Its `compute` module, loaded
only when there are data, holds `compute(options, inputs) -> Computed`.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field

from prespec.analyses.estimands import EstimandOrText
from prespec.errors import Place
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate, Panels
from prespec.records.results import Statistic
from prespec.syntax.model import Identifier, Model
from prespec.syntax.nodes import Rule
from prespec.syntax.proving import Range
from prespec.tables.declarations import Dataset
from prespec.tables.limits import Limit
from prespec.tables.scope import Scope

if TYPE_CHECKING:
    from numpy.random import Generator

    from prespec.tables.table import Table

ANY = Range()
SHARE = Range(0, 1)
NOT_NEGATIVE = Range(0)
COUNT = Range(0, whole=True)


@dataclass(frozen=True)
class Offer:
    """A statistic that a rule may read: its name in words, and what is known of each field before any data."""

    label: str
    fields: Mapping[str, Range]
    headline: bool = False
    boolean: bool = False
    why: Mapping[str, str] = field(default_factory=dict)
    """For a field whose range follows from the spec, the reason."""
    contrasts: tuple[str, ...] | None = None
    """If it only compares an outcome between the levels of some columns, those columns; none for a mere count.

    A clone that removes treatment effects hides it if they are all treatments. Left undeclared, it is never hidden.
    """


@dataclass(frozen=True)
class Inputs:
    tables: Mapping[str, "Table"]
    datasets: Mapping[str, Dataset]
    """Populations too, each with the columns of its table."""
    panels: Panels
    rng: "Generator"
    """This analysis's own stream."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Its frozen files, by their dotted place in its options."""
    earlier: Mapping[str, tuple["Analysis", "Computed"]] = field(default_factory=dict)
    """The analyses that it reads."""


@dataclass(frozen=True)
class Provided:
    """A column of one of an analysis's tables, with a value for each prepared row of a dataset."""

    dataset: str
    table: str
    made_from: frozenset[str]
    """The dataset's columns that enter it."""


@dataclass(frozen=True)
class FrozenFile:
    path: str
    freeze: Callable[[bytes, str], bytes]
    """From the file's bytes and name to the copy that a lock keeps. Raises `DataError`."""


@dataclass(frozen=True)
class Computed:
    statistics: Mapping[str, Statistic]
    """Anything offered but left out here is undefined."""
    rows: int
    dropped: Mapping[str, int] = field(default_factory=dict)
    """Rows of the prepared dataset that were not used, by reason."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON for the public record. Never a row's value or name."""
    drawn: tuple[str, ...] = ()
    """Which of the details depend on random draws."""
    adaptive: bool = False
    """Whether rounding can steer its draws, so that another machine repeats them only within Monte Carlo error."""
    notes: tuple[str, ...] = ()
    tables: Mapping[str, "Table"] = field(default_factory=dict)
    """Row-level output, which never reaches `locks/`."""
    mc_errors: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """The Monte Carlo standard error of each (statistic, field) that has one."""


class Analysis(Model):
    kind: str
    estimand: EstimandOrText = Field(None, description="What this analysis estimates, for the report to print.")

    @abstractmethod
    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        """Fill in what was left out, and report names that do not exist and demands that cannot be met."""

    @abstractmethod
    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        """Every statistic, known from the spec alone, so that a typo in a rule never costs the run."""

    @abstractmethod
    def describe(self) -> Iterable[str]:
        """The method in plain sentences, with every convention that a reviewer must know. The first sums it up."""

    def integrity(self) -> list[Integrity]:
        """What it adds to its datasets' `integrity` gates."""
        return []

    def ranges(self) -> dict[tuple[str, str], Range]:
        """The range that it needs of a (dataset, column). It is written into the lock where none is declared."""
        return {}

    def ceilings(self) -> dict[tuple[str, str], str]:
        """The column that a (dataset, column) may not exceed in any row. A breach fails the `integrity` gate."""
        return {}

    def limits(self, datasets: Mapping[str, Dataset]) -> dict[str, list[Limit]]:
        """By dataset, what else it needs of the values. A breach fails the `integrity` gate."""
        return {}

    def provides(self) -> dict[str, Provided]:
        """The columns that another analysis may read."""
        return {}

    def reads(self) -> set[str]:
        """The datasets and analyses that its references start with. Such analyses are resolved and run before it."""
        return set()

    def files(self) -> dict[Place, FrozenFile]:
        """The files that its options name, by their place in the options."""
        return {}

    def restated(self) -> dict[str, list[str]]:
        """Options that `diff` compares as these canonical lines, and not key by key."""
        return {}

    def gates(self) -> dict[str, Gate]:
        """Its own automatic gates."""
        return {}

    def gates_for(self, rules: Sequence[Rule]) -> dict[str, Gate]:
        """Further gates, where the layout could doom these rules: those of `pass_if` that read this analysis alone."""
        return {}

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        """The labels of a (dataset, column) that its options name. They are public, so a clone leaves them alone."""
        return {}

    def read_by_name(self) -> set[tuple[str, str]]:
        """Each (dataset, column) whose other labels matter by their spelling too, so that codes cannot stand in."""
        return set()

    def allows_for(self) -> dict[str, set[str]]:
        """If it takes rows as independent: by dataset, the columns by which it pairs, clusters or models them."""
        return {}

    def module(self, name: str) -> ModuleType:
        """Another module of this kind's folder."""
        return import_module(self._home(name))

    def has_module(self, name: str) -> bool:
        return find_spec(self._home(name)) is not None

    def _home(self, name: str) -> str:
        return f"{type(self).__module__.rpartition('.')[0]}.{name}"

    def compute(self, inputs: Inputs) -> Computed:
        computed: Computed = self.module("compute").compute(self, inputs)
        return computed


class OnOneDataset(Analysis):
    dataset: Identifier = Field(
        "", description="The dataset or population to analyse. May be left out where there is one."
    )
