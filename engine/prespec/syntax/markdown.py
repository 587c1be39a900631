"""Put anyone's text into GitHub-flavoured Markdown so that it stays text.

Each result is one line. Keep a space between two of them, since code spans that touch run together.
"""

import re
from itertools import groupby

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_MARKUP = re.compile(r"[\\`*\[\]<>&|~!#]|(?<![^\W_])_|_(?![^\W_])")  # inside a word, one `_` is no emphasis
_BLOCK_START = re.compile(r"^(?:\d+(?=[.)](?:\s|$))|(?=[-+=:]))")
# GitHub finds mentions, links, emoji and formulas after the Markdown is rendered. No escape stops it; a code span does.
_LINKED = re.compile(r"[@$]|#\d|://|www\.|GH-\d|:[\w+-]+:|\b[0-9a-f]{7,40}\b", re.IGNORECASE)
_DIGEST = r"[0-9a-f]{7,40}(?=[.,;:)]+(?:\s|$))"  # apart from the punctuation after it


def code(text: str, *, in_table: bool = False) -> str:
    """A code span on one line."""
    text = _UNSEEN.sub(" ", text).strip() or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " * ("`" in text)
    return fence + pad + (text.replace("|", "\\|") if in_table else text) + pad + fence


def plain(text: str, *, in_table: bool = False) -> str:
    """Prose on one line, with no markup, link, mention or emoji left in it."""
    return _inline(text, rf"()({_DIGEST}|\S+|\s+)", in_table)


def prose(text: str, *, in_table: bool = False) -> str:
    """As `plain`, for a message of ours: what it quotes in backticks becomes a code span."""
    return _inline(text, rf"`([^`]*[^`\s])`|({_DIGEST}|[^\s`]+|\s+|`)", in_table)


def _inline(text: str, pattern: str, in_table: bool) -> str:
    pieces = re.findall(pattern, _UNSEEN.sub(" ", text).strip())
    line = ""
    for as_code, run in groupby(pieces, key=lambda piece: bool(piece[0] or _LINKED.search(piece[1]))):
        part = "".join(quoted or word for quoted, word in run)
        line += code(part, in_table=in_table) if as_code else _MARKUP.sub(r"\\\g<0>", part)
    return _BLOCK_START.sub(r"\g<0>\\", line)
