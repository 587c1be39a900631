"""Judge a rule in Kleene's three-valued logic, where `None` is unknown.

A value that is absent, `None`, NaN or infinite is unknown, and so is a division by zero and any arithmetic or
comparison on an unknown. Arithmetic is exact, on each float's shortest decimal form: the number that a reader sees.
"""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from numbers import Integral

from prespec.syntax.nodes import And, Boolean, Not, Number, Or, Quantity, Reference, Rule, Signed, Truth

Values = Mapping[Reference, float | bool | None]
_Span = tuple[Fraction, Fraction]
"""The least and greatest that a quantity may be. They are equal unless something is allowed to move."""

_SIGNS = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}, "==": {0}, "!=": {-1, 1}}
"""The signs of `left - right` that satisfy each comparison."""


def judge(rule: Rule, values: Values) -> bool | None:
    """Whether the rule holds. True and false are the numbers 1 and 0; any other number used as a truth is unknown."""
    return _truth(rule.root, values, {})


def could_flip(rule: Rule, values: Values, errors: Mapping[Reference, float]) -> bool:
    """Whether a known truth could change, were each quantity to move by up to its error either way.

    This is interval arithmetic, which misses no flip. It moves each mention of a reference on its own, so it can
    raise a false alarm where one is mentioned twice. An error that is not finite allows any move.
    """
    return judge(rule, values) is not None and _truth(rule.root, values, errors) is None


def all_of(truths: Iterable[bool | None]) -> bool | None:
    """False if any is false, else unknown if any is unknown, else true."""
    seen = set(truths)
    return False if False in seen else None if None in seen else True


def exact(value: float | None) -> Fraction | None:
    """A value as it is printed, so that 0.7 is seven tenths; `None` if it is undefined."""
    if isinstance(value, Integral):
        return Fraction(int(value))
    if value is None or not math.isfinite(value):
        return None
    return Fraction(repr(float(value)))  # numpy's own repr is `np.float64(0.7)`


def _negated(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


def _truth(node: Truth, values: Values, errors: Mapping[Reference, float]) -> bool | None:
    match node:
        case Boolean():
            return node.value
        case Reference():
            value = exact(values.get(node))
            return value == 1 if value in (0, 1) else None
        case Not():
            return _negated(_truth(node.operand, values, errors))
        case And():
            return all_of([_truth(operand, values, errors) for operand in node.operands])
        case Or():
            return _negated(all_of([_negated(_truth(operand, values, errors)) for operand in node.operands]))
        case _:
            spans = [_span(operand, values, errors) for operand in node.operands]
            return all_of(map(_compared, spans, node.operators, spans[1:]))


def _compared(left: _Span | None, symbol: str, right: _Span | None) -> bool | None:
    if (difference := _combined(left, "-", right)) is None:
        return None
    least, greatest = ((end > 0) - (end < 0) for end in difference)
    answers = {sign in _SIGNS[symbol] for sign in range(least, greatest + 1)}
    return answers.pop() if len(answers) == 1 else None


def _span(node: Quantity, values: Values, errors: Mapping[Reference, float]) -> _Span | None:
    match node:
        case Number():
            return node.value, node.value
        case Reference():
            value, error = exact(values.get(node)), exact(errors.get(node) or 0)
            return None if value is None or error is None else (value - abs(error), value + abs(error))
        case Signed():
            if (span := _span(node.operand, values, errors)) is None:
                return None
            low, high = span
            return (-high, -low) if node.operator == "-" else (max(low, -high, Fraction(0)), max(-low, high))
        case _:
            span = _span(node.operands[0], values, errors)
            for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
                span = _combined(span, symbol, _span(operand, values, errors))
            return span


def _combined(left: _Span | None, symbol: str, right: _Span | None) -> _Span | None:
    if left is None or right is None or (symbol == "/" and right[0] <= 0 <= right[1]):
        return None
    if symbol == "+":
        return left[0] + right[0], left[1] + right[1]
    if symbol == "-":
        return left[0] - right[1], left[1] - right[0]
    ends = [a * b if symbol == "*" else a / b for a in set(left) for b in set(right)]
    return min(ends), max(ends)
