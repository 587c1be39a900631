"""Validate a changed spec, hold it to its lock, and compare it with what it was; and show the locks that none shows."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prespec.audit.guarding import sealed_files, unopened_inputs
from prespec.audit.locking import check_amendment
from prespec.audit.matching import amendment_lines, changed_since, current_locks, equal_lock, frozen_in
from prespec.audit.open_gates import refuse_doomed
from prespec.audit.rehearsed import known_as, names_of, rehearsed
from prespec.errors import ChangedError, DataError, Diagnostic, PrespecError, SpecError
from prespec.records.base import digest_of, short
from prespec.records.events import Locked
from prespec.records.ledger import Ledger
from prespec.records.project import Project
from prespec.reviewing.chances import compared
from prespec.reviewing.exposure import Exposure
from prespec.reviewing.findings import LockDiff, Objection, RehearsalReview, SpecReview
from prespec.reviewing.pairing import Pair, Version
from prespec.reviewing.projects import Projects
from prespec.spec.changes import changes, overall
from prespec.spec.comparing import changed_parts
from prespec.spec.files import Files, same_file
from prespec.spec.loading import Draft, Frozen, files_of, load_files
from prespec.spec.wording import plan_in_words

Reviewed = tuple[SpecReview, list[Objection]]


def review_spec(pair: Pair, projects: Projects) -> Reviewed:
    old, bound = _at_base(pair.old, projects) if pair.old else (None, [])
    if pair.new is None:
        assert pair.old is not None
        return _removed(pair.old, bound)
    file, files = pair.new.file, files_of(projects.branch.top / pair.new.file)
    ledger = projects.ledger(files.project.root)
    found = SpecReview(
        file=file,
        name=pair.new.name,
        change="new" if pair.old is None else "edited" if pair.touched else "locked",
        moved_from=pair.old.file if pair.old and pair.old.file != file else None,
        state="invalid",
    )
    # Nothing more is said of a spec that takes in sealed data: a diff or an error could quote their rows.
    if sealed := _sealed_in_place(pair.new, files, ledger):
        return found, sealed
    try:
        draft = load_files(files, file)
    except SpecError as error:
        return found, [_invalid(mistake, file) for mistake in error.diagnostics if mistake.severity == "error"]
    if copies := list(unopened_inputs(draft, ledger)):
        return found, [_sealed(file, draft.plan.spec.path_of(key), held.holder) for key, held in copies]

    moves = changes(old, draft) if old else []
    lock, objections, against = None, [], None
    with suppress(ChangedError):  # a damaged lock, which is an objection of its own
        lock = match.locked.lock if (match := equal_lock(draft, ledger)) else None
        in_force = bound or current_locks(files, draft.plan.spec.name, ledger)
        if lock is None or moves or not old or any(locked.lock not in ledger.locks for locked in bound):
            objections = _unamended(draft, ledger, lock, bound)
        amends = draft.plan.spec.amends
        other = in_force[0].lock if objections and in_force else amends.lock if amends else None
        against = _against(draft.project, other if other in ledger.locks else None, draft)
    if objections and (first := next(iter(against.changes if against else moves), None)):
        objections = [one.model_copy(update={"line": one.line or first.line}) for one in objections]
    state = ledger.state(lock) if lock else "changed" if objections else "draft"
    try:
        refuse_doomed(draft)
    except SpecError as error:
        objections += [_invalid(mistake, file) for mistake in error.diagnostics]
    found = found.model_copy(
        update={
            "state": state,
            "lock": lock,
            "direction": overall(moves) if old else None,
            "changes": tuple(moves),
            "against_lock": against,
            "plan": () if old else tuple(plan_in_words(draft.plan)),
            "warnings": draft.warnings,
            "rehearsal": _rehearsal(projects, draft.project, draft, lock, old, against),
        }
    )
    return _exposed(found, Exposure(projects, draft.project.root, draft, sealed_files(draft), lock)), objections


def unmatched_locks(root: Path, projects: Projects, reviewed: list[Reviewed]) -> Iterator[Reviewed]:
    """The locks that the branch added to a project, and that none of its reviewed files equals."""
    project, ledger, top = Project(root), projects.ledger(root), projects.branch.top
    here = [spec for spec, _ in reviewed if spec.change != "removed" and Project.at(top / spec.file).root == root]
    # A file that amends the lock, or is already objected to for not doing so, answers for it.
    answered = {spec.against_lock.lock for spec in here if spec.against_lock}
    for lock, locked in {event.lock: event for event in projects.added(root) if isinstance(event, Locked)}.items():
        file, objections = projects.branch.name(root / locked.spec), []
        shown = [spec.lock for spec in here if spec.lock and spec.name == locked.name]
        if lock in shown:
            continue
        found = SpecReview(file=file, name=locked.name, change="unmatched", state=ledger.state(lock), lock=lock)
        with suppress(ChangedError):  # a damaged lock, which is an objection of its own
            if frozen := frozen_in(project, lock):
                if any((same := frozen_in(project, one)) and not changed_parts(same, frozen) for one in shown):
                    continue
                if lock not in ledger.retired_by and lock not in answered:
                    objections.append(
                        Objection(
                            kind="unmatched",
                            message=f"the new lock {short(lock)} of `{locked.name}` is in force, but no spec equals it",
                            file=file,
                            help="commit the spec as it was locked, or lock a spec that replaces it with these lines:",
                            excerpt=amendment_lines(lock).strip(),
                        )
                    )
                against = _against(project, locked.amends, frozen)
                plan = () if against else tuple(plan_in_words(frozen.plan))
                rehearsal = _rehearsal(projects, project, frozen, lock, None, against)
                found = found.model_copy(update={"against_lock": against, "plan": plan, "rehearsal": rehearsal})
                found = _exposed(found, Exposure(projects, root, frozen, locked.sealed, lock))
        yield found, objections


def _against(project: Project, lock: str | None, new: Frozen) -> LockDiff | None:
    if not (lock and (old := frozen_in(project, lock))):
        return None
    since = changes(old, new)
    return LockDiff(lock=lock, direction=overall(since), changes=tuple(since))


def _rehearsal(
    projects: Projects, project: Project, new: Frozen, lock: str | None, old: Frozen | None, against: LockDiff | None
) -> RehearsalReview | None:
    if not (attached := projects.rehearsals(project.root)):
        return None
    with suppress(ChangedError):  # a damaged lock, which is an objection of its own
        ledger, digests = projects.ledger(project.root), known_as(project, new, lock)
        versions = [(old, _lock_of(old, project, ledger))] if old else []
        if against and (amended := frozen_in(project, against.lock)):
            versions.append((amended, against.lock))
        earlier = (known_as(project, *version) for version in versions)
        before = rehearsed(attached, next((known for known in earlier if known.isdisjoint(digests)), set()))
        names = names_of(new, ledger).union(frozen.plan.spec.name for frozen, _ in versions)
        return compared(before.current.values(), rehearsed(attached, digests, names))
    return None


def _lock_of(old: Frozen, project: Project, ledger: Ledger) -> str | None:
    named = (lock for lock, locked in ledger.locks.items() if locked.name == old.plan.spec.name)
    return next((lock for lock in named if (held := frozen_in(project, lock)) and not changed_parts(held, old)), None)


def _exposed(found: SpecReview, exposure: Exposure) -> SpecReview:
    because = exposure.not_prespecified_because()
    neighbours, nearest = exposure.neighbours(besides=[found.against_lock.lock] if found.against_lock else [])
    return found.model_copy(
        update={
            "seen": exposure.seen(),
            "prespecified": because is None,
            "not_prespecified_because": because,
            "neighbours": neighbours,
            "against_nearest": nearest,
        }
    )


def _at_base(version: Version, projects: Projects) -> tuple[Draft | None, list[Locked]]:
    """The spec as it was, if valid, and its locks that are still in force, whatever it is called now."""
    path, old = projects.branch.top / version.file, None
    project, place = projects.former(path)
    ledger = projects.ledger(project.root)
    files = Files(project.root / place, project)
    with suppress(SpecError, ChangedError):
        old = load_files(projects.branch.fork.files(path), version.file)
        moved = Draft(old.plan, old.inputs, files, old.source, old.originals, ())
        if match := equal_lock(moved, ledger):
            return old, [] if match.locked.lock in ledger.retired_by else [match.locked]
    return old, current_locks(files, version.name, ledger)


def _unamended(draft: Draft, ledger: Ledger, lock: str | None, bound: list[Locked]) -> list[Objection]:
    file, amends = draft.source.file, draft.plan.spec.amends
    line = {locked.lock for locked in ledger.lineage(lock or (amends.lock if amends else ""))}
    try:
        if bound and not any(locked.lock in ledger.locks for locked in bound):
            raise ChangedError(
                f"`{file}` has left the project that holds its lock {short(bound[0].lock)}",
                "keep a locked spec and its `locks/` together",
            )
        if lock is None:
            check_amendment(draft, ledger)
        if bound and line.isdisjoint(locked.lock for locked in bound):
            raise changed_since(draft, bound[0])
    except SpecError as error:
        return [_invalid(mistake, file) for mistake in error.diagnostics]
    except PrespecError as error:
        help, lines = _apart(error.help)
        return [Objection(kind="unamended", message=error.message, file=file, help=help, excerpt=lines)]
    return []


def _removed(version: Version, bound: list[Locked]) -> Reviewed:
    found = SpecReview(file=version.file, name=version.name, change="removed", lock=bound[0].lock if bound else None)
    if found.lock is None:
        return found, []
    objection = Objection(
        kind="unamended",
        message=f"`{version.file}` was removed, but its lock {short(found.lock)} is in force",
        file=version.file,
        help="restore it, or lock a spec that replaces it with these lines:",
        excerpt=amendment_lines(found.lock).strip(),
    )
    return found, [objection]


def _sealed_in_place(version: Version, files: Files, ledger: Ledger) -> list[Objection]:
    """The inputs that a lock holds sealed by place or pin, found before anything parses them."""
    sealed = [(locked.name, file) for locked in ledger.locks.values() for file in locked.sealed.values()]
    root, found = files.project.root, []
    for written in version.inputs if sealed else ():
        with suppress(DataError):
            path, digest = files.locate(written), digest_of(files.read_frozen(written))
            holders = [name for name, one in sealed if one.sha256 == digest or same_file(root / one.path, path)]
            if holders and not ledger.opened(digest):
                found.append(_sealed(version.file, written, holders[0]))
    return found


def _sealed(file: str, written: str, holder: str) -> Objection:
    message = f"`{written}` is sealed data of `{holder}`, and freezing it would publish its rows"
    return Objection(kind="sealed", message=message, file=file, help="declare it as a sealed dataset, or leave it out")


def _invalid(mistake: Diagnostic, file: str) -> Objection:
    help, lines = _apart(mistake.help)
    start = max(0, (mistake.column or 0) - 100)  # a very long line is cut to the part at fault
    excerpt = lines or (mistake.source or "")[start : start + 160].strip() or None
    message = f"{mistake.message} [{mistake.code}]"
    return Objection(kind="invalid", message=message, file=file, line=mistake.line, help=help, excerpt=excerpt)


def _apart(help: str | None) -> tuple[str | None, str | None]:
    """Advice, and the lines to add that follow it."""
    advice, _, lines = (help or "").partition("\n\n")
    return advice or None, lines.strip() or None
