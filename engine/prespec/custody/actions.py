"""Decide, from the spec alone, what a clone does to each column and which labels are public."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast, get_args

from prespec.errors import UsageError, joined, suggestion
from prespec.gates.group_counts import GroupCounts
from prespec.spec.plan import Plan
from prespec.tables.declarations import Column, Dataset

Action = Literal["keep", "scramble", "alias", "drop"]

_PERSONAL = re.compile(
    r"contact|e[-_]?mail|phone|address|gps|latitude|longitude|postcode|postal|birth[-_]?date|date[-_]?of[-_]?birth"
    r"|password|secret|api[-_]?key|owner|farmer|operator|customer|^zip|(?<![a-z])(lat|lon|ssn|dob)(?![a-z])"
)


@dataclass(frozen=True)
class Handling:
    column: Column
    action: Action
    public: frozenset[str]
    """Labels that the spec declares."""
    personal: bool
    keyed: bool

    @property
    def measured(self) -> bool:
        return self.column.role in ("outcome", "covariate")

    @property
    def layout(self) -> bool:
        return self.column.role in ("treatment", "design", "feature", "id")

    @property
    def redrawn(self) -> bool:
        if self.action == "alias":
            return self.measured and not self.keyed
        return self.action == "scramble" and self.column.role != "treatment"

    @property
    def aliased(self) -> bool:
        return self.action == "alias" or (self.action == "scramble" and self.column.role == "outcome" and self.coded)

    @property
    def coded(self) -> bool:
        return self.column.type in ("label", "date")


def plan_actions(plan: Plan, name: str, dataset: Dataset, asked: Mapping[str, str]) -> dict[str, Handling]:
    """`dataset` declares the columns of all the files that are cloned. Raises one `UsageError` for all faults."""
    declared, catalogue, public = dataset.declared, plan.catalogue, _public(plan, name)
    by_name = {
        catalogue.in_file(of, column)
        for analysis in plan.spec.analyses.values()
        for of, column in analysis.read_by_name()
        if catalogue.share_a_file(of, name)
    }
    keys = {*dataset.key, *(key for file in catalogue.files(name) for key in _keys(plan.spec.datasets[file]))}
    faults = [f"`{key}` is not a declared column; {suggestion(key, declared)}" for key in asked if key not in declared]
    handlings = {}
    for key, column in declared.items():
        personal, keyed = is_personal(key), key in keys
        action = asked.get(key, _default(column, personal=personal, keyed=keyed))
        if key in by_name and key not in asked and column.type == "label" and not column.levels:
            action = "keep"
            if dataset.sealed:
                faults.append(
                    f"an analysis reads the labels of `{key}` by name, so codes cannot stand in for them; "
                    f"declare its `levels`, or show them with `--action {key}=keep`"
                )
        if action not in (legal := _legal(column, personal=personal, keyed=keyed)):
            what = f"{column.role}, {column.type}{', in the key' * keyed}"
            faults.append(f"`{key}` ({what}) takes {joined(legal, last='or')}, not `{action}`")
        handlings[key] = Handling(column, cast("Action", action), frozenset(public[key]), personal, keyed)
    if faults:
        raise UsageError("\n  ".join([f"dataset `{name}` cannot be cloned like this:", *faults]))
    return handlings


def personal_notes(handlings: Mapping[str, Handling], asked: Mapping[str, str]) -> list[str]:
    """For the columns that only their names got dropped."""
    return [
        f"`{name}` holds placeholders, as its name suggests personal data; to override, give `--action {name}={usual}`"
        for name, how in handlings.items()
        if how.action == "drop" and name not in asked
        if (usual := _default(how.column, personal=False, keyed=how.keyed)) != "drop"
    ]


def is_personal(name: str) -> bool:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return any(_PERSONAL.search(form.lower().replace(" ", "_")) for form in (name, parted))


def _default(column: Column, *, personal: bool, keyed: bool) -> Action:
    if keyed or column.role in ("treatment", "design", "feature", "id"):
        # A dose or a position is a slope in a formula, and codes would bend it.
        plain = column.type == "boolean" or (column.numeric and column.role in ("treatment", "design") and not personal)
        return "keep" if plain and column.role != "covariate" else "alias"
    if personal or column.role in ("text", "date") or column.type == "date":
        return "drop"
    return "alias" if column.role == "covariate" and column.type == "label" else "scramble"


def _legal(column: Column, *, personal: bool, keyed: bool) -> list[str]:
    scramble = column.role == "treatment" or not (keyed or column.role in ("design", "id", "feature"))
    alias = _default(column, personal=personal, keyed=keyed) == "alias" or (
        column.type in ("label", "date") and column.role != "outcome"
    )
    allowed = {"keep": True, "scramble": scramble, "alias": alias, "drop": not keyed}
    return [action for action in get_args(Action) if allowed[action]]


def _keys(dataset: Dataset) -> list[str]:
    return [*dataset.as_read.key, *(key for join in dataset.join for key in join.on)]


def _public(plan: Plan, name: str) -> Mapping[str, set[str]]:
    """By column of a file, the labels that the spec names."""
    catalogue, labels = plan.catalogue, defaultdict[str, set[str]](set)
    for file in catalogue.files(name):
        spellings = plan.spellings(file)
        for key, column in plan.spec.datasets[file].as_read.declared.items():
            labels[key] |= {*(column.levels or ()), *column.exclude, *spellings.get(key, ())}
    counting = (gate for gate in plan.spec.gates.values() if isinstance(gate, GroupCounts))
    named = [((gate.dataset, gate.column), (*gate.expect, *gate.at_least)) for gate in counting]
    named += [one for analysis in plan.spec.analyses.values() for one in analysis.named_labels().items()]
    for (of, key), some in named:
        if catalogue.share_a_file(of, name):
            labels[catalogue.in_file(of, key)].update(some)
    return labels
