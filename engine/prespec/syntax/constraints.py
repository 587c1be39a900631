"""Prove that linear constraints on numbered variables cannot all be met. Knows nothing of rules.

The method is case splitting, with Fourier-Motzkin elimination in exact arithmetic. It is complete over the reals;
over whole numbers it only rounds bounds, so it may miss a contradiction, but it never invents one.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

MAX_WORK = 400_000  # steps of about a microsecond; counted, not timed, so that every machine gives the same answer
MAX_BITS = 8192

Terms = tuple[tuple[int, int], ...]
"""Pairs of variable and coefficient, in order of variable. The coefficients have no common factor."""


class TooHardError(Exception):
    """The work allowed for one question has run out."""


class Limit(NamedTuple):
    """An upper bound. Of two limits, the lesser is the tighter."""

    bound: Fraction
    inclusive: bool


@dataclass(frozen=True)
class Below:
    """The sum of the terms is within the limit."""

    terms: Terms
    limit: Limit

    @cached_property
    def opposite(self) -> "Below":
        terms = tuple((variable, -coefficient) for variable, coefficient in self.terms)
        return Below(terms, Limit(-self.limit.bound, not self.limit.inclusive))


@dataclass(frozen=True)
class Defined:
    """The variable has a value (or, if not `truth`, has none). This is independent of every inequality."""

    variable: int
    truth: bool = True


@dataclass(frozen=True)
class Every:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Some:
    parts: tuple["Formula", ...]


Formula = Below | Defined | Every | Some
TRUE, FALSE = Every(()), Some(())


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    """The parts that must all hold."""
    return formula.parts if isinstance(formula, Every) else (formula,)


def cases(formula: Formula) -> tuple[Formula, ...]:
    """The parts of which one must hold."""
    return formula.parts if isinstance(formula, Some) else (formula,)


def every(formulas: Iterable[Formula]) -> Formula:
    """A conjunction, flattened and without repeats."""
    parts = dict.fromkeys(part for formula in formulas for part in conjuncts(formula))
    return FALSE if FALSE in parts else next(iter(parts)) if len(parts) == 1 else Every(tuple(parts))


def some(formulas: Iterable[Formula]) -> Formula:
    """A disjunction, flattened and without repeats."""
    parts = dict.fromkeys(part for formula in formulas for part in cases(formula))
    return TRUE if TRUE in parts else next(iter(parts)) if len(parts) == 1 else Some(tuple(parts))


def negated(formula: Formula) -> Formula:
    """The plain, two-valued opposite."""
    match formula:
        case Below():
            return formula.opposite
        case Defined():
            return Defined(formula.variable, not formula.truth)
        case _:
            return (Some if isinstance(formula, Every) else Every)(tuple(map(negated, formula.parts)))


def variables(formula: Formula) -> set[int]:
    """Every variable that a formula mentions."""
    match formula:
        case Below():
            return {variable for variable, _ in formula.terms}
        case Defined():
            return {formula.variable}
        case _:
            return set().union(*map(variables, formula.parts))


@dataclass
class _Facts:
    """What one case assumes."""

    limits: dict[Terms, Limit]
    defined: dict[int, bool]


class Solver:
    """The work on one question. Any method may raise `TooHardError`."""

    def __init__(self) -> None:
        self.whole: set[int] = set()
        """The variables that take only whole values."""
        self._work = 0

    def spend(self, steps: int) -> None:
        self._work += steps
        if self._work > MAX_WORK:
            raise TooHardError

    def charge(self, numbers: Iterable[Fraction | int]) -> None:
        """Pay for arithmetic on these numbers, whose cost grows with the square of their length."""
        for number in numbers:
            bits = number.numerator.bit_length() + number.denominator.bit_length()
            self.spend(MAX_WORK + 1 if bits > MAX_BITS else 5 + (bits // 400) ** 2)

    def below(self, coefficients: Mapping[int, Fraction | int], limit: Limit) -> Formula:
        """An inequality in its one normal form, whatever its scale."""
        self.charge([*coefficients.values(), limit.bound])
        used = sorted((variable, coefficient) for variable, coefficient in coefficients.items() if coefficient)
        if not used:
            return TRUE if limit >= Limit(Fraction(0), True) else FALSE
        scale = 1
        for _, coefficient in used:
            scale = math.lcm(scale, coefficient.denominator)
            self.charge([scale])
        common = math.gcd(*(coefficient.numerator for _, coefficient in used))
        terms = tuple((variable, int(coefficient * scale) // common) for variable, coefficient in used)
        return self._rounded(Below(terms, Limit(limit.bound * scale / common, limit.inclusive)))

    def refutes(self, formulas: Sequence[Formula]) -> bool:
        """Whether it is proved that the formulas cannot all hold. Choices are split in the order given."""
        stack = [(_Facts({}, {}), list(formulas))]
        while stack:
            facts, pending = stack.pop()
            self.spend(5 + (len(facts.limits) + len(facts.defined) + len(pending)) // 8)
            facts = _Facts(dict(facts.limits), dict(facts.defined))
            choices = self._settle(facts, pending)
            if choices is None or self._contradictory(facts.limits):
                continue
            if not choices:
                return False
            stack += [(facts, [case, *choices[1:]]) for case in reversed(choices[0].parts)]
            self.spend(len(choices[0].parts) * len(choices) // 8)
        return True

    def _rounded(self, atom: Below) -> Below:
        """For a whole `n`, `n < 2.5` and `n < 3` both become `n <= 2`."""
        if not all(variable in self.whole for variable, _ in atom.terms):
            return atom
        bound, inclusive = atom.limit
        return Below(atom.terms, Limit(Fraction(math.floor(bound) if inclusive else math.ceil(bound) - 1), True))

    def _settle(self, facts: _Facts, pending: Sequence[Formula]) -> list[Some] | None:
        """Add to the facts all that needs no choice. Gives the choices left, or `None` on a contradiction."""
        while True:
            choices: list[Some] = []
            settled = True
            todo = list(reversed(pending))
            while todo:
                match formula := self._simplified(todo.pop(), facts):
                    case Every():
                        todo += reversed(formula.parts)
                    case Some(()):
                        return None
                    case Some():
                        choices.append(formula)
                    case Defined():
                        facts.defined[formula.variable] = formula.truth
                        settled = not choices
                    case Below():
                        facts.limits[formula.terms] = self._rounded(formula).limit
                        settled = not choices
            if settled:
                return choices
            pending = choices

    def _simplified(self, formula: Formula, facts: _Facts) -> Formula:
        """A formula without the parts that one fact alone decides."""
        self.spend(2)
        match formula:
            case Defined():
                known = facts.defined.get(formula.variable)
                return formula if known is None else TRUE if known == formula.truth else FALSE
            case Below():
                for atom, answer in ((formula, TRUE), (formula.opposite, FALSE)):
                    if (limit := facts.limits.get(atom.terms)) is not None and limit <= atom.limit:
                        return answer
                return formula
        neutral, decisive = (TRUE, FALSE) if isinstance(formula, Every) else (FALSE, TRUE)
        parts = []
        for part in formula.parts:
            if (part := self._simplified(part, facts)) == decisive:
                return decisive
            if part != neutral:
                parts.append(part)
        return parts[0] if len(parts) == 1 else type(formula)(tuple(parts))

    def _contradictory(self, known: Mapping[Terms, Limit]) -> bool:
        """Fourier-Motzkin: replace a variable by the sums of its upper and lower bounds, until none is left."""
        if all(len(terms) == 1 for terms in known):
            return False  # bounds on single variables were compared as they came in
        limits = dict(known)
        while limits:
            sides: dict[int, tuple[list[Terms], list[Terms]]] = {}
            for terms in limits:
                for variable, coefficient in terms:
                    sides.setdefault(variable, ([], []))[coefficient > 0].append(terms)
            self.spend(sum(map(len, limits)) // 2 + len(sides) // 2)
            if free := [terms for lower, upper in sides.values() if not (lower and upper) for terms in lower + upper]:
                for terms in free:  # a variable bounded on one side only can always make room
                    limits.pop(terms, None)
                continue
            variable = min(sides, key=lambda variable: len(sides[variable][0]) * len(sides[variable][1]))
            lower, upper = ([Below(terms, limits.pop(terms)) for terms in side] for side in sides[variable])
            for implied in self._eliminated(variable, lower, upper):
                if isinstance(implied, Below):
                    limits[implied.terms] = min(implied.limit, limits.get(implied.terms, implied.limit))
                elif implied == FALSE:
                    return True
        return False

    def _eliminated(self, variable: int, lower: list[Below], upper: list[Below]) -> Iterator[Formula]:
        for first in lower:
            for second in upper:
                a, b = dict(first.terms), dict(second.terms)
                m, n = b[variable], -a[variable]
                yield self.below(
                    {other: m * a.get(other, 0) + n * b.get(other, 0) for other in a | b},
                    Limit(
                        m * first.limit.bound + n * second.limit.bound,
                        first.limit.inclusive and second.limit.inclusive,
                    ),
                )
