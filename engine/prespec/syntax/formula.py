"""Parse model formulas such as `yield ~ block + variety * dose`. Nothing in one is ever executed.

The notation is that of Wilkinson and Rogers (1973) as R reads it, cut down to what names columns:

    formula = name "~" sum
    sum     = ("1" | product) {"+" ("1" | product)}      `1` only outside parentheses
    product = joint {("*" | "/") joint}
    joint   = atom {":" atom}
    atom    = name | "factor" "(" name ")" | "(" sum ")"

Every model has an intercept. Any text gives either a `Formula` or a `ParseError`.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Annotated, Literal, NamedTuple

from prespec.errors import ParseError
from prespec.syntax.model import parsed_from

MAX_LENGTH = 10_000
"""Characters in a formula, as written and as `str` gives it."""
MAX_DEPTH = 30
"""Parentheses inside one another."""
MAX_TERMS = 500
"""Terms after expansion, and pairs of terms that one operator may combine."""

_QUOTES = "`\"'"
_EXAMPLE = "write the response, `~`, then the terms: `yield ~ block + variety`"
_QUOTING = "put a name with spaces or symbols in backticks"
_INTERCEPT = "every model has an intercept, which cannot be removed"
_ADVICE = {
    "-": f"list only the terms you want; {_INTERCEPT}. If the hyphen is part of a name, put the name in backticks",
    "^": "write the interactions out, as in `a + b + a:b`; for a power of a column, give it a column of its own",
    "|": "random effects such as `(1 | block)` are not fitted here; for fixed blocks, write `block`",
    "%": "for `b %in% a`, write `a:b`, or `a / b` to fit `a` as well",
    ".": "name each column that the model uses",
    ",": "join terms with `+`; `factor()` takes one column",
    "=": _EXAMPLE,
}


@dataclass(frozen=True)
class Variable:
    """A column in a formula. `factor` says that it was wrapped in `factor()`."""

    name: str
    factor: bool = False
    offset: int = field(default=0, compare=False)
    """Where its name first stands in the text."""

    @property
    def label(self) -> str:
        return f"factor({self.name})" if self.factor else self.name

    def __str__(self) -> str:
        return f"factor({_quoted(self.name)})" if self.factor else _quoted(self.name)


@dataclass(frozen=True)
class Term:
    """A main effect or an interaction. Its variables stand in order of first appearance in the formula."""

    variables: tuple[Variable, ...]

    @property
    def label(self) -> str:
        """The term as R prints it, without quotes. No two terms of a formula share a label."""
        return ":".join(variable.label for variable in self.variables)

    def __str__(self) -> str:
        return ":".join(map(str, self.variables))


@dataclass(frozen=True)
class Formula:
    """A response and distinct terms in fitting order: by degree, and as written within a degree."""

    response: Variable
    terms: tuple[Term, ...]
    unexpanded: str = field(default="", compare=False, repr=False)
    """The right-hand side as written, with uniform spaces and quotes."""

    @property
    def predictors(self) -> tuple[Variable, ...]:
        """The variables of the terms, each once, in the order in which they are fitted."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term.variables))

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The response, then the predictors."""
        return (self.response, *self.predictors)

    def __str__(self) -> str:
        """The expanded terms, as a text that parses to an equal formula.

        Where expanding would relabel a term (`b:a + a` would come back as `a + a:b`), they stay as written.
        """
        position = {variable: i for i, variable in enumerate(self.predictors)}
        orders = ([position[variable] for variable in term.variables] for term in self.terms)
        if self.unexpanded and any(order != sorted(order) for order in orders):
            return f"{self.response} ~ {self.unexpanded}"
        return f"{self.response} ~ {' + '.join(map(str, self.terms)) or 1}"


def parse_formula(text: str) -> Formula:
    """Read a formula. `a * b` is `a + b + a:b`, and `a / b` is `a + a:b`. Names are trimmed and put in NFC."""
    if len(text) > MAX_LENGTH:
        raise ParseError(f"this formula is longer than {MAX_LENGTH:,} characters", "fit a smaller model")
    formula = _Parser(text).formula()
    if len(str(formula)) > MAX_LENGTH:
        raise ParseError(f"this formula expands to more than {MAX_LENGTH:,} characters", "fit a smaller model")
    return formula


FormulaText = Annotated[Formula, parsed_from(parse_formula, "formula")]


class _Token(NamedTuple):
    kind: Literal["name", "number", "symbol", "end"]
    text: str
    offset: int


def _in_name(character: str) -> bool:
    return character == "." or f"a{character}".isidentifier()


def _is_bare(word: str) -> bool:
    return word.lstrip(".").replace(".", "_").isidentifier()


def _quoted(name: str) -> str:
    if _is_bare(name):
        return name
    quote = next((quote for quote in _QUOTES if quote not in name), "`")
    return f"{quote}{name}{quote}"


def _tokens(text: str) -> Iterator[_Token]:
    start = 0
    while start < len(text):
        first, end = text[start], start + 1
        if first in _QUOTES:
            end = text.find(first, end) + 1
            if not end:
                raise ParseError("this quote is never closed", f"end the name with another {first}", offset=start)
            # Composing can turn a Greek accent into a backtick, which the canonical text must still be able to quote.
            name = unicodedata.normalize("NFC", text[start + 1 : end - 1].strip())
            if not name or all(quote in name for quote in _QUOTES):
                raise ParseError("this cannot be a column's name", "write the name between the quotes", offset=start)
            yield _Token("name", name, start)
        elif _in_name(first):
            while end < len(text) and _in_name(text[end]):
                end += 1
            word = unicodedata.normalize("NFC", text[start:end])
            yield _Token("name" if _is_bare(word) else "symbol" if word == "." else "number", word, start)
        elif not first.isspace():
            yield _Token("symbol", first, start)
        start = end
    yield _Token("end", "", len(text))


class _Parser:
    """Recursive descent. A term is a set of variables, held as one bit for each in order of first appearance."""

    def __init__(self, text: str) -> None:
        self.tokens = list(_tokens(text))
        self.at = 0
        self.variables: dict[str, Variable] = {}
        self.bits: dict[str, int] = {}

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def sees(self, symbols: str) -> bool:
        return self.next.kind == "symbol" and self.next.text in symbols

    def take(self) -> _Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def formula(self) -> Formula:
        if not any(token[:2] == ("symbol", "~") for token in self.tokens):
            raise ParseError("this formula has no `~`", _EXAMPLE)
        if self.sees("~"):
            raise ParseError("this formula has no response", _EXAMPLE, offset=self.next.offset)
        first = self.take()
        if first.kind != "name" or not self.sees("~"):
            advice = f"to analyse a function of it, declare a `transform` on the column; {_QUOTING}"
            raise ParseError("the response must be the name of one column", advice, offset=first.offset)
        self.take()
        response, sets = Variable(first.text, offset=first.offset), self.sum(depth=0)
        if self.next.kind != "end":
            raise self.unexpected("`+`, `:`, `*` or `/`")
        if again := self.variables.get(response.name):
            message = f"`{again.name}` is the response, so it cannot also be a predictor"
            raise ParseError(message, "remove it from the right of `~`", offset=again.offset)
        terms = tuple(
            Term(tuple(variable for name, variable in self.variables.items() if self.bits[name] & members))
            for members in sorted(sets, key=int.bit_count)
        )
        _check_labels(terms)
        return Formula(response, terms, "".join(map(_spelling, self.tokens[2:])))

    def sum(self, depth: int) -> list[int]:
        terms: list[int] = []
        while True:
            start = self.next
            if start[:2] == ("number", "1") and self.tokens[self.at + 1][:2] == ("symbol", "|"):
                self.take()
                raise self.unexpected("a column")
            if start[:2] == ("number", "1") and not depth:
                self.take()
                if self.sees(":*/"):
                    raise ParseError("`1` cannot be part of an interaction", "leave it out", offset=start.offset)
            else:
                terms = _distinct([*terms, *self.product(depth)], start)
            if not self.sees("+"):
                return terms
            self.take()

    def product(self, depth: int) -> list[int]:
        left = self.joint(depth)
        while self.sees("*/"):
            operator, right = self.take(), self.joint(depth)
            if operator.text == "*":
                left = _distinct([*left, *right, *_pairs(left, right, operator)], operator)
            else:
                left = _distinct([*left, *_pairs([reduce(or_, left)], right, operator)], operator)
        return left

    def joint(self, depth: int) -> list[int]:
        left = self.atom(depth)
        while self.sees(":"):
            operator = self.take()
            left = _pairs(left, self.atom(depth), operator)
        return left

    def atom(self, depth: int) -> list[int]:
        if self.sees("("):
            opening = self.take()
            if depth >= MAX_DEPTH:
                message = f"parentheses are nested more than {MAX_DEPTH} deep"
                raise ParseError(message, "write the terms out", offset=opening.offset)
            terms = self.sum(depth + 1)
            self.close(opening, "`+`, `:`, `*`, `/` or `)`")
            return terms
        name = self.name()
        if not self.sees("("):
            return [self.bit(name, factor=False)]
        if name.text != "factor":
            advice = "only `factor()` is allowed; declare a `transform` on the column, and name the column here"
            if name.text in ("C", "as.factor", "ordered"):
                advice = "to fit a column of numbers as labels, write `factor(name)`"
            raise ParseError(f"a formula cannot call `{name.text}()`", advice, offset=name.offset)
        opening, name = self.take(), self.name()
        self.close(opening, "`)`", "`factor()` takes the name of one column")
        return [self.bit(name, factor=True)]

    def name(self) -> _Token:
        if self.next.kind != "name":
            raise self.unexpected("a column", "every operator needs a column on each side")
        return self.take()

    def close(self, opening: _Token, expected: str, advice: str | None = None) -> None:
        if self.next.kind == "end":
            raise ParseError("this `(` is never closed", "add a `)`", offset=opening.offset)
        if not self.sees(")"):
            raise self.unexpected(expected, advice)
        self.take()

    def bit(self, name: _Token, factor: bool) -> int:
        if self.variables.setdefault(name.text, Variable(name.text, factor, name.offset)).factor != factor:
            message = f"`{name.text}` is used both with and without `factor()`"
            raise ParseError(message, "write it the same way throughout", offset=name.offset)
        return self.bits.setdefault(name.text, 1 << len(self.bits))

    def unexpected(self, expected: str, advice: str | None = None) -> ParseError:
        kind, text, offset = self.next
        if kind == "end":
            return ParseError(f"the formula ends where {expected} should follow", _EXAMPLE, offset=offset)
        if kind == "number":
            advice = _INTERCEPT if text == "0" else "put a name that does not start with a letter in backticks"
            return ParseError(f"`{text}` cannot be used as a term", advice, offset=offset)
        if kind == "symbol" and text not in "+:*/()~":
            shown = f"`{text}`" if text.isprintable() else f"the character U+{ord(text):04X}"
            return ParseError(f"{shown} cannot be used in a formula", _ADVICE.get(text, _QUOTING), offset=offset)
        advice = advice or (f"join terms with `+`, or {_QUOTING}" if kind == "name" else _EXAMPLE)
        return ParseError(f"expected {expected}, not `{text}`", advice, offset=offset)


def _spelling(token: _Token) -> str:
    if token.kind == "name":
        return _quoted(token.text)
    return f" {token.text} " if token.text in ("+", "*", "/") else token.text


def _check_count(terms: int, at: _Token) -> None:
    if terms > MAX_TERMS:
        advice = "keep only the interactions that you mean to test"
        raise ParseError(f"this formula expands to more than {MAX_TERMS} terms", advice, offset=at.offset)


def _distinct(terms: Iterable[int], at: _Token) -> list[int]:
    distinct = list(dict.fromkeys(terms))
    _check_count(len(distinct), at)
    return distinct


def _pairs(left: list[int], right: list[int], at: _Token) -> list[int]:
    _check_count(len(left) * len(right), at)
    return _distinct((one | other for one in left for other in right), at)


def _check_labels(terms: Iterable[Term]) -> None:
    """Statistics are named by label, and a column called `a:b` would share one with the interaction."""
    seen = set()
    for term in terms:
        if term.label in seen:
            message = f"two different terms would both be called `{term.label}`"
            raise ParseError(message, "give the quoted column another name", offset=term.variables[0].offset)
        seen.add(term.label)
