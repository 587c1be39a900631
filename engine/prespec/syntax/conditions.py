"""Parse a condition on a table's rows, such as `age >= 50 and site in ["A", "B"]`. Nothing is executed.

Numbers, operators and their binding are those of rules. Whether a column exists, and suits its test, is for the caller.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from prespec.errors import ParseError
from prespec.syntax.model import parsed_from, tidy
from prespec.syntax.rules import MAX_DEPTH, MAX_LENGTH
from prespec.syntax.tokens import number_or_operator

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

_KEYWORDS = ("and", "or", "not", "in", "is", "missing", "true", "false")
_WORD = re.compile(r"[^\W\d][\w.\u0300-\u036f]*")
_PIECE = re.compile(
    rf"""\s*(?:(?P<word>{_WORD.pattern})|(?P<date>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}\b)|(?P<mark>[][,])"""
    r"""|(?P<quoted>`(?:[^`]|``)*+`|"(?:[^"]|"")*+"|'(?:[^']|'')*+')|(?P<other>\S))"""
)
_EXAMPLE = 'a condition looks like `age >= 50 and site in ["A", "B"]`'


@dataclass(frozen=True)
class Term:
    kind: Literal["column", "number", "text", "boolean"]
    text: str
    offset: int = field(default=0, compare=False)

    def __str__(self) -> str:
        bare = _WORD.fullmatch(self.text) and self.text.lower() not in _KEYWORDS
        quote = '"' if self.kind == "text" else "`" if self.kind == "column" and not bare else ""
        return quote + self.text.replace(quote, quote * 2) + quote


@dataclass(frozen=True)
class Check:
    """`operator` is a comparison, `in`, `is missing`, or empty for a boolean column that stands alone."""

    column: Term
    operator: str
    against: tuple[Term, ...] = ()

    def __str__(self) -> str:
        against = ", ".join(map(str, self.against))
        return f"{self.column} {self.operator} {f'[{against}]' if self.operator == 'in' else against}".strip()


@dataclass(frozen=True)
class Combined:
    word: str
    """`and`, `or`, or `not`, which has one part."""
    parts: tuple["Check | Combined", ...]

    def __str__(self) -> str:
        parts = [
            f"({part})" if self.word == "not" or (isinstance(part, Combined) and part.word != "not") else str(part)
            for part in self.parts
        ]
        return f"not {parts[0]}" if self.word == "not" else f" {self.word} ".join(parts)


Condition = Check | Combined


def checks(condition: Condition) -> Iterator[Check]:
    if isinstance(condition, Check):
        yield condition
    else:
        for part in condition.parts:
            yield from checks(part)


def columns_in(condition: Condition) -> list[Term]:
    return [term for check in checks(condition) for term in (check.column, *check.against) if term.kind == "column"]


def parse_condition(text: str) -> Condition:
    """The condition that `text` states. Its canonical text is what a lock stores, so that too must parse."""
    return _Parser(str(condition := _Parser(text).whole())).whole() and condition


class _Token(NamedTuple):
    kind: str
    start: int
    term: Term | None = None


