"""The preparation of a dataset in plain words, in the order in which it is done."""

import re
from collections.abc import Iterable, Iterator

from prespec.errors import joined
from prespec.tables.declarations import Column, Dataset
from prespec.tables.steps import SCALES, Centre, Join, Pool, Population, Wide

_UNMATCHED = {"fail": "fails the integrity gate", "drop": "is dropped"}
_UNUSED = {"fail": "fails the integrity gate", "add": "is added, with its other cells missing", "ignore": "is ignored"}


def steps_in_words(dataset: Dataset) -> Iterator[str]:
    columns = sorted({**dataset.columns, **dataset.column_sets}.items())
    if dataset.wide:
        yield wide_in_words(dataset.wide)
    for name, column in sorted(columns, key=lambda named: bool(named[1].source)):
        yield from _read(name, column)
    yield from map(join_in_words, dataset.join)
    for name, column in columns:
        yield from _changed(name, column)
    yield from (pool_in_words(name, column.pool) for name, column in columns if column.pool)
    yield from (centre_in_words(name, column.centre) for name, column in columns if column.centre)


def _read(name: str, column: Column) -> Iterator[str]:
    if column.source:
        yield f"The {column.role} {name} is a copy of {column.source}, as that was read."
    if column.exclude:
        yield f"Rows whose {name} is {joined(column.exclude, last='or')} are excluded."
    if column.missing:
        yield f"In {name}, {joined(column.missing, last='or')} means a missing value."
    if column.range:
        ends = zip(("at least", "at most"), column.range, strict=True)
        if bounds := [f"{words} {end:.15g}" for words, end in ends if end is not None]:
            yield f"Every {name} must be {joined(bounds)}{', as it is read' * column.changed}."


def _changed(name: str, column: Column) -> Iterator[str]:
    if column.true_if:
        true, false = (joined(labels, last="or") for labels in (column.true_if, column.false_if))
        yield f"In {name}, {true} means true, and {false} means false."
    if column.transform:
        yield f"Each {name} is replaced by its {SCALES[column.transform].noun}."


def scales_in_words(datasets: Iterable[Dataset], text: str) -> Iterator[str]:
    """How the values were changed of each column that the text names."""
    for dataset in datasets:
        for name, column in dataset.declared.items():
            if column.changed and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
                yield from _changed(name, column)
                if column.centre:
                    yield centre_in_words(name, column.centre)


def wide_in_words(wide: Wide) -> str:
    but = f", but for {joined(wide.skip)}," * bool(wide.skip)
    return (
        f"The columns named like {wide.pattern}{but} form a matrix. Each cell becomes a row, with its value as "
        f"{wide.values_to} and its column's name{', less the fixed start and end,' * wide.trim} as {wide.names_to}."
    ) + f" The row names are read as {wide.rows_to}." * bool(wide.rows_to)


def join_in_words(join: Join) -> str:
    return (
        f"Each row gets the columns of the row of {join.dataset} with the same {joined(join.on)}. A row with no such "
        f"partner {_UNMATCHED[join.if_unmatched]}; a row of {join.dataset} with no row here {_UNUSED[join.if_unused]}."
    )


def pool_in_words(name: str, pool: Pool) -> str:
    what = f"distinct values of {pool.unit}" if pool.unit else "rows"
    return f"Labels of {name} with fewer than {pool.below:,} {what} are pooled as {pool.into}."


def centre_in_words(name: str, centre: Centre) -> str:
    among = f"the rows with the same {joined(centre.by)}" if centre.by else "all rows"
    return f"From each {name}, the {centre.on} of {among} is subtracted."


def population_in_words(population: Population) -> str:
    return f"The rows of {population.dataset} where {population.where}. A row for which that is unknown is left out."


def demands(dataset: Dataset) -> Iterator[str]:
    """What the steps add to the dataset's `integrity` gate."""
    for join in dataset.join:
        if join.if_unmatched == "fail":
            yield f"every row has a partner in {join.dataset}"
        if join.if_unused == "fail":
            yield f"every row of {join.dataset} has a row here"
    for name, column in sorted({**dataset.columns, **dataset.column_sets}.items()):
        if column.true_if:
            yield f"every label of {name} means true or false"
        if column.transform:
            yield f"{name} is {SCALES[column.transform].domain}"
        if column.centre and column.centre.by:
            yield f"every {name} has its {joined(column.centre.by)}"
