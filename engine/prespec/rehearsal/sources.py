"""Read the tables that give a rehearsal its layout. Sealed data are refused, under any name."""

from pathlib import Path

from prespec.audit.contacts import with_witnessed
from prespec.audit.data import Given, check_names, fetch, read_file
from prespec.audit.guarding import sealed_by, still_sealed, unopened_inputs
from prespec.audit.stand_ins import note_explored
from prespec.records.ledger import Ledger
from prespec.spec.loading import Draft
from prespec.tables.freezing import thaw_dataset
from prespec.tables.table import Table


def layout_tables(draft: Draft, ledger: Ledger, given: Given) -> tuple[dict[str, Table], dict[str, str]]:
    """The tables given and the open ones, as read; and the digest of each that was given."""
    spec = draft.plan.spec
    check_names(given, spec.datasets)
    ledger = with_witnessed(draft, ledger) if given else ledger
    for key, frozen in unopened_inputs(draft, ledger):
        raise still_sealed(spec.path_of(key), frozen.holder)
    files = {name: fetch(name, Path(path), str(path)) for name, path in sorted(given.items())}
    for file in files.values():
        if held := sealed_by(draft, ledger, file.path, file.digest):
            raise still_sealed(file.shown, held.holder)
    tables = {name: read_file(draft.plan, name, file)[0] for name, file in files.items()}
    for name, dataset in spec.datasets.items():
        if not dataset.sealed and name not in given:
            tables[name] = thaw_dataset(draft.inputs[f"datasets.{name}"], dataset)
    digests = {name: file.digest for name, file in files.items()}
    note_explored(draft, ledger, digests)
    return tables, digests
