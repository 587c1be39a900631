"""Gather what a report is about, from records that have been verified. Sealed data are read only after a verdict."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.audit.data import Given, check_names
from prespec.audit.matching import find_lock
from prespec.audit.progress import Progress
from prespec.audit.rehearsed import Rehearsed, known_as, names_of, rehearsed
from prespec.audit.replaying import claimed_files, replay
from prespec.audit.standing import doubt, not_prespecified_because
from prespec.audit.verifying import Verification, verify
from prespec.errors import ChangedError, RefusedError, UsageError
from prespec.records.attachments import Attachments
from prespec.records.ledger import Ledger
from prespec.records.locks import digest_of_folder, open_lock
from prespec.records.project import Project
from prespec.records.runs import StoredRun, open_run
from prespec.records.shelf import HEX
from prespec.records.writer import known_ledger
from prespec.spec.loading import Frozen, PathLike, load, load_lock

if TYPE_CHECKING:
    from prespec.audit.replaying import Replay


@dataclass(frozen=True)
class Subject:
    place: Path
    """The spec's file, or the lock's folder."""
    project: Project
    frozen: Frozen
    ledger: Ledger
    verification: Verification | None
    lock: str | None = None
    run: StoredRun | None = None

    @property
    def state(self) -> str:
        """`draft`, `locked`, `retired`, `claimed`, `decided`, or `detached` for a lock away from its ledger."""
        if self.lock is None:
            return "draft"
        return "decided" if self.run else self.ledger.state(self.lock) if self.lock in self.ledger.locks else "detached"

    @property
    def home(self) -> Path:
        """The folder that the spec's paths start from."""
        locked = self.ledger.locks.get(self.lock or "") if self.place.is_dir() else None
        return (self.project.root / locked.spec if locked else self.place).parent

    @property
    def data(self) -> set[str]:
        """The digests by which its sealed data are known."""
        pins = {dataset.sha256 for dataset in self.frozen.plan.spec.sealed.values() if dataset.sha256}
        return pins.union(*(claim.data.values() for claim in self.ledger.claims[self.lock or ""].values()))

    @property
    def rehearsals(self) -> Rehearsed:
        if self.state == "detached" or not (attached := Attachments.read(self.project).sound):
            return Rehearsed({}, {})
        return rehearsed(attached, known_as(self.project, self.frozen, self.lock), names_of(self.frozen, self.ledger))

    @property
    def not_prespecified(self) -> str | None:
        """The reason as recorded, or one that the ledger has come to hold since."""
        spec, ledger = self.frozen.plan.spec, self.ledger
        if self.run and not self.run.result.prespecified:
            return self.run.result.not_prespecified_because or "the record says so"
        if self.run and (why := doubt(ledger, self.run.recipe.lock, self.data)):
            return f"it was recorded as prespecified, but events merged since show that {why}"
        because = not_prespecified_because(spec, ledger, self.lock or "", self.data)
        if not self.lock and any(e.name == spec.name and ledger.is_opening(d) for d, e in ledger.contacts.items()):
            return because or "data have already been opened under this name"
        return because


def as_draft(spec: PathLike, given: Given) -> Subject:
    """The spec as its files stand, whether or not it is locked."""
    draft = load(spec, replaced=given.keys())
    return Subject(draft.files.spec, draft.project, draft, known_ledger(draft.project), None)


def gather(spec: PathLike) -> Subject:
    """Raises `ChangedError` if a record is damaged, or the spec differs from its lock."""
    place = Path(os.path.realpath(spec))
    project = Project.at(place)
    if place.is_dir():
        if not (place / "lock.json").is_file() and not HEX.fullmatch(place.name):
            raise UsageError(
                f"`{os.fspath(spec)}` is a folder, and not a lock's", "give a spec, or a folder in `locks/`"
            )
        verification, lock = verify(place), digest_of_folder(place)
        frozen = load_lock(open_lock(place, lock))
        ledger = known_ledger(project) if "ledger" in verification.checks else Ledger({})
    else:
        try:
            match = find_lock(spec)
        except UsageError:
            checked = None
            with suppress(UsageError):  # a project with no records has nothing to verify
                checked = verify(place.parent)
            return Subject(place, project, load(spec), known_ledger(project), checked)
        verification, lock, frozen, ledger = verify(spec), match.locked.lock, match.frozen, match.ledger
    decided = ledger.verdict(lock)
    if decided and not project.run_folder(decided.claim).is_dir():
        help = "bring in the branch that holds it, or restore `locks/`"
        raise RefusedError(f"the result of `{decided.name}` is on another branch or checkout", help)
    return Subject(place, project, frozen, ledger, verification, lock, open_run(project, decided) if decided else None)


def stay_sealed(name: str) -> UsageError:
    return UsageError(f"`{name}` has no finished run, so its data stay sealed", "leave out `--data`")


def replayed(subject: Subject, given: Given, progress: Progress) -> "Replay | None":
    """The run again, if all its data are given or frozen in the lock. A file that was not given is never read."""
    spec, run = subject.frozen.plan.spec, subject.run
    check_names(given, spec.datasets)
    if run is None or run.result.reason == "abandoned":
        if given:
            raise stay_sealed(spec.name)
        return None
    if frozen := sorted(given.keys() - spec.sealed.keys()):
        raise UsageError(f"dataset `{frozen[0]}` is open, so the lock's own copy is used", "leave out its `--data`")
    if absent := sorted(spec.sealed.keys() - given.keys()):
        if given:
            raise UsageError("row-level figures need every sealed dataset", f"add `--data {absent[0]}=FILE`")
        return None
    again = replay(run, subject.frozen, claimed_files(run, subject.frozen, [], given), progress)
    if again.faults:
        raise ChangedError(f"the data do not give the recorded result: {'; '.join(again.faults)}")
    return again
