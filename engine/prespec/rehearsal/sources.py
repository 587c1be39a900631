"""Read the tables that give a rehearsal its layout. Sealed data and revealing clones are refused.

A clone does not say what it is. It is known by this user's note of making it, or by its recipe beside it. Failing both,
any outcomes are suspect once the ledger holds a revealing clone of that dataset, and aliases mark a blind one.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prespec.audit.contacts import with_witnessed
from prespec.audit.data import DataFile, Given, check_names, fetch_given
from prespec.audit.guarding import sealed_stand_in, still_sealed, unopened_inputs
from prespec.audit.stand_ins import note_explored, noted_as_revealing
from prespec.errors import AbsentColumnsError, RefusedError
from prespec.records.events import Touched
from prespec.records.ledger import Ledger
from prespec.spec.loading import Draft
from prespec.spec.plan import Plan
from prespec.tables.aliases import holds_alias
from prespec.tables.declarations import Dataset
from prespec.tables.freezing import thaw_dataset
from prespec.tables.reading import read_dataset, read_table
from prespec.tables.table import Coded, Table, present


class Sources(NamedTuple):
    tables: dict[str, Table]
    """Those given and the open ones, as read."""
    digests: dict[str, str]
    """Of each that was given."""
    clones: frozenset[str]
    """The datasets whose outcomes are known, or look, to be a blind clone's."""


def read_sources(draft: Draft, ledger: Ledger, given: Given) -> Sources:
    spec = draft.plan.spec
    check_names(given, spec.datasets)
    ledger = with_witnessed(draft, ledger) if given else ledger
    for key, frozen in unopened_inputs(draft, ledger):
        raise still_sealed(spec.path_of(key), frozen.holder)
    files = {name: fetch_given(name, given) for name in sorted(given)}
    for name, file in files.items():
        if held := sealed_stand_in(draft, ledger, name, file):
            help = "give a design table, a pilot's own data, or a blind clone from `prespec clone`"
            raise RefusedError(still_sealed(file.shown, held.holder).message, help)
    tables = {name: _read(draft.plan, name, file) for name, file in files.items()}
    with_outcomes = {
        name: files[name]
        for name, table in tables.items()
        if any(
            present(table.columns[one]).any() for one in table.columns.keys() & spec.datasets[name].with_role("outcome")
        )
    }
    revealing = {name: _revealing(file) for name, file in with_outcomes.items()}
    for name, file in with_outcomes.items():
        _refuse_revealing(draft, ledger, name, file, revealing[name])
    for name, dataset in spec.datasets.items():
        if not dataset.sealed and name not in given:
            tables[name] = thaw_dataset(draft.inputs[f"datasets.{name}"], dataset)
    note_explored(draft, ledger, {name: file.digest for name, file in with_outcomes.items()})
    clones = (name for name in revealing if revealing[name] is False or _aliased(tables[name], spec.datasets[name]))
    return Sources(tables, {name: file.digest for name, file in files.items()}, frozenset(clones))


def _read(plan: Plan, name: str, file: DataFile) -> Table:
    """A design table may lack the outcomes and the covariates."""
    dataset, spellings = plan.spec.datasets[name], plan.spellings(name)
    try:
        return read_dataset(file.content, dataset, name=file.shown, spellings=spellings)[0]
    except AbsentColumnsError as error:
        declared = dataset.as_read.declared
        if dataset.wide or any(declared[one].role not in ("outcome", "covariate") for one in error.absent):
            raise
        held = {one: column for one, column in declared.items() if one not in error.absent}
        return read_table(file.content, held, name=file.shown, spellings=spellings, sheet=dataset.sheet)[0]


def _aliased(table: Table, dataset: Dataset) -> bool:
    return any(
        holds_alias(name, column.role, values.levels)
        for name, column in dataset.declared.items()
        if isinstance(values := table.columns.get(name), Coded)
    )


def _revealing(file: DataFile) -> bool | None:
    """None unless it is known to be a clone."""
    revealing = noted_as_revealing(file.digest)
    with suppress(OSError, ValueError, KeyError, TypeError):
        recipe = json.loads(Path(f"{file.path}.recipe.json").read_bytes())
        if recipe["clone"] == file.digest:
            revealing = revealing or recipe["keep"] == "all" or recipe["recorded"] == "opening"
    return revealing


def _refuse_revealing(draft: Draft, ledger: Ledger, name: str, file: DataFile, revealing: bool | None) -> None:
    help = "give a blind clone (`--keep none`), or a table without the outcome columns"
    if revealing:
        raise RefusedError(f"`{file.shown}` is a clone that can show the result, so its error rates are wrong", help)
    made = (event for event in ledger.contacts.values() if isinstance(event, Touched) and event.command == "clone")
    if revealing is None and any(
        event.kind == "opening" and event.name == draft.plan.spec.name and name in event.data for event in made
    ):
        message = f"a clone of `{name}` that can show the result is on record, and `{file.shown}` may be it"
        raise RefusedError(message, help)
