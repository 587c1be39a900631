"""Reason about lists of rules before there are any values. A list passes if `logic.judge` finds all of it true.

Each function has one answer that it gives only with a proof, and gives the other whenever it has none: because
there is a counterexample, because the proof would need non-linear reasoning, or because it would take too long.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from prespec.syntax.constraints import Formula, Solver, TooHardError, cases, conjuncts, every, negated, some, variables
from prespec.syntax.logic import exact
from prespec.syntax.nodes import Number, Reference, Rule
from prespec.syntax.translation import Translator


@dataclass(frozen=True)
class Range:
    """What is known of a reference wherever it is defined. Bounds are inclusive, and mean their shortest decimal."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False


Ranges = Mapping[Reference, Range]


def can_hold(rules: Sequence[Rule], ranges: Ranges) -> bool:
    """False only if it is proved that no values pass."""
    try:
        question = _Question(rules, ranges)
        question.assume(question.passes(rules))
        return not question.is_absurd()
    except TooHardError:
        return True


def can_fail(rules: Sequence[Rule], ranges: Ranges) -> bool:
    """False only if it is proved that no values make a rule false. They may still leave one unknown."""
    try:
        question = _Question(rules, ranges)
        return not all(map(question.excludes, cases(question.fails(rules))))
    except TooHardError:
        return True


def implies(first: Sequence[Rule], second: Sequence[Rule], ranges: Ranges) -> bool:
    """True only if it is proved that whatever passes `first` passes `second`, undefined values included."""
    kept = set(first)
    if not (added := [rule for rule in second if rule not in kept]):
        return True
    try:
        question = _Question([*first, *added], ranges)
        given = question.passes(first)
        question.assume(given)
        stated = set(conjuncts(given))
        goals = [goal for goal in conjuncts(question.passes(added)) if goal not in stated]
        return all(question.excludes(negated(goal)) for goal in goals) or question.is_absurd()
    except TooHardError:
        return False


class _Question:
    """Premises, kept in groups that share no variable so that unrelated choices never multiply."""

    def __init__(self, rules: Iterable[Rule], ranges: Ranges) -> None:
        references = list(dict.fromkeys(reference for rule in rules for reference in rule.references))
        self._solver = Solver()
        self._translator = Translator(self._solver, references)
        self._groups: dict[int, list[Formula]] = {}
        self._group_of: dict[int, int] = {}
        for reference in references:
            if ranges.get(reference, Range()).whole:
                self._solver.whole.add(self._translator.variables[reference])
        for reference in references:
            for fact in self._known(reference, ranges.get(reference, Range())):
                self.assume(fact)

    def passes(self, rules: Iterable[Rule]) -> Formula:
        return every(self._translator.judged(rule.root, True) for rule in rules)

    def fails(self, rules: Iterable[Rule]) -> Formula:
        return some(self._translator.judged(rule.root, False) for rule in rules)

    def assume(self, formula: Formula) -> None:
        for premise in conjuncts(formula):
            used = variables(premise)
            joined = self._groups_touching(used)
            name = joined[0] if joined else min(used, default=-1)
            group = self._groups.setdefault(name, [])
            for other in joined[1:]:
                moved = self._groups.pop(other)
                self._solver.spend(2 * len(moved))
                used.update(*map(variables, moved))
                group += moved
            group.append(premise)
            self._group_of.update(dict.fromkeys(used, name))

    def excludes(self, case: Formula) -> bool:
        """Whether the premises that bear on a case rule it out."""
        related = [premise for name in self._groups_touching(variables(case)) for premise in self._groups[name]]
        # Two long `or`s that differ in one place would otherwise be split on everything they share.
        denied = set(cases(negated(case)))
        for index, premise in enumerate(related):
            if len(options := cases(premise)) > 1:
                self._solver.spend(5 * len(options))
                related[index] = some(option for option in options if option not in denied)
        return self._solver.refutes([case, *reversed(related)])

    def is_absurd(self) -> bool:
        """Whether the premises contradict each other."""
        return any(self._solver.refutes(group[::-1]) for group in sorted(self._groups.values(), key=len))

    def _groups_touching(self, used: set[int]) -> list[int]:
        return sorted({self._group_of[variable] for variable in used if variable in self._group_of})

    def _known(self, reference: Reference, known: Range) -> Iterator[Formula]:
        for symbol, bound in ((">=", exact(known.low)), ("<=", exact(known.high))):
            if bound is not None:
                yield self._translator.if_defined(reference, symbol, Number(bound, ""))
        if reference.field == "low" and (high := replace(reference, field="high")) in self._translator.variables:
            yield self._translator.if_defined(reference, "<=", high)