def _tokens(text: str) -> Iterator[_Token]:
    at = 0
    while found := _PIECE.match(text, at):
        group = found.lastgroup or ""
        piece, (start, at) = found[group], found.span(group)
        if group == "quoted":
            inner = tidy(piece[1:-1].replace(piece[0] * 2, piece[0]))
            yield _Token("term", start, Term("column" if piece[0] == "`" else "text", inner, start))
        elif group == "date":
            yield _Token("term", start, Term("text", piece, start))
        elif piece.lower() in ("true", "false"):
            yield _Token("term", start, Term("boolean", piece.lower(), start))
        elif group == "mark" or piece.lower() in _KEYWORDS:
            yield _Token(piece.lower(), start)
        elif group == "word":
            yield _Token("term", start, Term("column", tidy(piece), start))
        elif piece in "`\"'":
            raise ParseError("this quote is never closed", f"add a {piece}", offset=start)
        elif "\u2018" <= piece <= "\u201e":
            raise ParseError("curly quotes cannot be used here", 'write straight ones, `"`', offset=start)
        else:
            token = number_or_operator(text, start)
            at, number = token.end, text[start : token.end].replace("\N{MINUS SIGN}", "-")
            yield _Token("term", start, Term("number", number, start)) if token.node else _Token(token.kind, start)
    yield _Token("end", len(text.rstrip()))


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ParseError(f"this condition is longer than {MAX_LENGTH:,} characters", "join a table that lists them")
        self.tokens = _tokens(text)
        self.next = next(self.tokens)
        self.depth = 0

    def whole(self) -> Condition:
        condition = self.disjunction()
        self.expect("end", "`and`, `or` or the end")
        return condition

    def disjunction(self) -> Condition:
        return self.run("or", lambda: self.run("and", self.negation))

    def run(self, word: str, operand: Callable[[], Condition]) -> Condition:
        parts = [operand()]
        while self.skip(word):
            parts.append(operand())
        return _combined(word, parts)

    def negation(self) -> Condition:
        if self.next.kind not in ("not", "("):
            return self.check()
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ParseError(f"this is nested more than {MAX_DEPTH} deep", "simplify it", offset=self.next.start)
        if self.take().kind == "not":
            inner: Condition = Combined("not", (self.negation(),))
        else:
            inner = self.disjunction()
            self.expect(")", "a `)`")
        self.depth -= 1
        return inner

    def check(self) -> Condition:
        left = self.term()
        if self.next.kind in MIRRORED:
            return self.comparisons(left)
        if self.skip("is"):
            negated = self.skip("not")
            self.expect("missing", "`missing`")
            check = _check(left, "is missing")
        elif (negated := self.skip("not")) or self.next.kind == "in":
            self.expect("in", "`in`")
            check = _check(left, "in", *self.items())
        else:
            check = _check(left, "")
        return Combined("not", (check,)) if negated else check

    def comparisons(self, left: Term) -> Condition:
        links: list[Condition] = []
        first = self.next.kind
        while self.next.kind in MIRRORED:
            if links and {first[0], self.next.kind[0]} not in ({"<"}, {">"}):
                raise ParseError("a chain of comparisons must run one way", "use `and`", offset=self.next.start)
            sign, right = self.take().kind, self.term()
            links.append(_check(left, sign, right) if left.kind == "column" else _check(right, MIRRORED[sign], left))
            left = right
        return _combined("and", links)

    def items(self) -> list[Term]:
        self.expect("[", "a list in square brackets")
        items = [self.term()]
        while self.skip(","):
            items.append(self.term())
        self.expect("]", "a `,` or `]`")
        return sorted(dict.fromkeys(items), key=str)

    def term(self) -> Term:
        start, sign = self.next.start, "-" * self.skip("-")
        if (term := self.next.term) is None or (sign and term.kind != "number"):
            raise ParseError("a column or a value is needed here", _EXAMPLE, offset=start)
        self.take()
        return Term(term.kind, sign + term.text, start)

    def take(self) -> _Token:
        token, self.next = self.next, next(self.tokens, self.next)
        return token

    def skip(self, kind: str) -> bool:
        return self.next.kind == kind and bool(self.take())

    def expect(self, kind: str, what: str) -> None:
        if not self.skip(kind):
            help = "a condition has no arithmetic" if self.next.kind in "+-*/" else _EXAMPLE
            raise ParseError(f"{what} is needed here", help, offset=self.next.start)


def _check(column: Term, operator: str, *against: Term) -> Check:
    if column.kind != "column":
        raise ParseError("this names no column", "a column's name is bare, or in backticks", offset=column.offset)
    return Check(column, operator, against)


def _combined(word: str, parts: list[Condition]) -> Condition:
    flat = [
        one for part in parts for one in (part.parts if isinstance(part, Combined) and part.word == word else [part])
    ]
    return Combined(word, tuple(flat)) if len(flat) > 1 else flat[0]


ConditionText = Annotated[Condition, parsed_from(parse_condition, "condition")]
