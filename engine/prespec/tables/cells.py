"""What the text of a cell means, for datasets and panels alike. Imports nothing numerical.

The rules take a column's distinct texts, so that one cell can settle how the others are read. A fault is described by
its shape and never quoted, since the cell may be sealed.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from prespec.errors import DataError
from prespec.syntax.model import tidy
from prespec.tables.declarations import Column

Fault = Callable[[int, str, str], DataError]
"""Makes the error for the text at a position, from what is wrong with it and the help."""

NO_LABEL = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "NULL", "#NULL!", "."})
"""Missing in every column. Letter case counts: `Na` is sodium, and `nan` a gene."""
NO_VALUE = NO_LABEL | {"None", "na", "n.a.", "N.A.", "#NA", "nan", "null", "NaT", "\\N"}
"""Missing where a number, boolean or date is declared. A dash is not: spreadsheets also write it for zero."""
IF_MISSING = "if it stands for a missing value, list it under `missing`"

# These patterns are also run by Arrow, so they keep to what RE2 and `re` read alike.
PLAIN = {mark: f"[+-]?(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?" for mark in ".,"}
EITHER_MARK = "[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"

_NUMBER = {
    mark: re.compile(
        f"{PLAIN[mark]}|[+-]?(?:[1-9][0-9]{{0,2}}([{other} '\u2019])[0-9]{{3}}(?:\\1[0-9]{{3}})*"
        f"|[1-9][0-9]?(?:{re.escape(other)}[0-9]{{2}})+[{other}][0-9]{{3}})(?:[{mark}][0-9]*)?"  # lakhs: 12,34,567
    )
    for mark, other in (".,", ",.")
}
_TO_FLOAT = {mark: str.maketrans(mark, ".", f"{other} '\u2019") for mark, other in (".,", ",.")}
_NOT_FINITE = re.compile(r"[+-]?(?:inf|infinity|nan)", re.IGNORECASE)
_INVISIBLE = "\u200b\u2060\ufeff"
_FORMULA = re.compile("'*[-=+@\uff1d\uff0b\uff0d\uff20]")  # with the full-width forms
TRUTH = dict.fromkeys(("1", "true", "t", "yes", "y", "ja", "oui", "si", "sí", "wahr", "vrai", "verdadero"), 1.0)
TRUTH |= dict.fromkeys(("0", "false", "f", "no", "n", "nein", "non", "falsch", "faux", "falso"), 0.0)
_SHAPES = {
    "[<\u2264].*": "starts with `<`, like a detection limit",
    "[>\u2265].*": "starts with `>`, like a limit of measurement",
    ".*%": "ends with `%`",
    "#.*": "has a spreadsheet's error mark",
    "[-\u2014]+": "has only a dash",
    ".*[$€£¥].*": "has a currency sign",
    "[0-9]+([-/])[0-9]+\\1[0-9]+.*|[0-9]+-[A-Za-z]{3}": "has what looks like a date",
    r"\([0-9., ]+\)|[0-9., ]+-": "has brackets or a trailing minus, like a negative number in accounts",
    ".*[\uff10-\uff19].*": "has full-width digits",
    "[-+0-9., ']+": "has digits and marks that do not form one number",
    "[-+]?[0-9][0-9.,]*[^0-9]+": "has a number followed by text, like a unit",
}


def clean(text: str) -> str:
    """A cell as it is kept: trimmed, with accents composed."""
    return tidy(text.strip().strip(_INVISIBLE))


def spaced(text: str) -> str:
    """A cell with one kind of space and one kind of minus sign."""
    return " ".join(clean(text).split()).replace("\u2212", "-").replace("\u2013", "-")


def loose(text: str) -> str:
    """What the spellings of one name share: not spacing, letter case, or the `.0` of a whole number."""
    text = spaced(text).casefold()
    return whole[1] if text.endswith("0") and (whole := re.fullmatch(r"(-?[0-9]+)[.,]00?", text)) else text


def guard(label: str) -> str:
    """Put an apostrophe before a label that a spreadsheet would run as a formula."""
    return f"'{label}" if _FORMULA.match(label) and not re.fullmatch(PLAIN["."], label) else label


def unguard(text: str) -> str:
    """Undo `guard`, and nothing else."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number; empty for NaN."""
    return "" if math.isnan(value) else repr(value).removesuffix(".0")


