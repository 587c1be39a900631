"""The `status` command: where each spec and each lock stands. Reads no sealed data, and asks no witness."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.audit.matching import current_locks, equal_lock
from prespec.audit.standing import doubt
from prespec.errors import RefusedError, SpecError, UsageError
from prespec.records.base import Part, frame_of
from prespec.records.checkout import Checkout
from prespec.records.events import Locked
from prespec.records.ledger import Ledger
from prespec.records.project import Project
from prespec.records.results import Reason, Verdict
from prespec.records.writer import known_ledger
from prespec.spec.finding import specs_under
from prespec.spec.loading import PathLike, files_of, load_files

if TYPE_CHECKING:
    import pandas as pd


class Standing(Part):
    spec: str
    """The file, from the project's root."""
    name: str | None
    state: str
    """`draft`, `invalid`, `locked`, `running`, `interrupted`, `claimed` (elsewhere), `decided` or `retired`."""
    changed: bool = False
    """Whether the file no longer equals this lock."""
    lock: str | None = None
    verdict: Verdict | None = None
    reason: Reason | None = None
    prespecified: bool | None = None
    """Known once there is a verdict."""


class Status(Part):
    root: str
    specs: tuple[Standing, ...]

    def to_frame(self) -> "pd.DataFrame":
        return frame_of(map(dict, self.specs), Standing.model_fields)


def status(path: PathLike = ".") -> Status:
    """Every spec and lock of the project at `path`, or one spec with the locks that led to it."""
    place = Path(os.path.realpath(path))
    if not place.exists():
        raise UsageError(f"there is no file or folder `{os.fspath(path)}`")
    project = Project.at(place)
    ledger = known_ledger(project)
    rows = [_of_file(spec, project, ledger) for spec in ([place] if place.is_file() else specs_under(project.root))]
    shown = {row.lock for row in rows}
    earlier = ledger.lineage(rows[0].lock or "") if place.is_file() else ledger.locks.values()
    rows += [_of_lock(locked, project, ledger) for locked in earlier if locked.lock not in shown]
    return Status(root=str(project.root), specs=tuple(sorted(rows, key=lambda row: row.spec)))


def _of_file(path: Path, project: Project, ledger: Ledger) -> Standing:
    files, shown = files_of(path), project.relative(path)
    try:
        draft = load_files(files, shown)
    except SpecError:
        draft = None
    name = draft.plan.spec.name if draft else None
    if draft and (match := equal_lock(draft, ledger)):
        return _of_lock(match.locked, project, ledger).model_copy(update={"spec": shown})
    if current := current_locks(files, name, ledger):
        return _of_lock(current[0], project, ledger).model_copy(update={"spec": shown, "changed": True})
    return Standing(spec=shown, name=name, state="draft" if draft else "invalid")


def _of_lock(locked: Locked, project: Project, ledger: Ledger) -> Standing:
    row = Standing(spec=locked.spec, name=locked.name, state=ledger.state(locked.lock), lock=locked.lock)
    claims = list(ledger.claims[locked.lock].values())
    if decided := ledger.verdict(locked.lock):
        data = [digest for claim in claims for digest in claim.data.values()]
        prespecified = decided.prespecified and not doubt(ledger, locked.lock, data)
        ending = {
            "state": "decided",
            "verdict": decided.verdict,
            "reason": decided.reason,
            "prespecified": prespecified,
        }
        return row.model_copy(update=ending)
    if claims and (checkout := Checkout(project)).made(claims[0]):
        try:
            with checkout.running(locked.lock):
                return row.model_copy(update={"state": "interrupted"})
        except RefusedError:
            return row.model_copy(update={"state": "running"})
    return row
