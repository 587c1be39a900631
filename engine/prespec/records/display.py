"""Show an answer in a notebook. Every piece of text is escaped, and kept from the notebook's maths renderer."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from pydantic import BaseModel

MOST_ROWS = 60


def shown(*parts: Any) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, parts))}</div>'


def _html(value: Any) -> str:
    value = _fields(value)
    if isinstance(value, Mapping):
        rows = [f"<th>{_html(key)}</th><td>{_html(each)}</td>" for key, each in value.items() if _told(each)]
        return _table("", rows)
    if isinstance(value, Sequence) and not isinstance(value, str):
        items = [_fields(each) for each in value]
        if not all(isinstance(each, Mapping) for each in items):
            return "<br>".join(map(_html, items[:MOST_ROWS]))
        keys = list(dict.fromkeys(key for each in items for key in each if _told(each[key])))
        header = "".join(f"<th>{_html(key)}</th>" for key in keys)
        return _table(header, ["".join(f"<td>{_html(each.get(key))}</td>" for key in keys) for each in items])
    return escape(f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value))


def _fields(value: Any) -> Any:
    """What `repr` leaves out, such as a clone recipe's maps, stays out."""
    return dict(value.__repr_args__()) if isinstance(value, BaseModel) else value


def _told(value: Any) -> bool:
    return value not in (None, "", (), {})


def _table(header: str, rows: list[str]) -> str:
    more = [f"<td>and {len(rows) - MOST_ROWS:,} more</td>"] * (len(rows) > MOST_ROWS)
    lines = "".join(f"<tr>{row}</tr>" for row in filter(None, [header, *rows[:MOST_ROWS], *more]))
    return f"<table>{lines}</table>".replace("<td>", '<td style="text-align:left">') if rows else ""
