"""The `explore` command: evaluate a spec on open or stand-in data, as often as one likes."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from prespec.audit.data import Given, check_names, fetch_files, parse
from prespec.audit.guarding import sealed_by, still_sealed, unopened_inputs
from prespec.audit.outputs import table_files, writable_folder, write_tables
from prespec.audit.progress import Progress, quiet
from prespec.audit.stand_ins import note_explored, record_explorations
from prespec.errors import UsageError
from prespec.records.events import Touched
from prespec.records.ledger import Ledger
from prespec.records.results import Result
from prespec.records.shelf import Events
from prespec.records.witness import UnreachableError, Witness, witness_at
from prespec.records.writer import Entry, Writer, known_ledger
from prespec.spec.loading import Draft, PathLike, load
from prespec.tables.pins import check_pin

if TYPE_CHECKING:
    from prespec.audit.evaluating import Evaluation


def explore(
    spec: PathLike,
    *,
    data: Given | None = None,
    out: PathLike | None = None,
    open: bool = False,
    progress: Progress = quiet,
) -> Result:
    """Evaluate a spec without spending its run. The result is labelled exploratory, and is not recorded.

    `data` gives stand-ins by dataset. A sealed dataset's own file is refused with `RefusedError`, unless `open` is
    set: that is an opening, and is written to the ledger before anything is computed.
    """
    given = data or {}
    return exploration(load(spec, replaced=given.keys()), given, progress, out=out, open=open).result


def exploration(
    draft: Draft, given: Given, progress: Progress, *, out: PathLike | None = None, open: bool = False
) -> "Evaluation":
    resolved, ledger = draft.plan.spec, known_ledger(draft.project)
    check_names(given, resolved.datasets)
    if not open and (own := [dataset.path for name, dataset in resolved.sealed.items() if name not in given]):
        raise still_sealed(own[0], resolved.name)
    progress("reading the data")
    files = fetch_files(draft, given)
    opened, holders = {}, set()
    ledger = _with_witnessed(draft, ledger)
    for key, frozen in unopened_inputs(draft, ledger):
        if not open:
            raise still_sealed(resolved.path_of(key), frozen.holder)
        opened[key.partition(".")[2]] = frozen.digest
        holders.add(frozen.holder)
    for name, file in files.items():
        if name not in given:
            check_pin(file.content, file.digest, resolved.datasets[name].sha256, file.shown)
        if held := sealed_by(draft, ledger, file.path, file.digest):
            if not open:
                raise still_sealed(file.shown, held.holder)
            holders.add(held.holder)
            opened[f"{name} (as sealed)" if held.digest != file.digest else name] = held.digest
        if held or (open and name in resolved.sealed):
            opened[name] = file.digest
    folder = None if out is None else writable_folder(draft.project, out)
    parsed = parse(draft, files)
    if opened:
        _record_opening(draft, ledger, opened, holders)
    seen = {
        name: files[name].digest if name in files else draft.originals[f"datasets.{name}"] for name in resolved.datasets
    }
    note_explored(draft, ledger, {name: seen[name] for name in seen.keys() - opened.keys()})

    from prespec.audit.evaluating import evaluate

    evaluation = evaluate(draft.plan, parsed.tables, progress)
    if folder is not None:
        write_tables(folder, table_files(evaluation))
    labelled = evaluation.result.model_copy(update={"exploratory": True, "not_prespecified_because": "an exploration"})
    return replace(evaluation, result=labelled)


def _with_witnessed(draft: Draft, ledger: Ledger) -> Ledger:
    """Another checkout may have sealed or checked these data. Exploring still works where no witness answers."""
    spec, events = draft.plan.spec, Events()
    witnesses = [locked.witness for locked in ledger.locks.values() if locked.witness]
    for at in dict.fromkeys([*witnesses, *([witness_at(draft.project, ledger, spec.witness)] if spec.witness else [])]):
        with suppress(UnreachableError, UsageError):
            Witness(draft.project, at).fetch(events)
    return Ledger(ledger.events | events.parsed) if events.parsed else ledger


def _record_opening(draft: Draft, ledger: Ledger, data: dict[str, str], holders: set[str]) -> None:
    """It goes to the spec's witness or, without one, to that of a lock that sealed these data."""
    spec = draft.plan.spec
    theirs = (
        locked.witness for locked in ledger.locks.values() if locked.witness and locked.name in {spec.name, *holders}
    )
    witness = witness_at(draft.project, ledger, spec.witness) if spec.witness else next(theirs, None)
    writer = Writer(draft.project, witness)
    record_explorations(draft, writer, ledger, data)
    writer.append(
        lambda known: Entry(
            Touched(kind="opening", command="explore", parents=known.heads, name=spec.name, lock=None, data=data)
        )
    )
