"""Parse model formulas such as `yield ~ block + variety * dose`. Nothing in one is ever executed.

The notation is that of Wilkinson and Rogers (1973) as R reads it, cut down to what names columns:

    formula = name "~" sum
    sum     = ("1" | product) {"+" ("1" | product)}      `1` only outside parentheses
    product = joint {("*" | "/") joint}
    joint   = atom {":" atom}
    atom    = name | "factor" "(" name ")" | "(" sum ")"

A mixed model's outermost sum may also hold random terms, written as in lme4 (Bates et al., 2015):

    random  = "(" ("0" | "1" | product) {"+" ("0" | "1" | product)} ("|" | "||") product ")"

Every model has an intercept. Any text gives either a `Formula` or a `ParseError`.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import or_
from typing import Annotated, Literal, NamedTuple, TypeVar

from prespec.errors import ParseError
from prespec.syntax.model import parsed_from
from prespec.syntax.terms import QUOTES, Formula, MixedFormula, RandomTerm, Term, Variable, is_bare, quoted

MAX_LENGTH = 10_000
"""Characters in a formula, as written and as `str` gives it."""
MAX_DEPTH = 30
"""Parentheses inside one another."""
MAX_TERMS = 500
"""Terms after expansion, and pairs of terms that one operator may combine."""

_Parsed = TypeVar("_Parsed")

_EXAMPLE = "write the response, `~`, then the terms: `yield ~ block + variety`"
_QUOTING = "put a name with spaces or symbols in backticks"
_INTERCEPT = "every model has an intercept, which cannot be removed"
_RANDOM = "a random term stands in its own parentheses, joined to the rest by `+`: `y ~ dose + (1 + dose | block)`"
_ADVICE = {
    "-": f"list only the terms you want; {_INTERCEPT}. If the hyphen is part of a name, put the name in backticks",
    "^": "write the interactions out, as in `a + b + a:b`; for a power of a column, give it a column of its own",
    "|": "random effects such as `(1 | block)` need `kind: mixed`; for fixed blocks, write `block`",
    "%": "for `b %in% a`, write `a:b`, or `a / b` to fit `a` as well",
    ".": "name each column that the model uses",
    ",": "join terms with `+`; `factor()` takes one column",
    "=": _EXAMPLE,
}


def parse_formula(text: str) -> Formula:
    """Read a formula. `a * b` is `a + b + a:b`, and `a / b` is `a + a:b`. Names are trimmed and put in NFC."""
    return _bounded(text, lambda: _Parser(text).formula())


def parse_mixed_formula(text: str) -> MixedFormula:
    """Read a formula with random terms. `(x | g)` is `(1 + x | g)`; `(x || g)` is `(1 | g) + (0 + x | g)`."""
    return _bounded(text, lambda: _MixedParser(text).mixed())


def _bounded(text: str, parse: Callable[[], _Parsed]) -> _Parsed:
    if len(text) > MAX_LENGTH:
        raise ParseError(f"this formula is longer than {MAX_LENGTH:,} characters", "fit a smaller model")
    formula = parse()
    if len(str(formula)) > MAX_LENGTH:
        raise ParseError(f"this formula expands to more than {MAX_LENGTH:,} characters", "fit a smaller model")
    return formula


FormulaText = Annotated[Formula, parsed_from(parse_formula, "formula")]
MixedFormulaText = Annotated[MixedFormula, parsed_from(parse_mixed_formula, "formula")]


class _Token(NamedTuple):
    kind: Literal["name", "number", "symbol", "end"]
    text: str
    offset: int


def _in_name(character: str) -> bool:
    return character == "." or f"a{character}".isidentifier()


def _tokens(text: str) -> Iterator[_Token]:
    start = 0
    while start < len(text):
        first, end = text[start], start + 1
        if first in QUOTES:
            end = text.find(first, end) + 1
            if not end:
                raise ParseError("this quote is never closed", f"end the name with another {first}", offset=start)
            # Composing can turn a Greek accent into a backtick, which the canonical text must still be able to quote.
            name = unicodedata.normalize("NFC", text[start + 1 : end - 1].strip())
            if not name or all(quote in name for quote in QUOTES):
                raise ParseError("this cannot be a column's name", "write the name between the quotes", offset=start)
            yield _Token("name", name, start)
        elif _in_name(first):
            while end < len(text) and _in_name(text[end]):
                end += 1
            word = unicodedata.normalize("NFC", text[start:end])
            yield _Token("name" if is_bare(word) else "symbol" if word == "." else "number", word, start)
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
        terms = self.terms(sets, response)
        return Formula(response, terms, "".join(map(_spelling, self.tokens[2:])))

    def terms(self, sets: list[int], response: Variable) -> tuple[Term, ...]:
        if again := self.variables.get(response.name):
            message = f"`{again.name}` is the response, so it cannot also be a predictor"
            raise ParseError(message, "remove it from the right of `~`", offset=again.offset)
        terms = tuple(
            Term(tuple(variable for name, variable in self.variables.items() if self.bits[name] & members))
            for members in sorted(sets, key=int.bit_count)
        )
        _check_labels(terms)
        return terms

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
            raise _two_ways(name.text, name.offset)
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


class _MixedParser(_Parser):
    """Takes the random terms out of the tokens, reads what is left as any formula, then reads each of them."""

    def mixed(self) -> MixedFormula:
        parts = self.random_parts()
        fixed = self.formula()
        if not parts:
            advice = "add one, such as `(1 | block)`, or use `kind: regression`"
            raise ParseError("a mixed model needs a random term", advice)
        random: list[RandomTerm] = []
        for part in parts:
            self.tokens, self.at = part, 0
            random += self.random(fixed.response)
            _check_count(len(random), part[0])
        _check_random(fixed, random)
        return MixedFormula(fixed, tuple(random))

    def random_parts(self) -> list[list[_Token]]:
        symbols = [token.text if token.kind == "symbol" else token.kind for token in self.tokens]
        spans, start, depth = [], 0, 0
        for at, symbol in enumerate(symbols):
            start = at if symbol == "(" and not depth else start
            depth += (symbol == "(") - (symbol == ")")
            if symbol == "|" and depth != 1:
                raise ParseError("`|` cannot be used here", _RANDOM, offset=self.tokens[at].offset)
            if ((symbol == ")" and not depth) or (symbol == "end" and depth > 0)) and "|" in symbols[start:at]:
                if symbol == "end":
                    raise ParseError("this `(` is never closed", "add a `)`", offset=self.tokens[start].offset)
                if symbols[start - 1] not in ("~", "+") or symbols[at + 1] not in ("+", "end"):
                    raise ParseError("a random term can only be added", _RANDOM, offset=self.tokens[start].offset)
                spans.append((start, at + 1))
                start = at + 1
        parts = [[*self.tokens[start:end], self.tokens[-1]] for start, end in spans]
        for start, end in reversed(spans):
            if symbols[start - 1] == "+":
                del self.tokens[start - 1 : end]
            else:
                self.tokens[start:end] = [_Token("number", "1", self.tokens[start].offset)]
        return parts

    def random(self, response: Variable) -> list[RandomTerm]:
        opening = self.take()
        intercept, slopes = self.effects(response)
        if not self.sees("|"):
            raise self.unexpected("`+` or `|`", _RANDOM)
        self.take()
        if apart := self.sees("|"):
            self.take()
        self.variables, self.bits = {}, {}
        groups = self.terms(self.product(depth=1), response)
        self.close(opening, "`:`, `/` or `)`", "give each grouping a term of its own: `(1 | a) + (1 | b)`")
        if not (intercept or slopes):
            raise ParseError("this random term has no effects", "for an intercept, write `1`", offset=opening.offset)
        sets = [(True, ())] * intercept + [(False, (slope,)) for slope in slopes] if apart else [(intercept, slopes)]
        _check_count(len(sets) * len(groups), opening)
        return [RandomTerm(*effects, group) for group in groups for effects in sets]

    def effects(self, response: Variable) -> tuple[bool, tuple[Term, ...]]:
        self.variables, self.bits = {}, {}
        sets: list[int] = []
        constants = set()
        while True:
            if (start := self.next).kind == "number" and start.text in ("0", "1"):
                constants.add(self.take().text)
            elif not self.sees("-"):
                sets = _distinct([*sets, *self.product(depth=1)], start)
            if self.sees("-") or len(constants) > 1:
                advice = "write `(1 + x | g)` for an intercept and a slope, or `(0 + x | g)` for the slope alone"
                raise ParseError("an intercept cannot be taken away like this", advice, offset=self.next.offset)
            if not self.sees("+"):
                break
            self.take()
        # By name, so that the expanded text reads back as the same terms.
        slopes = (Term(tuple(sorted(term.variables, key=lambda of: of.name))) for term in self.terms(sets, response))
        return "0" not in constants, tuple(slopes)


def _check_random(fixed: Formula, random: list[RandomTerm]) -> None:
    seen, wrapped = set(), {variable.name: variable.factor for variable in fixed.predictors}
    for term in random:
        first, group = term.group.variables[0], frozenset(variable.name for variable in term.group.variables)
        for effect in ["the intercept"] * term.intercept + [f"`{slope.label}`" for slope in term.slopes]:
            if (effect, group) in seen:
                advice = "`(x | g)` already holds an intercept; for a slope alone, write `(0 + x | g)`"
                raise ParseError(f"{effect} is given twice for `{term.group.label}`", advice, offset=first.offset)
            seen.add((effect, group))
        for variable in (variable for slope in term.slopes for variable in slope.variables):
            if variable.name in group:
                message = f"`{variable.name}` cannot have a slope within its own levels"
                raise ParseError(message, "remove it from the left of `|`", offset=variable.offset)
            if wrapped.setdefault(variable.name, variable.factor) != variable.factor:
                raise _two_ways(variable.name, variable.offset)


def _two_ways(name: str, offset: int) -> ParseError:
    message = f"`{name}` is used both with and without `factor()`"
    return ParseError(message, "write it the same way throughout", offset=offset)


def _spelling(token: _Token) -> str:
    if token.kind == "name":
        return quoted(token.text)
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
