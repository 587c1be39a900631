"""The `verify` command. It writes no record, and opens no socket unless asked to consult the witness.

The checklist:

1. ledger: every event matches its digest, names events that exist, and follows what it rests on.
2. locks: every lock holds exactly what was frozen.
3. results: every result and recipe is the one its verdict names, and follows from its own statistics.
4. once: no lock has two claims or two verdicts.
5. git history: no record that was ever committed is gone.
6. witness: it and this copy hold the same events.
7. timestamps: each is a trusted authority's, for the digest that it names.
8. replay: the data give the recorded result again.
9. rehearsals, if any are attached: each matches its digest, and agrees with itself.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from prespec.audit.consistency import lock_faults, order_faults, repeated_runs, run_faults
from prespec.audit.data import Given, check_names
from prespec.audit.evidence import Finding, against_git, against_witness
from prespec.audit.matching import find_lock
from prespec.audit.outputs import writable_folder, write_tables
from prespec.audit.progress import Progress, quiet
from prespec.audit.replaying import claimed_files, replay
from prespec.audit.stamping import Roots, against_roots
from prespec.audit.standing import doubt
from prespec.errors import ChangedError, UsageError, counted
from prespec.records.attachments import Attachments
from prespec.records.base import Part, short
from prespec.records.events import Decided, Locked
from prespec.records.history import project_at
from prespec.records.ledger import Ledger
from prespec.records.locks import digest_of_folder, open_lock
from prespec.records.runs import open_run
from prespec.records.shelf import HEX, Events, Shelf, read_record, record_entries
from prespec.spec.loading import Frozen, PathLike, load_lock

_EVIDENCE = ("git_history", "witness", "timestamps")


class Checked(Part):
    status: Literal["passed", "failed", "absent"]
    summary: str
    faults: tuple[str, ...]
    remarks: tuple[str, ...]


class Verification(Part):
    verified: bool
    checks: dict[str, Checked]
    evidence: dict[str, bool]
    """Which of `lock`, `git_history`, `witness` and `timestamps` were found, and held."""

    @property
    def exit_code(self) -> int:
        return 0 if self.verified else ChangedError.exit_code


class VerificationError(ChangedError):
    """A check failed. `verification` holds the whole checklist."""

    def __init__(self, verification: Verification) -> None:
        super().__init__("\n".join(fault for checked in verification.checks.values() for fault in checked.faults))
        self.args = (verification,)
        self.verification = verification


def verify(
    path: PathLike = ".",
    *,
    replay: bool = False,
    data: Given | None = None,
    out: PathLike | None = None,
    witness: bool = False,
    roots: Roots = (),
    progress: Progress = quiet,
) -> Verification:
    """Check the records of the project at `path`, and raise `VerificationError` if anything has changed.

    `path` may also be a spec, which must still equal its lock, or a lock's folder on its own. `replay` recomputes the
    recorded runs (only the spec's, if one is given) from `data` or the files in place, and `out` gets their
    row-level tables. `witness` consults the git witness. `roots` are PEM files of the time-stamping authorities that
    you trust.
    """
    place = Path(os.path.realpath(path))
    if not place.exists():
        raise UsageError(f"there is no file or folder `{os.fspath(path)}`")
    if (data or out) and not replay:
        raise UsageError("`--data` and `--out` go with `--replay`")
    alone = (place / "lock.json").is_file() or bool(HEX.fullmatch(place.name))
    if alone and not _among_records(place):
        if replay or witness or roots:
            raise UsageError(
                "a lock on its own has no run to replay and no ledger to compare", "give the project's folder"
            )
        return _concluded({"locks": _lock_alone(place)})
    verifier = _Verifier(Shelf.read(project_at(place)), progress)
    findings = verifier.checklist(consult=witness)
    findings["timestamps"] = against_roots(verifier.ledger, roots)  # 7
    attached = Attachments.read(verifier.project)
    if attached.sound or attached.problems:  # 9
        summary = f"{counted(len(attached.sound), 'rehearsal')}, as attached"
        findings["rehearsals"] = Finding(summary, faults=attached.problems)
    elif not verifier.shelf.events.parsed and not any(finding.faults for finding in findings.values()):
        raise UsageError(f"there is nothing to verify: `{verifier.project.root}` has no locks")
    only = f"sha256:{place.name}" if alone else None
    if place.is_file() and not any(finding.faults for finding in findings.values()):
        findings["spec"] = Finding("equals its lock")
        with _noting(findings["spec"]):
            only = find_lock(path).locked.lock
    if replay and not any(finding.faults for finding in findings.values()):
        findings["replay"] = verifier.replay(only, [place.parent] * place.is_file(), data or {}, out)
    return _concluded(findings)


@contextmanager
def _noting(finding: Finding) -> Iterator[None]:
    try:
        yield
    except ChangedError as error:
        finding.faults.append(error.message)


def _concluded(findings: dict[str, Finding]) -> Verification:
    checks = {
        name: Checked(
            status="failed" if finding.faults else "passed" if finding.found else "absent",
            summary=counted(len(finding.faults), "fault") if finding.faults else finding.summary,
            faults=tuple(finding.faults),
            remarks=tuple(finding.remarks),
        )
        for name, finding in findings.items()
    }
    held = {name for name, checked in checks.items() if checked.status == "passed"}
    verification = Verification(
        verified=not any(checked.faults for checked in checks.values()),
        checks=checks,
        evidence={"lock": "locks" in held} | {name: name in held for name in _EVIDENCE},
    )
    if not verification.verified:
        raise VerificationError(verification)
    return verification


def _among_records(lock: Path) -> bool:
    """A folder that merely has the name `locks` is no project's."""
    marks = (".gitattributes", ".local", "events", "runs")
    return lock.parent.name == "locks" and any((lock.parent / mark).exists() for mark in marks)


def _lock_alone(folder: Path) -> Finding:
    digest = digest_of_folder(folder)
    finding = Finding(f"{digest} is whole")
    if not HEX.fullmatch(folder.name):
        finding.remarks.append("the folder was renamed, so compare that digest with the one you were given")
    with _noting(finding):
        plan, events = load_lock(open_lock(folder, digest)).plan, Events()
        for name in record_entries(folder / "events", "events"):
            shown = f"events/{name}"
            events.add(read_record(folder / shown, f"sha256:{name.removesuffix('.json')}", shown), shown)
        for event in events.parsed.values():
            if isinstance(event, Locked) and event.lock == digest:
                finding.faults += lock_faults(event, plan)
            else:
                finding.faults.append(f"the folder's {event.kind} event is not that of lock {short(digest)}")
    return finding


@dataclass
class _Verifier:
    shelf: Shelf
    progress: Progress
    frozen: dict[str, Frozen] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.project = self.shelf.project
        self.ledger = Ledger(self.shelf.events.rooted())

    def checklist(self, *, consult: bool) -> dict[str, Finding]:
        ledger, events = self.ledger, counted(len(self.ledger.events), "event")
        self.progress("checking the records")
        return {
            "ledger": Finding(f"{events}, unbroken", faults=self.shelf.problems or list(order_faults(ledger))),  # 1
            "locks": self._locks(),  # 2
            "results": self._results(),  # 3
            "once": Finding("no lock was run twice", faults=list(repeated_runs(ledger))),  # 4
            "git_history": against_git(self.shelf),  # 5
            "witness": against_witness(self.shelf, ledger, consult=consult),  # 6
        }

    def _locks(self) -> Finding:
        finding = Finding("")
        for digest, event in self.shelf.events.parsed.items():
            if isinstance(event, Locked) and digest in self.shelf.at_home:
                with _noting(finding):
                    self.frozen[event.lock] = load_lock(open_lock(self.project.lock_folder(event.lock), event.lock))
                    finding.faults += lock_faults(event, self.frozen[event.lock].plan)
        if not finding.faults and (absent := len(self.ledger.locks.keys() - self.frozen.keys())):
            finding.remarks.append(f"known only from another branch or the witness: {counted(absent, 'lock')}")
        finding.summary = f"{counted(len(self.frozen), 'lock')}, as frozen"
        finding.found = bool(self.ledger.locks)
        return finding

    def _results(self) -> Finding:
        finding, whole = Finding(""), 0
        for digest, event in self.shelf.events.parsed.items():
            if not isinstance(event, Decided):
                continue
            if digest not in self.shelf.at_home:
                finding.remarks.append(
                    f"the result of `{event.name}` ({event.verdict}) is on another branch or checkout"
                )
                continue
            with _noting(finding):
                run, frozen = open_run(self.project, event), self.frozen.get(event.lock)
                finding.faults += run_faults(
                    self.ledger, event, run.result, run.recipe, frozen.plan if frozen else None
                )
                whole += 1
            claim = self.ledger.claims[event.lock].get(event.claim)
            if claim and event.prespecified and (why := doubt(self.ledger, event.lock, claim.data.values())):
                finding.remarks.append(f"`{event.name}` no longer counts as prespecified: {why}")
        finding.remarks += [
            f"`{locked.name}` is claimed and has no verdict yet"
            for lock, locked in self.ledger.locks.items()
            if self.ledger.state(lock) == "claimed"
        ]
        finding.summary, finding.found = (
            (f"{counted(whole, 'result')}, as recorded", True) if whole else ("none yet", False)
        )
        return finding

    def replay(self, only: str | None, homes: list[Path], given: Given, out: PathLike | None) -> Finding:  # 8
        runs = [
            event
            for digest, event in self.ledger.events.items()
            if isinstance(event, Decided) and digest in self.shelf.at_home and event.reason != "abandoned"
            if only in (None, event.lock) and event.lock in self.frozen
        ]
        if not runs:
            raise UsageError(
                "there is no recorded run to replay", "a replay never makes a verdict; that takes `prespec run`"
            )
        if out is not None and len(runs) > 1:
            raise UsageError("`--out` takes the tables of one run", "give `verify` that run's spec")
        check_names(given, {name for decided in runs for name in self.frozen[decided.lock].plan.spec.sealed})
        finding = Finding(f"{counted(len(runs), 'run')} recomputed, with the recorded result")
        for decided in runs:
            self.progress(f"replaying {decided.name}")
            run, frozen, locked = (
                open_run(self.project, decided),
                self.frozen[decided.lock],
                self.ledger.locks[decided.lock],
            )
            with _noting(finding):
                files = claimed_files(run, frozen, [*homes, (self.project.root / locked.spec).parent], given)
                again = replay(run, frozen, files, self.progress)
                finding.faults += [f"`{decided.name}` ({short(decided.lock)}): {fault}" for fault in again.faults]
                finding.remarks += [f"`{decided.name}`: {remark}" for remark in again.remarks]
                if out is not None and not again.faults:
                    write_tables(writable_folder(self.project, out), again.tables)
        return finding
