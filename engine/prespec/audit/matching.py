"""Find the lock that a spec's files now stand for, or say how they have changed since."""

import os
from dataclasses import dataclass

from prespec.errors import ChangedError, RefusedError, SpecError, UsageError
from prespec.records.base import short
from prespec.records.events import Locked
from prespec.records.ledger import Ledger
from prespec.records.locks import open_lock
from prespec.records.project import Project
from prespec.records.writer import known_ledger
from prespec.spec.comparing import changed_parts
from prespec.spec.files import Files
from prespec.spec.loading import Draft, Frozen, PathLike, files_of, load_files, load_lock


@dataclass(frozen=True)
class Match:
    draft: Draft
    locked: Locked
    frozen: Frozen
    """What the lock holds. A run uses this, not the draft."""
    ledger: Ledger

    @property
    def project(self) -> Project:
        return self.draft.project


def frozen_in(project: Project, lock: str) -> Frozen | None:
    """None for a lock that is known here only by a copy of its event."""
    folder = project.lock_folder(lock)
    return load_lock(open_lock(folder, lock)) if (folder / "events").is_dir() else None


def equal_lock(draft: Draft, ledger: Ledger) -> Match | None:
    """The lock that resolves equal to the draft. Of several, as when two spellings were merged, the one furthest on."""
    named = [locked for locked in ledger.locks.values() if locked.name == draft.plan.spec.name]
    for locked in sorted(named, key=lambda locked: (not ledger.claims[locked.lock], locked.lock in ledger.retired_by)):
        if (frozen := frozen_in(draft.project, locked.lock)) and not changed_parts(frozen, draft):
            return Match(draft, locked, frozen, ledger)
    return None


def current_locks(files: Files, name: str | None, ledger: Ledger) -> list[Locked]:
    """The locks in force that were made under this name or from this file, newest first."""
    path = files.project.relative(files.spec)
    return [
        locked
        for locked in reversed(ledger.locks.values())
        if (locked.name == name or locked.spec == path) and locked.lock not in ledger.retired_by
    ]


def amendment_lines(lock: str) -> str:
    return f"\n\namends:\n  lock: {lock}\n  reason: say here what changed, and why\n"


def changed_since(draft: Draft, locked: Locked) -> ChangedError:
    frozen = frozen_in(draft.project, locked.lock)
    parts = changed_parts(frozen, draft) if frozen else []
    where = ", ".join(parts[:6]) + (f" and {len(parts) - 6} more" if len(parts) > 6 else "")
    message = f"`{draft.source.file}` has changed since it was locked as {short(locked.lock)}"
    message += f": {where}" if frozen else ", on another branch or checkout"
    amends = draft.plan.spec.amends
    if amends and amends.lock == locked.lock:
        return ChangedError(message, f"the amendment is not locked yet: `prespec lock {draft.source.file}`")
    verb = "replace its `amends` with" if amends else "add"
    return ChangedError(
        message, f"undo the change, or {verb} these lines and lock it again:{amendment_lines(locked.lock)}"
    )


def find_lock(spec: PathLike) -> Match:
    """Raises `ChangedError` if the spec differs from its lock, and `UsageError` if it has none."""
    files, shown = files_of(spec), os.fspath(spec)
    ledger = known_ledger(files.project)
    try:
        draft = load_files(files, shown)
    except SpecError as error:
        if not files.spec.is_file() or not (current := current_locks(files, None, ledger)):
            raise
        message = f"`{shown}` has changed since it was locked as {short(current[0].lock)}, and is no longer valid:"
        raise ChangedError(f"{message}\n\n{error}") from None
    if match := equal_lock(draft, ledger):
        return match
    current = current_locks(files, draft.plan.spec.name, ledger)
    if held := [locked for locked in current if (files.project.lock_folder(locked.lock) / "events").is_dir()]:
        raise changed_since(draft, held[0])
    if current:
        raise elsewhere(current[0], ledger)
    raise UsageError(f"`{shown}` is not locked", f"lock it first: `prespec lock {shown}`")


def elsewhere(locked: Locked, ledger: Ledger) -> RefusedError:
    state = ledger.state(locked.lock)
    how = {"locked": "was locked", "claimed": "was claimed"}.get(state, f"was already run, with the verdict {state},")
    message = f"`{locked.name}` {how} as {short(locked.lock)}, but that lock's folder is not here"
    return RefusedError(message, "bring in the branch that holds it, or restore `locks/`")
