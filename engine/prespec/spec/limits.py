"""How many parts a spec may have. They are counted as written, before any is built, so a refusal is quick.

A stored lock is not held to these limits.
"""

from collections.abc import Iterator
from typing import Any

from prespec.errors import Diagnostic, Place

MOST_PARTS = {
    "datasets": 100,
    "populations": 1_000,
    "panels": 1_000,
    "documents": 1_000,
    "priors": 1_000,
    "gates": 500,
    "analyses": 2_000,
}
MOST_JOINS = 50
MOST_RULES = 5_000
MOST_RULE_CHARACTERS = 500_000
MOST_MISTAKES = 100
"""Past this many, no more are looked for: the advice for each may search every name in the spec."""


def excesses(data: Any) -> Iterator[Diagnostic]:
    """`data` is the YAML as read, and may have any shape."""
    for place, noun, count, most in _counts(data):
        if count > most:
            message = f"a spec may have at most {most:,} {noun}, and this has {count:,}"
            yield Diagnostic("S004", message, place, "split it into several specs", at_key=True)


def _counts(data: Any) -> Iterator[tuple[Place, str, int, int]]:
    for section, most in MOST_PARTS.items():
        yield (section,), section, len(_members(_under(data, section))), most
    joins = [_under(dataset, "join") for dataset in _members(_under(data, "datasets"))]
    yield ("datasets",), "joins", sum(1 if isinstance(one, dict) else len(_members(one)) for one in joins), MOST_JOINS
    decision = _under(data, "decision")
    lists = [_under(decision, "pass_if"), _under(decision, "fail_if"), *_members(_under(decision, "secondary"))]
    rules = [rule for written in lists for rule in _members(written) if isinstance(rule, str)]
    yield ("decision",), "rules", len(rules), MOST_RULES
    yield ("decision",), "characters of rules", sum(map(len, rules)), MOST_RULE_CHARACTERS


def _under(part: Any, key: str) -> Any:
    return part.get(key) if isinstance(part, dict) else None


def _members(part: Any) -> list[Any]:
    if isinstance(part, dict):
        return list(part.values())
    return part if isinstance(part, list) else [part] if part else []
