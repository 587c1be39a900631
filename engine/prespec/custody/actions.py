"""Decide, from the spec alone, what a clone does to each column and which labels are public."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast, get_args

from prespec.errors import UsageError, joined, suggestion
from prespec.gates.group_counts import GroupCounts
from prespec.spec.plan import Plan
from prespec.tables.declarations import Column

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


def plan_actions(plan: Plan, name: str, asked: Mapping[str, str]) -> dict[str, Handling]:
    """Raises one `UsageError` for all that cannot be done."""
    dataset = plan.spec.datasets[name]
    declared = dataset.declared
    by_name = {
        column for analysis in plan.spec.analyses.values() for of, column in analysis.read_by_name() if of == name
    }
    faults = [f"`{key}` is not a declared column; {suggestion(key, declared)}" for key in asked if key not in declared]
    handlings = {}
    for key, column in declared.items():
        personal, keyed = _is_personal(key), key in dataset.key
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
        handlings[key] = Handling(column, cast("Action", action), _public(plan, name, key), personal, keyed)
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


def _is_personal(name: str) -> bool:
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


def _public(plan: Plan, name: str, key: str) -> frozenset[str]:
    column = plan.spec.datasets[name].declared[key]
    labels = {*(column.levels or ()), *column.exclude, *plan.spellings(name).get(key, ())}
    for gate in plan.spec.gates.values():
        if isinstance(gate, GroupCounts) and (gate.dataset, gate.column) == (name, key):
            labels |= {*gate.expect, *gate.at_least}
    for analysis in plan.spec.analyses.values():
        labels.update(analysis.named_labels().get((name, key), ()))
    return frozenset(labels)
