"""Write any text into YAML so that it stays text, on one line."""

import math
import re
from collections.abc import Iterable, Mapping

_NOT_TEXT = {"null", "true", "false", "yes", "no", "on", "off"}  # to us, or to an editor


def scalar(text: str, *, alone: bool = False) -> str:
    """`alone` says that it has the rest of its line, where more needs no quotes than in a list."""
    plain = r"[^\W\d](?:[\w .()\[\]~+*/|<=-]*[\w)\]])?" if alone else r"[^\W\d][\w.-]*"
    if re.fullmatch(plain, text) and text.lower() not in _NOT_TEXT:
        return text
    import yaml

    return yaml.safe_dump(text, default_style='"', allow_unicode=text.isprintable(), width=math.inf).rstrip("\n")


def sequence(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def mapping(written: Mapping[str, object]) -> str:
    """The values are already written as YAML."""
    return "{" + ", ".join(f"{scalar(key)}: {value}" for key, value in written.items()) + "}"
