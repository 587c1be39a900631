"""Judge an event in every posterior draw at once. Draws are all defined, so the logic has two values."""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from prespec.syntax import nodes
from prespec.tables.table import Mask, Numbers

_OPERATORS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def happens(rule: nodes.Rule, draws: Mapping[str, Numbers]) -> Mask:
    def value(node: nodes.Node) -> Any:
        match node:
            case nodes.Reference():
                return draws[node.statistic]
            case nodes.Number():
                return float(node.spelling)
            case nodes.Boolean():
                return node.value
            case nodes.Signed():
                return (np.abs if node.operator == "abs" else np.negative)(value(node.operand))
            case nodes.Sum() | nodes.Product():
                steps = zip(node.operators, node.operands[1:], strict=True)
                return reduce(
                    lambda total, step: _OPERATORS[step[0]](total, value(step[1])), steps, value(node.operands[0])
                )
            case nodes.Comparison():
                return reduce(np.logical_and, (_OPERATORS[sign](value(a), value(b)) for a, sign, b in node.links()))
            case nodes.Not():
                return np.logical_not(value(node.operand))
        return reduce(np.logical_and if isinstance(node, nodes.And) else np.logical_or, map(value, node.operands))

    with np.errstate(all="ignore"):
        return np.broadcast_to(value(rule.root), len(next(iter(draws.values()))))
