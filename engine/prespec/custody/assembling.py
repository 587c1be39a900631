"""The one table that a dataset's files are cloned as, and the files that its clone is taken apart into.

Joined files are cloned together: the treatment whose effect must go may be in another file than the outcome, and their
keys need the same codes. Values stay as they were read, so a clone is prepared just as its original is.
"""

from collections.abc import Mapping

import numpy as np

from prespec.custody.aliasing import Maps
from prespec.custody.grid import first_rows
from prespec.errors import UsageError, listed
from prespec.tables import joining
from prespec.tables.catalogue import Catalogue
from prespec.tables.declarations import Column, Dataset
from prespec.tables.melting import as_matrix
from prespec.tables.ordering import group_codes, in_canonical_order
from prespec.tables.table import Table

_HIGHEST: dict[str | None, float] = {"logit": 1 - 1e-5, "asin_sqrt": 1.0}


def refuse_unclonable(catalogue: Catalogue, name: str) -> None:
    def refuse(why: str, help: str) -> UsageError:
        return UsageError(f"dataset `{name}` cannot be cloned: {why}", help)

    if name not in catalogue.main:
        whole = next(main for main in catalogue.main if name in catalogue.files(main))
        raise refuse(f"it is joined into `{whole}`, and must keep matching it", f"clone `{whole}`, which clones both")
    for file in catalogue.files(name):
        dataset, joins = catalogue.datasets[file], catalogue.joins_to(file)
        if len(joins) > 1:
            raise refuse(f"`{file}` is joined more than once", "simulate the stand-ins, with the same keys in each")
        keys = {key for join in (*joins, *dataset.join) for key in join.on}
        if copies := sorted(key for key in keys & dataset.columns.keys() if dataset.columns[key].source):
            raise refuse(f"a join is on the copy {listed(copies)}", "give the key one name in both files")
        if dataset.wide and not (dataset.key and "*" in dataset.wide.pattern):
            raise refuse(
                f"the matrix `{file}` could not be laid out again", "give it a `key`, and a pattern with a `*`"
            )


def declaration_of(catalogue: Catalogue, name: str) -> Dataset:
    """The columns of all its files. One that a treatment is copied from is a treatment, and a share stays below 1."""
    whole = catalogue.datasets[name].as_read
    for other in catalogue.files(name)[1:]:
        whole = whole.beside(catalogue.datasets[other].as_read)
    declared, changes = whole.declared, dict[str, Column]()
    for key, column in catalogue.prepared[name].declared.items():
        read = changes.get(source := column.source or key, declared[source])
        if column.role == "treatment" and read.role != "treatment":
            changes[source] = read.model_copy(update={"role": "treatment", "design_class": None})
        elif column.transform in _HIGHEST:
            low, high = read.range or (None, None)
            bounds = (low or 0.0, min(_HIGHEST[column.transform], 1.0 if high is None else high))
            changes[source] = read.model_copy(update={"range": bounds})
    if changes:
        columns = {key: column.alone for key, column in {**declared, **changes}.items()}
        whole = whole.model_copy(update={"columns": columns, "column_sets": {}})
    return whole.model_copy(update={"wide": None})


def assembled(catalogue: Catalogue, name: str, tables: Mapping[str, Table], rng: np.random.Generator) -> Table:
    """The rows that have a partner in every join, with its columns."""
    table, dataset = tables[name], catalogue.datasets[name]
    for join in dataset.join:
        other = assembled(catalogue, join.dataset, tables, rng)
        sides = (catalogue.prepared[name], catalogue.prepared[join.dataset])
        other = joining.spelt_like(other, table, join.on, sides)
        if join.if_unused == "add":
            table = _with_absent(table, dataset, other, join.on, rng)
        found = joining.partners(table, other, join.on)
        table = joining.beside(table, other, found).take(found >= 0)
    return table


def _with_absent(table: Table, dataset: Dataset, other: Table, on: tuple[str, ...], rng: np.random.Generator) -> Table:
    """Added rows borrow their layout. Empty, it would show in which arms the outcomes are missing."""
    absent = np.flatnonzero(joining.partners(other, table, on) < 0)
    donors = rng.integers(len(table), size=len(absent))
    declared = dataset.declared
    layout = {key: cells[donors] for key, cells in table.columns.items() if declared[key].role != "outcome"}
    return joining.with_keys(table, Table(layout | {key: other.columns[key][absent] for key in on}))


def fit_headings(catalogue: Catalogue, name: str, maps: Maps) -> None:
    """Spell the codes of a matrix's columns so that its pattern matches them."""
    for file in catalogue.files(name):
        if (wide := catalogue.datasets[file].wide) and (codes := maps.get(wide.names_to)):
            start, end = wide.trimmed
            core = wide.pattern.removeprefix(start).removesuffix(end)
            before, after = (part.replace("*", "").replace("?", "x") for part in core.split("*", 1))
            maps[wide.names_to] = {
                label: code if code in codes else f"{before}{code}{after}" for label, code in codes.items()
            }


def taken_apart(catalogue: Catalogue, name: str, clone: Table) -> dict[str, Table]:
    """The table of each file. Its rows are sorted by what they now hold, which hides the real order."""
    dataset = catalogue.datasets[name]
    read = dataset.as_read
    own = in_canonical_order(Table({key: clone.columns[key] for key in read.declared}), read)
    if wide := dataset.wide:
        own = as_matrix(own, wide, [key for key in read.key if key != wide.names_to])
    parts = {name: own}
    for join in dataset.join:
        parts |= taken_apart(catalogue, join.dataset, clone.take(first_rows(group_codes(clone, join.on))))
    return parts
