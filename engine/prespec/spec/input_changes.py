"""How the frozen inputs changed: a panel row by row, and an open dataset or a document as a whole."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from prespec.errors import Place, counted
from prespec.spec.comparing import Found
from prespec.spec.loading import Frozen
from prespec.tables.panels import FrozenPanel


def input_changes(old: Frozen, new: Frozen) -> Iterator[Found]:
    for key in sorted(old.inputs.keys() & new.inputs.keys()):
        if (before := old.inputs[key]) == (after := new.inputs[key]):
            continue
        section, _, name = key.partition(".")
        if section == "panels":
            yield from _panel_changes(name, old.plan.panels[name], new.plan.panels[name])
        elif section == "datasets":
            yield Found((section, name), "unknown", f"Open dataset {name} changed: {_lines(before, after, 'row')}")
        elif section == "analyses":
            place = tuple(key.split("."))
            yield Found(place, "unknown", f"The {place[-1]} of {place[-2]} changed: {_lines(before, after, 'row')}")
        else:
            extent = "" if b"\0" in before + after else f": {_lines(before, after, 'line')}"
            yield Found((section, name), "neutral", f"Document {name} changed{extent}")


def _lines(before: bytes, after: bytes, noun: str) -> str:
    """A frozen table has one row a line, after a line of column names."""
    start = int(noun == "row")
    was, now = (Counter(line.rstrip(b",") for line in text.splitlines()[start:]) for text in (before, after))
    return f"{counted((was - now).total(), noun)} removed and {(now - was).total():,} added"


def _panel_changes(name: str, old: FrozenPanel, new: FrozenPanel) -> Iterator[Found]:
    def found(feature: str, what: str) -> Found:
        place: Place = ("panels", name, feature)
        return Found(place, "unknown", f"{feature} in panel {name}: {what}")

    was, now = ({feature: row for row, feature in enumerate(panel.features)} for panel in (old, new))
    if (old.weights is None) != (new.weights is None):
        yield Found(("panels", name), "unknown", f"Panel {name} {'gained' if new.weights else 'lost'} its weights")
    yield from (found(feature, f"removed from row {row + 1}") for feature, row in was.items() if feature not in now)
    in_order = _longest_rise([was[feature] for feature in now if feature in was])
    for feature, row in now.items():
        if (before := was.get(feature)) is None:
            yield found(feature, f"added as row {row + 1}, with direction {new.directions[row]:+}")
            continue
        parts = [f"moved from row {before + 1} to {row + 1}"] * (before not in in_order)
        if old.directions[before] != new.directions[row]:
            parts.append(f"direction flipped from {old.directions[before]:+} to {new.directions[row]:+}")
        if old.weights and new.weights and old.weights[before] != new.weights[row]:
            parts.append(f"weight changed from {old.weights[before]:.15g} to {new.weights[row]:.15g}")
        if parts:
            yield found(feature, "; ".join(parts))


def _longest_rise(rows: Sequence[int]) -> set[int]:
    """The most rows that kept their order, so that one row moved is one change and not a shift of all the others."""
    tails: list[int] = []
    previous: dict[int, int | None] = {}
    for row in rows:
        length = bisect_left(tails, row)
        previous[row] = tails[length - 1] if length else None
        tails[length : length + 1] = [row]
    kept, last = set(), tails[-1] if tails else None
    while last is not None:
        kept.add(last)
        last = previous[last]
    return kept
