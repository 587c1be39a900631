"""Put anyone's text into GitHub-flavoured Markdown so that it stays text."""

import re

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~!$#]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")
# GitHub links these after the Markdown is rendered, so no escape stops it. Only a code span does.
_LINKED = re.compile(r"(\S*(?:@|#\d|://|www\.|GH-\d|:[\w+-]+:|\b[0-9a-f]{7,40}\b)\S*)", re.IGNORECASE)


def code(text: str, *, in_table: bool = False) -> str:
    """A code span on one line."""
    text = _UNSEEN.sub(" ", text).strip() or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " * ("`" in text)
    return fence + pad + (text.replace("|", "\\|") if in_table else text) + pad + fence


def plain(text: str, *, in_table: bool = False) -> str:
    """Prose on one line, with no markup, link, mention or emoji left in it."""
    parts = _LINKED.split(_UNSEEN.sub(" ", text).strip())
    return "".join(
        code(part, in_table=in_table) if position % 2 else _MARKUP.sub(r"\\\g<0>", part)
        for position, part in enumerate(parts)
    )
