"""The rehearsals under `locks/rehearsals/`, each named by its own digest.

They are no events: they have no order, and no lock or run rests on one. A stranger may have written any of them, so
what is read here is bounded, and agrees with itself. Whether a simulation really gave it cannot be told.
"""

import math
from dataclasses import dataclass, field
from typing import Self

from prespec.errors import ChangedError, UsageError
from prespec.records import durable
from prespec.records.base import bare, digest_of
from prespec.records.checkout import Checkout
from prespec.records.project import Project
from prespec.records.rehearsals import MISHAPS, Rehearsal, Scenario
from prespec.records.shelf import HEX, REHEARSALS, read_record, record_entries
from prespec.records.writer import storing

MOST_BYTES = 4_000_000
_LARGEST = 1e100
"""Numbers beyond this, which no study has, would overflow an axis."""


def place_of(done: Rehearsal) -> str:
    """Where a new one goes, from the project's root."""
    return f"locks/{REHEARSALS}/{bare(digest_of(done.to_bytes()))}.json"


def store(project: Project, done: Rehearsal) -> None:
    content, checkout = done.to_bytes(), Checkout(project)
    if fault := "it is too large" if len(content) > MOST_BYTES else _fault(done):
        raise UsageError(f"this rehearsal cannot be attached: {fault}", "try fewer scenarios, or milder ones")
    with storing(), checkout.writing():
        durable.put(checkout.scratch, project.root / place_of(done), content)


@dataclass
class Attachments:
    sound: dict[str, Rehearsal] = field(default_factory=dict)
    """By digest."""
    problems: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, project: Project) -> Self:
        found = cls()
        try:
            names = record_entries(project.locks / REHEARSALS, f"locks/{REHEARSALS}")
        except ChangedError as error:
            return cls(problems=[error.message])
        for name in names:
            try:
                found.sound[f"sha256:{name.removesuffix('.json')}"] = _open(project, name)
            except ChangedError as error:
                found.problems.append(error.message)
        return found


def _open(project: Project, name: str) -> Rehearsal:
    shown, digits = f"locks/{REHEARSALS}/{name}", name.removesuffix(".json")
    if digits == name or not HEX.fullmatch(digits):
        raise ChangedError(f"{shown} was added or renamed: it is no part of the records")
    if (path := project.root / shown).lstat().st_size > MOST_BYTES:
        raise ChangedError(f"{shown} is too large to be a rehearsal")
    done = Rehearsal.from_bytes(read_record(path, f"sha256:{digits}", shown), shown)
    if fault := _fault(done):
        raise ChangedError(f"{shown} is not a valid rehearsal record ({fault})")
    return done


def _fault(done: Rehearsal) -> str | None:
    points = [point for point in (done.false_pass, done.power, done.smallest_effect, done.smallest_size) if point]
    counts = [done.replicates, done.size, *(each.size for each in done.scenarios), *(point.size for point in points)]
    numbers = [done.no_effect, *(point.effect for point in points)]
    numbers += [number for each in done.scenarios for number in (each.effect, each.severity or 0)]
    if not all(1 <= count < 2**53 for count in counts) or not all(abs(number) < _LARGEST for number in numbers):
        return "a number is out of range"
    if not done.curve or not all(map(_coherent, done.scenarios)):
        return "its scenarios are incomplete, or their shares do not add up"
    tried = {(each.effect, each.size, each.passed) for each in done.curve}
    if any(point and (point.effect, point.size, point.share) not in tried for point in (done.false_pass, done.power)):
        return "its false-pass rate or power is not that of its scenarios"
    return None


def _coherent(each: Scenario) -> bool:
    if each.mishap is not None and (each.mishap not in MISHAPS or each.severity is None):
        return False
    for verdict, share in each.shares.items():
        low, high = each.intervals.get(verdict, (math.nan, math.nan))
        if not (0 <= share <= 1 and 0 <= low <= high <= 1 and low - 1e-6 <= share <= high + 1e-6):  # ends are rounded
            return False
    return math.isclose(sum(each.shares.values()), 1) and all(0 <= one.alone <= one.share <= 1 for one in each.binding)
