"""A review as people read it, worst first: the one wording behind the terminal, the comment and the annotations.

Every text that leaves here is one bounded line, which no CI runner takes for a command.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prespec.errors import counted
from prespec.records.base import short
from prespec.reviewing.findings import Chance, Objection, ProjectReview, RehearsalReview, Review, SpecReview
from prespec.spec.changes import OVERALL, Change
from prespec.spec.rehearsal_wording import clipped, rate
from prespec.syntax.direction import Direction

NOTHING = "No spec or record changed."
LONGEST = 1_000
_MOST_NEIGHBOURS, _MOST_DIFFERENCES = 5, 10
WORST_FIRST = (
    "objection",
    "easier",
    "not prespecified",
    "",
    "opening",
    "unknown",
    "stale",
    "rehearsed",
    "same data",
    "look",
    "warning",
    "harder",
)
"""Labels, in the order in which items are kept where not all fit. Any other comes last."""
# GitHub's runner obeys `::` at the start of a line and `##[` anywhere, and its search skips some invisible characters.
_COMMAND = re.compile(r":(?=[^\x00-\x7f]*:)|#(?=[^\x00-\x7f]*\[)")


def inert(text: str) -> str:
    shown = "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text[:LONGEST])
    return _COMMAND.sub(r"\g<0> ", shown) + "..." * (len(text) > LONGEST)


@dataclass
class Item:
    label: str
    """Our own word, or none."""
    text: str
    notes: Sequence[str] = ()
    excerpt: Sequence[str] = ()
    folded: bool = False
    """Whether it is detail, which a comment keeps behind a click."""

    def __post_init__(self) -> None:
        self.text, self.notes = inert(self.text), [inert(note) for note in self.notes]
        self.excerpt = [inert(line) for line in self.excerpt[:10]]

    @property
    def caption(self) -> str:
        """The label, unless the item's place already says it."""
        return "" if self.label in ("objection", "plan") else self.label

    @property
    def rank(self) -> int:
        return WORST_FIRST.index(self.label) if self.label in WORST_FIRST and not self.folded else 99 + self.folded


def headline(review: Review) -> str:
    if not (review.objections or review.specs or any(project.added for project in review.projects)):
        return NOTHING

    def count(direction: str) -> int:
        return sum(direction in (s.direction, s.against_lock and s.against_lock.direction) for s in review.specs)

    nearest = [spec.against_nearest.direction for spec in review.specs if spec.against_nearest]
    counts = {
        "PASS got easier in {}.": count("easier"),
        "PASS may have got easier in {}.": count("unknown"),
        "Easier than another lock on the same data: {}.": nearest.count("easier"),
        "Locked, but in no file: {}.": sum(spec.change == "unmatched" for spec in review.specs),
        "Not prespecified: {}.": sum(spec.prespecified is False for spec in review.specs),
        "Stale rehearsal: {}.": sum(spec.rehearsal.stale for spec in review.specs if spec.rehearsal),
        "New: {}.": sum(spec.change == "new" for spec in review.specs),
        "Removed: {}.": sum(spec.change == "removed" for spec in review.specs),
    }
    start = f"{counted(len(review.objections), 'objection')}." if review.objections else "No objection."
    return " ".join([start, *(words.format(counted(number, "spec")) for words, number in counts.items() if number)])


def footer(review: Review) -> str:
    ledgers = counted(sum(project.verified for project in review.projects), "ledger")
    return inert(f"Compared with `{review.base}` at {review.merge_base[:12]}; {ledgers} verified.")


def outline(review: Review) -> list[tuple[str, list[Item]]]:
    sections = [
        ("Objections", [_objection(objection) for objection in review.objections]),
        *((_title(spec), list(_spec(spec))) for spec in review.specs),
        *((_records_title(project), list(_project(project))) for project in review.projects),
    ]
    return [(inert(title), items) for title, items in sections if items]


def _objection(objection: Objection) -> Item:
    file = re.sub(r"\b([0-9a-f]{12})[0-9a-f]{52}\b", r"\1...", objection.file)
    place = f"`{file}:{objection.line}`" if objection.line else f"`{file}`"
    text = objection.message if objection.message.startswith(f"`{file}`") else f"{place}: {objection.message}"
    notes = [f"help: {objection.help}"] if objection.help else []
    return Item("objection", text, notes, objection.excerpt.split("\n") if objection.excerpt else ())


def _title(spec: SpecReview) -> str:
    return f"The lock {short(spec.lock or '')}, made from " * (spec.change == "unmatched") + f"`{spec.file}`"


def _neighbours(spec: SpecReview) -> Iterator[Item]:
    if spec.neighbours:
        more = f", of which {_MOST_NEIGHBOURS} are listed" * (len(spec.neighbours) > _MOST_NEIGHBOURS)
        yield Item("", f"Its data are also held by {counted(len(spec.neighbours), 'other lock')} in force{more}:")
    for one in spec.neighbours[:_MOST_NEIGHBOURS]:
        yield Item("same data", f"{short(one.lock)} of `{one.name}`, from `{one.file}` ({one.state})")
    if near := spec.against_nearest:
        yield Item("", f"Against the nearest, `{spec.neighbours[0].name}`: {_sum(near.direction, near.changes)}")
        yield from (Item(change.direction, change.sentence) for change in near.changes[:_MOST_DIFFERENCES])
        if rest := near.changes[_MOST_DIFFERENCES:]:
            yield Item("note", f"{counted(len(rest), 'more difference')}, which `--json` lists")