def typed_text(value: object) -> str:
    """A stored number, boolean, date or time, as a CSV would hold it."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    return number_text(value) if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def padded(digits: str, shown: str, column: Column) -> str:
    """A whole number as its format shows it, such as `007`, unless only its bare digits are declared."""
    declared = (*(column.levels or ()), *column.exclude, *column.missing)
    return digits if digits in declared and shown not in declared else shown


def number(text: str, mark: str) -> float | None:
    """The number that a text spells under this decimal mark, if any."""
    text = spaced(text)
    return float(text.translate(_TO_FLOAT[mark])) if _NUMBER[mark].fullmatch(text) else None


def decimal_marks(texts: Iterable[str]) -> dict[str, int]:
    """Each decimal mark that some text can only be read with, and the first such text's position."""
    shown: dict[str, int] = {}
    for position, text in enumerate(texts):
        marks = [mark for mark in ".," if _NUMBER[mark].fullmatch(spaced(text))]
        if len(marks) == 1:
            shown.setdefault(marks[0], position)
    return shown


def decimal_mark(texts: Sequence[str], elsewhere: Collection[str], separator: str, fault: Fault) -> str | None:
    """A column's decimal mark, or None if it needs none. `elsewhere` holds the marks shown by the whole file."""
    shown = decimal_marks(texts)
    if len(shown) > 1:
        raise fault(
            max(shown.values()),
            "and an earlier one disagree on the decimal mark: one has a point, and the other a comma",
            "write the whole column with one decimal mark",
        )
    if shown:
        return next(iter(shown))
    doubtful = [position for position, text in enumerate(texts) if re.fullmatch(EITHER_MARK, spaced(text))]
    if not doubtful:
        return None
    bare = any(re.fullmatch("[+-]?[0-9]{1,3}", spaced(text)) for text in texts)
    grouped = {mark for mark in elsewhere if any(mark not in texts[position] for position in doubtful)}
    # A column pasted in from elsewhere can have its own mark. So another column turns `8,190` into thousands only
    # with a second sign of it: small numbers left bare, or the separator that goes with that decimal mark.
    if len(elsewhere) == 1 and (not grouped or bare or {",": {"."}, ";": {","}}.get(separator) == grouped):
        return next(iter(elsewhere))
    # Semicolons come from where the point groups thousands. Tabs come from anywhere, but a program that writes three
    # decimals gives them to every number, whereas grouping leaves small numbers bare.
    points_may_group = separator == ";" or (separator in ("\t", "|") and bare)
    if points_may_group or any("," in texts[position] for position in doubtful):
        raise fault(
            doubtful[0],
            "is ambiguous: the mark before its last three digits could be a decimal mark or a thousands separator, "
            "and no other number settles which",
            "save the file with commas between fields, decimal points, and no thousands separators",
        )
    return "."


def missing_test(column: Column) -> Callable[[str], bool]:
    """Whether a text is missing, in a column that does not hold labels."""
    codes = {loose(code) for code in column.missing}
    return lambda text: clean(text) in NO_VALUE or bool(_NOT_FINITE.fullmatch(spaced(text))) or loose(text) in codes


def missing_numbers(column: Column) -> list[float]:
    """The `missing` codes that are numbers."""
    values = (number(code, "." if number(code, ".") is not None else ",") for code in column.missing)
    return [value for value in values if value is not None]


