"""The chapter on a spec's attached rehearsals. The least kind is always shown, and the chapter is bounded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from prespec.audit.rehearsed import Rehearsed
from prespec.errors import counted
from prespec.records.base import short
from prespec.records.rehearsals import Point, Rehearsal
from prespec.records.results import figure
from prespec.reporting.content import Block, Code, Gallery, Grid, Heading
from prespec.reporting.curves import curves
from prespec.spec import rehearsal_wording as wording
from prespec.spec.rehearsal_wording import clipped, rate

_MOST_ROWS, _MOST_LINES, _MOST_IN_FULL = 200, 40, 3


def chapter(found: Rehearsed) -> Iterator[Block]:
    if not found.current:
        if found.stale:
            yield "The rehearsal is stale: it was of another version of this spec, so its figures are not shown."
        return
    yield "How often this plan gives each verdict on simulated data. It is the author's claim, which anyone can repeat."
    current = _least_kind_first(found.current)
    several = len(current) > 1
    if several:
        yield f"{len(current):,} rehearsals of this plan are attached, and all count. The least kind come first."
        yield _listed("All rehearsals of this plan", current)
        yield _spread(current.values())
    for digest, done in list(current.items())[:_MOST_IN_FULL]:
        if several:
            yield Heading(f"Rehearsal {short(digest)}")
        yield from _in_full(done)
    if found.stale:
        yield _listed("Stale rehearsals, of other versions of this spec", _least_kind_first(found.stale))


def _least_kind_first(attached: Mapping[str, Rehearsal]) -> dict[str, Rehearsal]:
    """The highest false-pass rate, the lowest power, and then the fullest."""
    order = sorted(attached, key=lambda at: (-len(attached[at].scenarios), -attached[at].replicates, at))
    nulls = {at: point.share for at in order if (point := attached[at].false_pass)}
    powers = {at: point.share for at in order if (point := attached[at].power)}
    worst = max(nulls, key=nulls.__getitem__, default=None), min(powers, key=powers.__getitem__, default=None)
    return {at: attached[at] for at in (*filter(None, worst), *order)}


def _listed(title: str, attached: Mapping[str, Rehearsal]) -> Grid:
    def at(point: Point | None, otherwise: str) -> str:
        return f"{rate(point.share)} at {figure(point.effect)}" if point else otherwise

    rows = tuple(
        (
            Code(short(digest)),
            f"{done.replicates:,}",
            at(done.false_pass, "not tried"),
            at(done.power or done.smallest_effect, "not found"),
        )
        for digest, done in attached.items()
    )
    header = ("Rehearsal", "Replicates", "False-pass rate", "Power")
    return Grid(title, header, rows[:_MOST_LINES], _left_out(len(rows) - _MOST_LINES, "rehearsal"))


def _spread(rehearsals: Iterable[Rehearsal]) -> Grid:
    """It covers those that are not shown in full."""
    shares = defaultdict(list)
    for done in rehearsals:
        for each in done.curve:
            shares[each.effect].append(each.passed)
    rows = tuple(
        (f"{effect:.6g}", f"{len(found):,}", rate(min(found)), rate(max(found)))
        for effect, found in sorted(shares.items())
    )
    header, note = ("Effect", "Rehearsals", "Lowest", "Highest"), _left_out(len(rows) - _MOST_ROWS, "effect")
    return Grid("PASS at the planned size, across them all", header, rows[:_MOST_ROWS], note, numeric=True)


def _in_full(done: Rehearsal) -> Iterator[Block]:
    yield " ".join(map(clipped, wording.findings(done)))
    yield Gallery(curves(done))
    header, *rows = (tuple(map(clipped, row[:-1])) for row in wording.table(done))
    note = " ".join([*map(clipped, wording.opening(done)), _left_out(len(rows) - _MOST_ROWS, "scenario")])
    yield Grid("Each scenario", header, tuple(rows[:_MOST_ROWS]), note.strip(), numeric=True)
    if binding := tuple(tuple(map(clipped, row)) for row in wording.binding(done)):
        note = "For each gate or criterion, where it stood in the way most often when nothing else did. "
        note += _left_out(len(binding) - _MOST_LINES, "obstacle")
        header = ("Gate or criterion", "Scenario", "In the way", "Alone")
        yield Grid("What binds", header, binding[:_MOST_LINES], note.strip())
    assumed = [
        *done.assumptions,
        *(f"The layout of {name} is from file {short(file)}." for name, file in done.data.items()),
    ]
    if assumed:
        yield Heading("Assumed")
        yield from map(clipped, assumed[:_MOST_LINES])
        yield from filter(None, [_left_out(len(assumed) - _MOST_LINES, "assumption")])


def _left_out(number: int, noun: str) -> str:
    return f"The records hold {counted(number, f'more {noun}')}." if number > 0 else ""
