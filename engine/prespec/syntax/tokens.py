"""Cut a rule's text into numbers, references and operators, with advice on habits from other languages."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from prespec.errors import ParseError
from prespec.syntax.model import tidy
from prespec.syntax.nodes import QUOTES, Boolean, Number, Reference

MAX_DIGITS = 60
MAX_EXPONENT = 400  # past both ends of a float

_SPACE = re.compile(r"\s*")
_NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]([-+\u2212]?[0-9]+))?")
_NAME = re.compile(r"[^\W\d][\w\u0300-\u036f]*")  # an accent may be typed apart from its letter
_QUOTED = re.compile(r"""(`(?:[^`]|``)*+`|"(?:[^"]|"")*+"|'(?:[^']|'')*+')\s*(?=[:\]])""")
_UNQUOTED = re.compile(r"[^:\]]*+(?=[:\]])")
_SYMBOL = re.compile(r"===|!==|[<>=!~]=|=[<>]|<>|&&|\|\||\*\*|.", re.DOTALL)

_OPERATORS = {symbol: symbol for symbol in ("<", "<=", ">", ">=", "==", "!=", "+", "-", "*", "/", "(", ")")}
_OPERATORS |= {"≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-"}
_SHAPE = "write `analysis.statistic`, then any key and field, without spaces: `primary.auc.low`, `fit.f[trt].p`"
_ADVICE = {
    symbol: advice
    for symbols, advice in {
        "= ===": "to test for equality, write `==`",
        "=>": "write `>=`",
        "=<": "write `<=`",
        "<> ~= !==": "write `!=`",
        "& &&": "write `and`",
        "| ||": "write `or`; for an absolute value, write `abs(...)`",
        "! ~": "write `not`",
        "^ **": "there are no powers: write `x * x`, or `5e-8` for a small number",
        "\N{MULTIPLICATION SIGN} ·": "write `*`; a small number is written `5e-8`",
        "\N{EN DASH} \N{EM DASH}": "write the minus sign as `-`",
        "%": "write a percentage as a share: `0.05` for 5%",
        ", ;": "join conditions with `and` or `or`, or give each rule a line of its own",
        "` \" '": "rules compare numbers, and quotes belong only inside a key's square brackets",
        "]": "a key that holds `]` needs quotes, as in `fit.f['dose[mg]']`",
        "[ . $": _SHAPE,
    }.items()
    for symbol in symbols.split()
}


@dataclass(frozen=True)
class Token:
    """`kind` is an operator in its canonical spelling, `value` (held in `node`), or `end`."""

    kind: str
    start: int
    end: int
    node: Number | Boolean | Reference | None = None


def tokens(text: str) -> Iterator[Token]:
    """The tokens of a rule, closing with `end`. They come one at a time, so that the first mistake is reported."""
    at = 0
    while (at := _past_space(text, at)) < len(text):
        if number := _NUMBER.match(text, at):
            token = _number(text, number)
        else:
            token = _word(text, at) if _NAME.match(text, at) else _operator(text, at)
        yield token
        at = token.end
    yield Token("end", len(text.rstrip()), len(text))


def number_or_operator(text: str, at: int) -> Token:
    """The token at `at`, for a language with names and lists of its own. A comma ends a number there."""
    number = _NUMBER.match(text, at)
    return _number(text[: number.end() + 20].replace(",", " "), number) if number else _operator(text, at)


def _past_space(text: str, at: int) -> int:
    return space.end() if (space := _SPACE.match(text, at)) else at


def _operator(text: str, at: int) -> Token:
    symbol = found[0] if (found := _SYMBOL.match(text, at)) else ""
    if symbol in _OPERATORS:
        return Token(_OPERATORS[symbol], at, at + len(symbol))
    shown = f"`{symbol}`" if symbol.isprintable() else f"the character U+{ord(symbol):04X}"
    advice = _ADVICE.get(symbol, "use comparisons, `and`, `or`, `not`, `+ - * /`, parentheses and `abs(...)`")
    raise ParseError(f"{shown} cannot be used here", advice, offset=at)


def _number(text: str, found: re.Match[str]) -> Token:
    start, end = found.span()
    spelling = found[0].replace("\N{MINUS SIGN}", "-")
    if sum(map(str.isdigit, spelling)) > MAX_DIGITS:
        raise ParseError(f"this number has more than {MAX_DIGITS} digits", "round it", offset=start)
    if abs(int(spelling.lower().partition("e")[2] or 0)) > MAX_EXPONENT:
        raise ParseError(
            "this number is too large or too small", f"keep the exponent within ±{MAX_EXPONENT}", offset=start
        )
    if re.match(r",[0-9]", text[end : end + 2]):
        advice = "write decimals with a point (`0.05`), and thousands with no separator (`1000`)"
        raise ParseError("a number cannot hold a comma", advice, offset=end)
    if tail := re.match(r"[\w.]+", text[end : end + 20]):
        advice = "write numbers as `0.05` or `5e-8`, with no unit, and a product as `2 * x`"
        raise ParseError(f"`{found[0]}{tail[0]}` is not a number", advice, offset=start)
    return Token("value", start, end, Number(Fraction(spelling), spelling))


def _word(text: str, start: int) -> Token:
    """A keyword or a reference. A name with a dot or a key is never a keyword, so `fit.or` is a statistic."""
    analysis, field = "", "value"
    statistic, at = _name(text, start)
    if text.startswith(".", at):
        analysis = statistic
        statistic, at = _name(text, at + 1)
    if text.startswith("[", at):
        key, at = _key(text, at)
        statistic += f"[{key}]"
    if text.startswith(".", at):
        field, at = _name(text, at + 1)
    if text.startswith((".", "["), at):
        raise ParseError("this reference has too many parts, or has them out of order", _SHAPE, offset=at)
    word = text[start:at].lower()
    if word in ("and", "or", "not"):
        return Token(word, start, at)
    if word in ("true", "false"):
        return Token("value", start, at, Boolean(word == "true"))
    return Token("value", start, at, Reference(analysis, statistic, field, start))


def _name(text: str, at: int) -> tuple[str, int]:
    found = _NAME.match(text, at)
    if not found or not _NAME.fullmatch(name := tidy(found[0])):
        raise ParseError("a name is needed here", _SHAPE, offset=at)
    return name, found.end()


def _key(text: str, bracket: int) -> tuple[str, int]:
    """The key that opens at `bracket`, and where it ends.

    Only a quote that opens a part quotes it, so `5'UTR` needs none. Within quotes, a doubled quote stands for one.
    """
    parts, at = [], bracket
    while text[at] != "]":
        at = _past_space(text, at + 1)
        if text.startswith(QUOTES, at):
            if not (found := _QUOTED.match(text, at)):
                advice = "close it just before the `:` or `]`, as in `fit.f['dose level']`"
                raise ParseError("this quote does not wrap a whole part of the key", advice, offset=at)
            parts.append(tidy(found[1][1:-1].replace(text[at] * 2, text[at])))
        elif found := _UNQUOTED.match(text, at):
            parts.append(tidy(found[0]))
        else:
            raise ParseError("this `[` is never closed", "add `]` after the key", offset=bracket)
        at = found.end()
    if not (key := ":".join(parts)):
        raise ParseError("this key is empty", "name a term or label, as in `fit.f[trt]`", offset=bracket)
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in key):
        raise ParseError("this key holds a line break or a control character", "retype it on one line", offset=bracket)
    return key, at + 1
