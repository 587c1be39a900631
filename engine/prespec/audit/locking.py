"""The `lock` command: freeze a spec with a copy of each input."""

from prespec.audit.guarding import sealed_files, still_sealed, unopened_inputs
from prespec.audit.matching import amendment_lines, changed_since, current_locks, equal_lock
from prespec.audit.open_gates import refuse_doomed
from prespec.audit.roots import refuse_second_root
from prespec.audit.stand_ins import unrecorded_opening
from prespec.audit.standing import not_prespecified_because
from prespec.errors import Diagnostic, RefusedError, SpecError
from prespec.records.base import Part, digest_of, short
from prespec.records.events import Locked, WitnessAt
from prespec.records.ledger import Ledger
from prespec.records.locks import LockRecord, lock_files
from prespec.records.witness import UnreachableError, witness_at
from prespec.records.writer import Entry, Writer, known_ledger
from prespec.spec.loading import Draft, Frozen, PathLike, load


class Lock(Part):
    lock: str
    """The digest."""
    name: str
    created: bool
    """False if the spec was locked already."""
    folder: str
    amends: str | None
    state: str
    prespecified: bool
    """As far as can be told before the data arrive."""
    warnings: tuple[str, ...]


def lock(spec: PathLike) -> Lock:
    """Freeze a spec. Locking an unchanged spec again changes nothing; a changed one needs `amends`."""
    draft = load(spec)
    if draft.plan.spec.decision is None:
        help = "add `decision` with a `pass_if` list; until then the spec can only be explored"
        raise SpecError([draft.source.locate(Diagnostic("S011", "a spec needs a `decision` to be locked", help=help))])
    warnings = [f"{warning.message} (line {warning.line})" for warning in draft.warnings]
    ledger, created = known_ledger(draft.project), None
    if equal_lock(draft, ledger) is None:
        _new_lock(draft, ledger)  # a refusal that needs no witness leaves nothing behind
        refuse_doomed(draft)
        own, amended = _witnesses(draft, ledger)
        refuse_second_root(draft, own)
        try:
            ledger, created = Writer(draft.project, amended or own).append(lambda known: _new_lock(draft, known))
        except UnreachableError as error:
            if amended not in (None, own):
                raise  # other checkouts would never learn that the old lock is retired
            ledger, created = Writer(draft.project).append(lambda known: _new_lock(draft, known))
            warnings.append(f"{error.message}; it learns of this lock at the next `check` or `run`")
    match = equal_lock(draft, ledger)
    assert match is not None
    digest, resolved = match.locked.lock, match.frozen.plan.spec
    pins = [dataset.sha256 for dataset in resolved.sealed.values() if dataset.sha256]
    explored = filter(None, (unrecorded_opening(draft, ledger, pin) for pin in pins))
    foreseen = Ledger(ledger.events | {digest_of(event.to_bytes()): event for event in explored})
    because = not_prespecified_because(resolved, foreseen, digest, pins)
    if because:
        needed = (
            "; it runs only once amended with `post_hoc: <reason>`" if resolved.sealed and not resolved.post_hoc else ""
        )
        warnings.append(f"not prespecified: {because}{needed}")
    if successor := ledger.retired_by.get(digest):
        warnings.append(f"this lock was retired by {short(successor.lock)}")
    return Lock(
        lock=digest,
        name=resolved.name,
        created=created is not None,
        folder=str(draft.project.lock_folder(digest)),
        amends=match.locked.amends,
        state=ledger.state(digest),
        prespecified=because is None,
        warnings=tuple(warnings),
    )


def digest_for(draft: Draft, ledger: Ledger) -> str:
    """That of the spec's lock, or of the one that it would get."""
    return match.locked.lock if (match := equal_lock(draft, ledger)) else digest_of(lock_record(draft).to_bytes())


def lock_record(draft: Frozen) -> LockRecord:
    inputs = {key: digest_of(copy) for key, copy in draft.inputs.items()}
    return LockRecord(spec=draft.plan.spec.model_dump(mode="json"), inputs=inputs)


def _witnesses(draft: Draft, ledger: Ledger) -> tuple[WitnessAt | None, WitnessAt | None]:
    """The spec's own, and that of the lock it amends."""
    spec = draft.plan.spec
    amended = ledger.locks.get(spec.amends.lock) if spec.amends else None
    own = witness_at(draft.project, ledger, spec.witness) if spec.witness else None
    return own, amended.witness if amended else None


def _new_lock(draft: Draft, ledger: Ledger) -> Entry | None:
    if equal_lock(draft, ledger):
        return None
    spec = draft.plan.spec
    files = lock_files(lock_record(draft), draft.inputs)
    digest = digest_of(files["lock.json"])
    if digest in ledger.locks:  # another checkout locked the very same: its event is this lock's too
        return Entry(ledger.locks[digest], files)
    check_amendment(draft, ledger)
    for key, held in unopened_inputs(draft, ledger):
        raise still_sealed(spec.path_of(key), held.holder)
    event = Locked(
        parents=ledger.heads,
        name=spec.name,
        lock=digest,
        spec=draft.project.relative(draft.files.spec),
        amends=spec.amends and spec.amends.lock,
        reason=spec.amends and spec.amends.reason,
        witness=_witnesses(draft, ledger)[0],
        sealed=sealed_files(draft),
        opened={name: draft.originals[f"datasets.{name}"] for name in spec.datasets.keys() - spec.sealed.keys()},
    )
    return Entry(event, files)


def check_amendment(draft: Draft, ledger: Ledger) -> None:
    amends = draft.plan.spec.amends
    current = current_locks(draft.files, draft.plan.spec.name, ledger)
    if amends is None:
        if current:
            raise changed_since(draft, current[0])
        return
    help = f"its lock in force is named by these lines:{amendment_lines(current[0].lock)}" if current else None
    if amends.lock not in ledger.locks:
        unknown = Diagnostic(
            "S101", "this project has no such lock", ("amends", "lock"), help or "see `prespec status`"
        )
        raise SpecError([draft.source.locate(unknown)])
    if current and amends.lock not in (locked.lock for locked in current):
        raise changed_since(draft, current[0])
    if successor := ledger.retired_by.get(amends.lock):
        help = f"amend its successor instead:{amendment_lines(successor.lock)}"
        raise RefusedError(f"lock {short(amends.lock)} was already retired by {short(successor.lock)}", help)
