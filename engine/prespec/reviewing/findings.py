"""What a review found. Every text is plain, and may quote a stranger. Files are named from the repository's top."""

from typing import Literal

from prespec.errors import Diagnostic
from prespec.records.base import Part
from prespec.spec.changes import Change
from prespec.spec.wording import Section
from prespec.syntax.direction import Direction

OBJECTS = 5


class Objection(Part):
    kind: Literal["record", "unamended", "unmatched", "sealed", "invalid"]
    message: str
    file: str
    line: int | None = None
    help: str | None = None
    excerpt: str | None = None
    """The line at fault, or the lines to add."""


class LockDiff(Part):
    lock: str
    direction: Direction
    changes: tuple[Change, ...]


class Seen(Part):
    event: str
    kind: Literal["look", "opening"]
    verdict: str | None
    sentence: str


class Neighbour(Part):
    lock: str
    name: str
    file: str
    state: str


class Chance(Part):
    share: float
    """Of PASS, in the least kind of the rehearsals."""
    low: float
    high: float
    replicates: int
    kindest: float
    rehearsals: int
    """How many tried it."""
    analysis: str
    scale: str
    effect: float
    size: int


class Chances(Part):
    rehearsals: int
    false_pass: Chance | None
    power: Chance | None


class RehearsalReview(Part):
    stale: bool
    """Whether only other versions of the spec were rehearsed."""
    before: Chances | None
    """Of the base's version or, where that is the same plan or there is none, of the lock that it amends."""
    after: Chances | None
    comparable: bool
    """Whether both powers are at one effect, on one scale."""
    assumptions_changed: bool
    other_versions: int
    """How many more rehearsals are attached, of neither version."""


class SpecReview(Part):
    file: str
    name: str | None = None
    change: Literal["new", "edited", "removed", "locked", "unmatched"]
    """`locked` if only its lock or a rehearsal is new; `unmatched` for a new lock from `file` that no file equals."""
    moved_from: str | None = None
    state: str | None = None
    """`draft`, `changed` (since it was locked), `invalid`, `locked`, `claimed`, `retired`, or the verdict."""
    lock: str | None = None
    direction: Direction | None = None
    """Of `changes` together. None where there is no valid base version to compare with."""
    changes: tuple[Change, ...] = ()
    against_lock: LockDiff | None = None
    """Against the lock that it amends, or would have to."""
    neighbours: tuple[Neighbour, ...] = ()
    """The other locks in force on the same data, nearest first."""
    against_nearest: LockDiff | None = None
    plan: tuple[Section, ...] = ()
    """In words, where there is no base version."""
    rehearsal: RehearsalReview | None = None
    seen: tuple[Seen, ...] = ()
    prespecified: bool | None = None
    """As far as can be told before the data arrive."""
    not_prespecified_because: str | None = None
    warnings: tuple[Diagnostic, ...] = ()


class ProjectReview(Part):
    root: str
    verified: bool
    added: tuple[str, ...]
    """The events and rehearsals that are new, in words."""
    remarks: tuple[str, ...]


class Review(Part):
    base: str
    merge_base: str
    passed: bool
    objections: tuple[Objection, ...]
    """Worst first, as are the specs and their changes."""
    specs: tuple[SpecReview, ...]
    projects: tuple[ProjectReview, ...]

    @property
    def exit_code(self) -> int:
        return 0 if self.passed else OBJECTS
