"""Parse a rule into a tree. Nothing is executed, and any text gives either a `Rule` or a `ParseError`.

From the loosest binding to the tightest: `or`; `and`; `not`; comparisons; `+ -`; `* /`; unary minus.
Truths and numbers are kept apart here; whether a reference exists, and which of the two it is, is for the caller.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from prespec.errors import ParseError
from prespec.syntax.model import parsed_from
from prespec.syntax.nodes import (
    And,
    Comparison,
    Node,
    Not,
    Or,
    Product,
    Quantity,
    Reference,
    Rule,
    Signed,
    Sum,
    Truth,
    written,
)
from prespec.syntax.tokens import Token, tokens

__all__ = ["MAX_DEPTH", "MAX_FACTORS", "MAX_LENGTH", "Reference", "Rule", "RuleText", "parse_rule"]

MAX_LENGTH = 10_000
MAX_DEPTH = 30
MAX_FACTORS = 200  # exact numbers grow with every `*` and `/`

_EXAMPLE = "a rule looks like `primary.auc >= 0.70`"


def parse_rule(text: str) -> Rule:
    """The rule that `text` states."""
    if len(text) <= MAX_LENGTH:
        rule = _Parser(text).rule()
        if len(str(rule)) <= MAX_LENGTH:  # the canonical text is what a lock stores, so it too must parse
            return rule
    raise ParseError(f"this rule is longer than {MAX_LENGTH:,} characters, once spaced", "split it into several rules")


class _Part(NamedTuple):
    node: Node
    offset: int


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokens(text)
        self.next = next(self.tokens)
        self.depth = self.factors = 0

    def rule(self) -> Rule:
        if self.next.kind == "end":
            raise ParseError("this rule is empty", _EXAMPLE)
        whole = self.disjunction()
        if self.next.kind == ")":
            raise ParseError("this `)` closes nothing", "remove it, or add a `(` before it", offset=self.next.start)
        if self.next.kind != "end":
            raise self.missing_operator()
        return Rule(_truth(whole))

    def disjunction(self) -> _Part:
        parts, operators = self.run(self.conjunction, "or")
        return _connected(Or, parts) if operators else parts[0]

    def conjunction(self) -> _Part:
        parts, operators = self.run(self.negation, "and")
        return _connected(And, parts) if operators else parts[0]

    def negation(self) -> _Part:
        if self.next.kind != "not":
            return self.comparison()
        start = self.next.start
        return _Part(Not(_truth(self.nested(self.negation))), start)

    def comparison(self) -> _Part:
        parts, operators = self.run(self.sum, "<", "<=", ">", ">=", "==", "!=")
        if not operators:
            return parts[0]
        for operator in operators[1:]:
            if {operator.kind[0], operators[0].kind[0]} not in ({"<"}, {">"}):
                advice = "write `a < x <= b` or `b >= x > a`, or join separate comparisons with `and`"
                raise ParseError("a chain of comparisons must run one way", advice, offset=operator.start)
        kinds = tuple(operator.kind for operator in operators)
        return _Part(Comparison(tuple(map(_quantity, parts)), kinds), parts[0].offset)

    def sum(self) -> _Part:
        return _arithmetic(Sum, *self.run(self.product, "+", "-"))

    def product(self) -> _Part:
        parts, operators = self.run(self.factor, "*", "/")
        self.factors += len(operators)
        if self.factors > MAX_FACTORS:
            message = f"this rule multiplies or divides more than {MAX_FACTORS} times"
            raise ParseError(message, "simplify it", offset=parts[0].offset)
        return _arithmetic(Product, parts, operators)

    def factor(self) -> _Part:
        token = self.next
        if token.kind in ("+", "-"):
            operand = _quantity(self.nested(self.factor))
            return _Part(Signed("-", operand) if token.kind == "-" else operand, token.start)
        if token.kind == "(":
            return self.parenthesised()
        if token.kind == "end":
            raise ParseError("the rule ends too soon", _EXAMPLE, offset=token.start)
        if token.node is None:
            message = f"a number or a statistic is needed before `{self.spelling(token)}`"
            raise ParseError(message, _EXAMPLE, offset=token.start)
        self.take()
        if self.next.kind != "(" or not isinstance(token.node, Reference):
            return _Part(token.node, token.start)
        if self.spelling(token).lower() != "abs":
            message = f"there is no function `{self.spelling(token)}`"
            raise ParseError(message, "the only function is `abs(...)`; to multiply, write `*`", offset=token.start)
        return _Part(Signed("abs", _quantity(self.parenthesised())), token.start)

    def parenthesised(self) -> _Part:
        start = self.next.start
        inner = self.nested(self.disjunction)
        if self.next.kind == "end":
            raise ParseError("this `(` is never closed", "add a `)`", offset=start)
        if self.next.kind != ")":
            raise self.missing_operator()
        self.take()
        return _Part(inner.node, start)

    def run(self, operand: Callable[[], _Part], *kinds: str) -> tuple[list[_Part], list[Token]]:
        """Operands, for as long as one of these operators follows."""
        parts, operators = [operand()], []
        while self.next.kind in kinds:
            operators.append(self.take())
            parts.append(operand())
        return parts, operators

    def nested(self, inner: Callable[[], _Part]) -> _Part:
        """Step past an opening token and parse what it governs. All recursion goes through here."""
        opening = self.take()
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ParseError(f"this rule is nested more than {MAX_DEPTH} deep", "simplify it", offset=opening.start)
        part = inner()
        self.depth -= 1
        return part

    def take(self) -> Token:
        token, self.next = self.next, next(self.tokens)
        return token

    def spelling(self, token: Token) -> str:
        return _short(self.text[token.start : token.end])

    def missing_operator(self) -> ParseError:
        advice = "compare with `<`, `<=`, `>`, `>=`, `==` or `!=`, and join conditions with `and` or `or`"
        return ParseError(f"an operator is needed before `{self.spelling(self.next)}`", advice, offset=self.next.start)


def _connected(kind: type[And] | type[Or], parts: list[_Part]) -> _Part:
    operands: list[Truth] = []
    for node in map(_truth, parts):
        operands += node.operands if isinstance(node, And | Or) and type(node) is kind else [node]
    return _Part(kind(tuple(operands)), parts[0].offset)


def _arithmetic(kind: type[Sum] | type[Product], parts: list[_Part], operators: list[Token]) -> _Part:
    if not operators:
        return parts[0]
    first, *rest = map(_quantity, parts)
    kinds = tuple(operator.kind for operator in operators)
    if isinstance(first, Sum | Product) and type(first) is kind:  # `(a - b) + c` is `a - b + c`
        return _Part(kind((*first.operands, *rest), first.operators + kinds), parts[0].offset)
    return _Part(kind((first, *rest), kinds), parts[0].offset)


def _truth(part: _Part) -> Truth:
    if isinstance(part.node, Truth):
        return part.node
    message = f"`{_short(written(part.node))}` is a number, but a condition is needed here"
    raise ParseError(message, f"compare it with something: {_EXAMPLE}", offset=part.offset)


def _quantity(part: _Part) -> Quantity:
    if isinstance(part.node, Quantity):
        return part.node
    message = f"`{_short(written(part.node))}` is a condition, but a number is needed here"
    advice = "join conditions with `and` or `or`; write a true-or-false statistic alone, or after `not`"
    raise ParseError(message, advice, offset=part.offset)


def _short(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."


RuleText = Annotated[Rule, parsed_from(parse_rule, "rule")]