def numbers(texts: Sequence[str], column: Column, mark: str, fault: Fault) -> list[float]:
    """Numbers, with NaN where a cell is missing."""
    missing, values = missing_test(column), []
    for position, text in enumerate(texts):
        if (value := math.nan if missing(text) else number(text, mark)) is None:
            shapes = (shape for pattern, shape in _SHAPES.items() if re.fullmatch(pattern, spaced(text)))
            raise fault(position, f"{next(shapes, 'has text')}, where a number is declared", IF_MISSING)
        values.append(value)
    return values


def booleans(texts: Sequence[str], column: Column, fault: Fault) -> list[float]:
    """1 for yes, 0 for no, and NaN where a cell is missing."""
    missing, values = missing_test(column), []
    for position, text in enumerate(texts):
        if (value := math.nan if missing(text) else TRUTH.get(loose(text))) is None:
            raise fault(position, "is not yes or no, true or false, 1 or 0, where a boolean is declared", IF_MISSING)
        values.append(value)
    return values


def _plain_and_apart(texts: Sequence[str], special: Sequence[str]) -> bool:
    """Whether no rule for labels can touch any of these, as with most columns of IDs, which may hold millions."""
    joined = "\n".join(texts)
    if not re.fullmatch(r"[A-Za-z0-9_\n-]*", joined) or joined.count("\n") != len(texts) - 1:
        return False
    folded = set(joined.lower().split("\n"))
    return len(folded) == len(texts) and folded.isdisjoint(["", *(each.casefold() for each in special)])


def labels(texts: Sequence[str], column: Column, spellings: Sequence[str], fault: Fault) -> list[str | None]:
    """Labels, with None where a cell is missing. A known label takes its declared spelling, and is never missing."""
    known = {*(column.levels or ()), *column.exclude, *spellings}
    key = spaced if column.letter_case == "keep" else loose
    alike: dict[str, list[str]] = {}
    for label in known:
        alike.setdefault(key(label), []).append(label)
    codes = {key(code) for code in column.missing}
    # Prose differs in case for no reason, and nothing is grouped by it.
    one_case = column.letter_case == "check" and column.role != "text"
    grouping = column.role in ("treatment", "design")
    if not grouping and _plain_and_apart(texts, [*alike, *codes, *NO_LABEL]):
        return list(texts)
    cleaned, respelt = [clean(text) for text in texts], dict[str, str]()

    meaning: dict[str, str | None] = {}
    undeclared: dict[str, list[str]] = {}
    for position, text in enumerate(cleaned):
        if text in known:
            meaning[text] = text
        elif text == "NA" and grouping and column.levels is None and key(text) not in codes:
            raise fault(
                position,
                "has `NA`, which could be a group's name or a missing value",
                "list it under `levels` if it is a group, or under `missing` if it is not",
            )
        elif text in NO_LABEL or (shared := key(text)) in codes:
            meaning[text] = None
        elif len(alike.get(shared, ())) == 1:
            meaning[text] = alike[shared][0]
        else:
            plain = spaced(text)
            group = undeclared.setdefault(plain.casefold() if one_case or column.letter_case == "ignore" else plain, [])
            if one_case and group and spaced(group[0]) != plain:
                raise fault(
                    position,
                    "has a label that differs from an earlier one only in letter case",
                    "correct it, or declare `letter_case: ignore` if they are one label, or `keep` if they are two",
                )
            if grouping and re.fullmatch(r"-?[0-9]+(?:[.,][0-9]+)?", plain):
                # A block `1.10` need not be block `1.1`, but a dose `0.50` is likely the dose `0.5`.
                padding = r"[.,]?0*$" if column.role == "treatment" and not plain.lstrip("-").isdigit() else r"[.,]0+$"
                if respelt.setdefault(re.sub(padding, "", plain), plain) != plain:
                    raise fault(
                        position,
                        "has a label that differs from an earlier one only in its trailing zeros",
                        "spell them alike, declare the `levels`, or declare `type: number`",
                    )
            group.append(text)
    for group in undeclared.values():
        meaning |= dict.fromkeys(group, min(group))  # not the first: row order must not matter
    return [meaning[text] for text in cleaned]