def chances(found: RehearsalReview) -> Iterator[Item]:
    before, after = found.before, found.after
    if after is None:
        advice = "`prespec rehearse --attach` renews it."
        yield Item("stale", f"The rehearsal is stale, being of another version of this spec. {advice}")
    sides = {" before": before, " now" * bool(before): after}
    for title, key in (("False-pass rate", "false_pass"), ("Power", "power")):
        told = [_chance(getattr(side, key), when) for when, side in sides.items() if side]
        powers = [side.power for side in sides.values() if side and side.power] * (key == "power")
        scales = dict.fromkeys(f"the {clipped(one.scale, 150)} (`{clipped(one.analysis, 50)}`)" for one in powers)
        notes = [f"The effect is {'; now '.join(scales)}."] * bool(scales)
        if len(powers) == 2 and not found.comparable:
            notes.append("The two cannot be compared: they are not at the same effect on the same scale.")
        if told:
            yield Item("rehearsed", f"{title}: {'; '.join(told)}.", notes)
    for when, side in sides.items():
        if side and side.rehearsals > 1:
            apart = side.rehearsals - side.power.rehearsals if side.power else 0
            notes = [f"{apart:,} did not try that effect for power. `prespec report` covers them all."] * (apart > 0)
            text = f"Of {side.rehearsals:,} rehearsals of the spec{when}, the least kind is quoted."
            yield Item("rehearsed", text, notes)
    if found.assumptions_changed:
        yield Item("rehearsed", "The simulation's assumptions changed too. `prespec report` lists them.")
    if after and found.other_versions:
        others = counted(found.other_versions, "stale rehearsal")
        yield Item("rehearsed", f"Also attached: {others} of other versions, which `prespec report` lists.")


def _chance(one: Chance | None, when: str) -> str:
    if one is None:
        return f"not tried{when}"
    interval = f"{rate(one.low)} to {rate(one.high)} in {counted(one.replicates, 'replicate')}"
    kindest = f"; the kindest gave {rate(one.kindest)}" * (one.kindest != one.share)
    return f"{rate(one.share)}{when}, at effect {one.effect:.6g} and size {one.size:,} ({interval}{kindest})"


def _spec(spec: SpecReview) -> Iterator[Item]:
    yield Item("", _standing(spec))
    against = spec.against_lock
    if against and against.changes == spec.changes:
        yield Item("", f"Against the base and the lock {short(against.lock)}: {_sum(spec.direction, spec.changes)}")
    elif spec.direction and spec.change != "locked":
        yield Item("", _sum(spec.direction, spec.changes))
    yield from (Item(change.direction, change.sentence) for change in spec.changes)
    if against and against.changes != spec.changes:
        yield Item("", f"Against the lock {short(against.lock)}: {_sum(against.direction, against.changes)}")
        yield from (Item(change.direction, change.sentence) for change in against.changes)
    yield from chances(spec.rehearsal) if spec.rehearsal else ()
    yield from _neighbours(spec)
    for section in spec.plan:
        folded = not section.title.startswith(("Decision", "Analysis"))
        for sentence in section.sentences:
            yield Item("plan", f"{section.title}: {sentence}" if folded else sentence, folded=folded)
    yield from (Item("warning", f"{warning.message} (line {warning.line})") for warning in spec.warnings)
    if spec.prespecified is not None:
        before = "Already seen:" if spec.seen else "No look or opening of its data is on record."
        tense = "counts as" if spec.lock else "can still be"
        yield Item("", f"It {tense} prespecified. " * spec.prespecified + before)
    yield from (Item(seen.kind, seen.sentence) for seen in spec.seen)
    if spec.not_prespecified_because:
        yield Item("not prespecified", spec.not_prespecified_because)


def _standing(spec: SpecReview) -> str:
    lock = short(spec.lock or "")
    states = {
        None: f"locked as {lock}" if lock else "",
        "invalid": "invalid",
        "changed": "without a proper amendment",
        "draft": "an amendment, not locked yet" if spec.against_lock else "an unlocked draft",
        "locked": f"locked as {lock}",
        "claimed": f"locked as {lock} and claimed, with no verdict yet",
        "retired": f"equal to the retired lock {lock}",
    }
    what = "Unchanged" if spec.change == "locked" else spec.change.capitalize()
    if spec.change == "unmatched":
        what, states["retired"] = "No spec file equals it", f"locked as {lock} and since amended"
    if spec.moved_from:
        what = f"Moved from `{spec.moved_from}`" + " and edited" * bool(spec.changes)
    state = states.get(spec.state, f"locked as {lock} and run, with the verdict {spec.state}")
    uncompared = " Its base version is not valid, so it is restated." * bool(
        spec.plan and spec.change not in ("new", "unmatched")
    )
    if spec.change == "unmatched" and spec.prespecified is None:
        uncompared = " Its folder is absent or damaged, so its plan cannot be shown."
    return "; ".join(filter(None, [what, state])) + "." + uncompared


def _sum(direction: Direction | None, changes: Sequence[Change]) -> str:
    return OVERALL[direction] if direction and changes else "No change in meaning."


def _records_title(project: ProjectReview) -> str:
    return "Records" if project.root == "." else f"Records of `{project.root}`"


def _project(project: ProjectReview) -> Iterator[Item]:
    yield from (Item("added", event) for event in project.added)
    yield from (Item("note", remark) for remark in project.remarks)
