"""The `explore` command: evaluate a spec on open or stand-in data, as often as one likes."""

from dataclasses import replace
from typing import TYPE_CHECKING

from prespec.audit.contacts import record_contact, with_witnessed
from prespec.audit.data import Given, check_names, fetch_files, parse
from prespec.audit.guarding import sealed_stand_in, still_sealed, unopened_inputs
from prespec.audit.outputs import table_files, writable_folder, write_tables
from prespec.audit.progress import Progress, quiet
from prespec.audit.stand_ins import note_explored
from prespec.records.results import Result
from prespec.records.writer import known_ledger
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
    ledger = with_witnessed(draft, ledger)
    for key, frozen in unopened_inputs(draft, ledger):
        if not open:
            raise still_sealed(resolved.path_of(key), frozen.holder)
        opened[key.partition(".")[2]] = frozen.digest
        holders.add(frozen.holder)
    for name, file in files.items():
        if name not in given:
            check_pin(file.content, file.digest, resolved.datasets[name].sha256, file.shown)
        if held := sealed_stand_in(draft, ledger, name, file):
            if not open:
                raise still_sealed(file.shown, held.holder)
            holders.add(held.holder)
            opened[f"{name} (as sealed)" if held.digest != file.digest else name] = held.digest
        if held or (open and name in resolved.sealed):
            opened[name] = file.digest
    folder = None if out is None else writable_folder(draft.project, out)
    parsed = parse(draft, files)
    if opened:
        record_contact(draft, ledger, opened, holders, kind="opening", command="explore")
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
