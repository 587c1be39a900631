"""Restate rules as linear constraints, so that `logic.judge` and the constraints agree on every set of values.

Each reference is a variable, and a separate fact says whether it is defined; if not, the variable may be anything.
A product or quotient of unknowns is one more variable, the same wherever it recurs. Nothing ties it to its factors,
which lets the constraints allow too much, and never too little.
"""

from collections.abc import Hashable, Iterable
from fractions import Fraction

from prespec.syntax.constraints import FALSE, TRUE, Defined, Formula, Limit, Solver, every, negated, some
from prespec.syntax.nodes import And, Boolean, Not, Number, Or, Quantity, Reference, Signed, Sum, Truth

MAX_SPLITS = 6  # each `abs` doubles a comparison; any more than these in one stay opaque

Form = dict[int, Fraction]
"""A linear form: the coefficient of each variable, none of them zero."""
ONE = -1
"""The variable whose coefficient is a form's constant."""

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Translator:
    """Numbers the variables of one question."""

    def __init__(self, solver: Solver, references: Iterable[Reference]) -> None:
        self._solver = solver
        self.variables: dict[Hashable, int] = {key: number for number, key in enumerate(dict.fromkeys(references))}
        self._inside_abs: dict[int, Form] = {}

    def judged(self, node: Truth, truth: bool) -> Formula:
        """What holds exactly when the node is judged to be `truth`. If it is unknown, neither formula holds."""
        self._solver.spend(10)
        match node:
            case Boolean():
                return TRUE if node.value == truth else FALSE
            case Reference():
                return self.compared(node, "==", Number(Fraction(truth), ""))
            case Not():
                return self.judged(node.operand, not truth)
            case And() | Or():
                join = every if isinstance(node, And) == truth else some
                return join(self.judged(operand, truth) for operand in node.operands)
            case _:
                return (every if truth else some)(
                    self.compared(left, symbol if truth else _OPPOSITE[symbol], right)
                    for left, symbol, right in node.links()
                )

    def compared(self, left: Quantity, symbol: str, right: Quantity) -> Formula:
        """Both sides are defined, and compare in this way."""
        needs: list[Formula] = []
        difference = self._added(self._form(left, needs), -1, self._form(right, needs))
        return every([*needs, self._against_zero(difference, symbol)])

    def _against_zero(self, form: Form, symbol: str) -> Formula:
        if symbol == "==":
            return every(self._against_zero(form, side) for side in ("<=", ">="))
        if symbol == "!=":
            return some(self._against_zero(form, side) for side in ("<", ">"))
        return self._negative(form if "<" in symbol else self._added({}, -1, form), "=" in symbol, MAX_SPLITS)

    def _negative(self, form: Form, or_zero: bool, splits: int) -> Formula:
        # An outer `abs` is numbered after those within it, so taking the last first lets inner ones cancel.
        variable = max(form.keys() & self._inside_abs.keys(), default=None)
        if variable is None or not splits:
            return self._solver.below(_without(form, ONE), Limit(-form.get(ONE, Fraction(0)), or_zero))
        # abs(x) is the greater of x and -x: it is small if both are, and large if either is.
        return (every if form[variable] > 0 else some)(
            self._negative(
                self._added(_without(form, variable), weight, self._inside_abs[variable]), or_zero, splits - 1
            )
            for weight in (form[variable], -form[variable])
        )

    def _form(self, node: Quantity, needs: list[Formula]) -> Form:
        """A quantity's value, wherever it is defined. What that takes is added to `needs`, even if a term cancels."""
        self._solver.spend(5)
        match node:
            case Number():
                return {ONE: node.value} if node.value else {}
            case Reference():
                needs.append(Defined(self.variables[node]))
                return {self.variables[node]: Fraction(1)}
            case Signed("-", operand):
                return self._added({}, -1, self._form(operand, needs))
            case Signed():
                scale, unit = self._factored(self._form(node.operand, needs))
                if unit is None:
                    return self._added({}, abs(scale), {ONE: Fraction(1)})
                variable = self._variable(("abs", unit))
                self._inside_abs[variable] = dict(unit)
                return {variable: abs(scale)}
            case Sum():
                total: Form = {}
                for symbol, operand in zip(("+", *node.operators), node.operands, strict=True):
                    total = self._added(total, 1 if symbol == "+" else -1, self._form(operand, needs))
                return total
            case _:
                return self._product(zip(("*", *node.operators), node.operands, strict=True), needs)

    def _product(self, factors: Iterable[tuple[str, Quantity]], needs: list[Formula]) -> Form:
        constant = Fraction(1)
        powers: dict[frozenset[tuple[int, Fraction]], int] = {}
        for symbol, operand in factors:
            form = self._form(operand, needs)
            if symbol == "/":
                needs.append(self._against_zero(form, "!="))
            scale, unit = self._factored(form)
            constant *= 1 / scale if symbol == "/" and scale else scale
            self._solver.charge([constant])
            if unit is not None:
                powers[unit] = powers.get(unit, 0) + (1 if symbol == "*" else -1)
        match [(unit, power) for unit, power in powers.items() if power]:
            case []:
                form = {ONE: Fraction(1)}
            case [(unit, 1)]:
                form = dict(unit)
            case opaque:
                form = {self._variable(frozenset(opaque)): Fraction(1)}
        return self._added({}, constant, form)

    def _factored(self, form: Form) -> tuple[Fraction, frozenset[tuple[int, Fraction]] | None]:
        """A form as a constant times a unit form, which all its multiples share. A constant has no unit form."""
        last = max(form, default=ONE)
        scale = form.get(last, Fraction(0))
        return scale, None if last == ONE else frozenset(self._added({}, 1 / scale, form).items())

    def _added(self, form: Form, weight: Fraction | int, other: Form) -> Form:
        """`form + weight * other`."""
        self._solver.spend(len(form) // 50)
        total = dict(form)
        for variable, coefficient in other.items():
            if value := total.pop(variable, 0) + weight * coefficient:
                self._solver.charge([value])
                total[variable] = value
        return total

    def _variable(self, key: Hashable) -> int:
        return self.variables.setdefault(key, len(self.variables))

    def if_defined(self, left: Quantity, symbol: str, right: Quantity) -> Formula:
        """Two plain references or numbers compare in this way, unless one is undefined."""
        return negated(self.compared(left, _OPPOSITE[symbol], right))


def _without(form: Form, variable: int) -> Form:
    return {other: coefficient for other, coefficient in form.items() if other != variable}
