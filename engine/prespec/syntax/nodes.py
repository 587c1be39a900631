"""The tree of a rule, and its canonical text.

A run of `and`, `or`, `+` or `*` is one node however long it is, so a tree is only as deep as its text is nested.
"""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

QUOTES = ("`", '"', "'")


@dataclass(frozen=True)
class Reference:
    """One field of one statistic. `statistic` includes the key, as in `f[trt]`; `analysis` may be empty."""

    analysis: str
    statistic: str
    field: str = "value"
    offset: int = dataclasses.field(default=0, compare=False)

    def __str__(self) -> str:
        name, _, rest = self.statistic.partition("[")
        statistic = f"{name}[{_quoted_if_needed(rest[:-1])}]" if rest else name
        return ".".join(filter(None, (self.analysis, statistic, "" if self.field == "value" else self.field)))


@dataclass(frozen=True)
class Number:
    """An unsigned number. `0.70` equals `0.7`, and each prints as it was written."""

    value: Fraction
    spelling: str = dataclasses.field(compare=False)


@dataclass(frozen=True)
class Signed:
    """`-operand` or `abs(operand)`."""

    operator: Literal["-", "abs"]
    operand: "Quantity"


@dataclass(frozen=True)
class Sum:
    """Operands with `+` or `-` between each two, read from the left."""

    operands: tuple["Quantity", ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Product:
    """Operands with `*` or `/` between each two, read from the left."""

    operands: tuple["Quantity", ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Boolean:
    """`true` or `false`."""

    value: bool


@dataclass(frozen=True)
class Comparison:
    """`a < b`, or a chain: `a < x <= b` means `a < x and x <= b`."""

    operands: tuple["Quantity", ...]
    operators: tuple[str, ...]

    def links(self) -> Iterator[tuple["Quantity", str, "Quantity"]]:
        """Each pair of neighbours, with the operator between them."""
        return zip(self.operands[:-1], self.operators, self.operands[1:], strict=True)


@dataclass(frozen=True)
class Not:
    operand: "Truth"


@dataclass(frozen=True)
class And:
    operands: tuple["Truth", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Truth", ...]


Quantity = Reference | Number | Signed | Sum | Product
Truth = Reference | Boolean | Comparison | Not | And | Or
Node = Quantity | Truth


@dataclass(frozen=True)
class Rule:
    """A parsed rule. Two are equal if their trees are, and `str` gives text that parses back equal."""

    root: Truth

    def __str__(self) -> str:
        return written(self.root)

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        """The distinct references in order, each with the offset of its first use."""
        return tuple(dict.fromkeys(reference for reference, _ in _uses(self.root, True)))

    @cached_property
    def flags(self) -> tuple[Reference, ...]:
        """The references used as truths."""
        return tuple(dict.fromkeys(reference for reference, as_truth in _uses(self.root, True) if as_truth))

    @cached_property
    def quantities(self) -> tuple[Reference, ...]:
        """The references used as numbers."""
        return tuple(dict.fromkeys(reference for reference, as_truth in _uses(self.root, True) if not as_truth))


def _uses(node: Node, as_truth: bool) -> Iterator[tuple[Reference, bool]]:
    match node:
        case Reference():
            yield node, as_truth
        case Not() | Signed():
            yield from _uses(node.operand, isinstance(node, Not))
        case And() | Or() | Comparison() | Sum() | Product():
            for operand in node.operands:
                yield from _uses(operand, isinstance(node, And | Or))


_LOOSEST_FIRST = (Or, And, Not, Comparison, Sum, Product)


def written(node: Node) -> str:
    """The canonical text of any part of a rule."""
    match node:
        case Reference():
            return str(node)
        case Number():
            return node.spelling
        case Boolean():
            return "true" if node.value else "false"
        case Signed("abs", operand):
            return f"abs({written(operand)})"
        case Signed():
            return f"-{_within(Product, node.operand)}"
        case Not():
            return f"not {_within(And, node.operand)}"
        case And() | Or():
            return _joined(node, ["and" if isinstance(node, And) else "or"] * (len(node.operands) - 1))
        case _:
            return _joined(node, node.operators)


def _joined(node: And | Or | Comparison | Sum | Product, operators: Iterable[str]) -> str:
    first, *rest = [_within(type(node), operand) for operand in node.operands]
    return first + "".join(f" {operator} {text}" for operator, text in zip(operators, rest, strict=True))


def _within(kind: type, node: Node) -> str:
    """A node's text, in parentheses unless it binds more tightly than `kind`."""
    loose = _LOOSEST_FIRST[: _LOOSEST_FIRST.index(kind) + 1]
    return f"({written(node)})" if isinstance(node, loose) else written(node)


def _quoted_if_needed(key: str) -> str:
    if "]" in key or any(part != part.strip() or part.startswith(QUOTES) for part in key.split(":")):
        return "`" + key.replace("`", "``") + "`"
    return key
