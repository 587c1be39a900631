"""From a table to a variance model's components and fixed effects. The components need no outcome's value."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from prespec.analyses.variance.options import VariancePartition
from prespec.analyses.variance.parts import coefficients_of
from prespec.analyses.variance.structures import MAX_LEVELS, thaw_rows
from prespec.errors import UsageError
from prespec.stats.variance.components import Component, component
from prespec.stats.variance.counts import CountLikelihood
from prespec.stats.variance.gaussian import GaussianLikelihood
from prespec.stats.variance.model import LatentModel
from prespec.tables.cells import loose, number_text
from prespec.tables.declarations import Dataset
from prespec.tables.freezing import thaw
from prespec.tables.table import Coded, Numbers, Table, Values, present

_SMALL_MODEL = 50
"""With no more effects than this, no limit is within reach."""


def complete_rows(options: VariancePartition, table: Table) -> Table:
    """A design table may lack the columns that only the likelihood needs."""
    filled = [present(table.columns[name]) for name in options.variables if name in table.columns]
    return table.take(np.logical_and.reduce(filled))


def levels_of(
    options: VariancePartition, name: str, rows: Table, dataset: Dataset
) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's level, from 0, and the names of the levels up to the last that occurs."""
    part = options.components[name]
    values, declared = rows.columns[part.column], dataset.declared[part.column].levels
    if part.model == "iid":
        found, index = np.unique(values.codes if isinstance(values, Coded) else values, return_inverse=True)
        return index, [values.levels[v] if isinstance(values, Coded) else number_text(v) for v in found.tolist()]
    numbers, names = _in_order(values, declared), list(declared or ())
    if not (numbers == np.round(numbers)).all():
        raise UsageError(f"the levels of {name} have an order, so {part.column} needs whole numbers or declared levels")
    first = int(numbers.min()) if part.model in ("rw1", "rw2") and not names else 1
    if numbers.min() < first or numbers.max() - first >= MAX_LEVELS:
        raise UsageError(f"{part.column} has a level that {name} lacks, or spans more than {MAX_LEVELS:,} levels")
    return (numbers - first).astype(np.intp), names or [str(level) for level in range(first, int(numbers.max()) + 1)]


def _in_order(values: Values, declared: Sequence[str] | None) -> Numbers:
    """A label's place among the declared levels, from 1, or else the whole number that it spells."""
    if not isinstance(values, Coded):
        return values
    if declared:
        return values.positions_in(declared).astype(np.float64) + 1
    spelt = [float(label) if re.fullmatch(r"-?[0-9]{1,15}", label) else np.nan for label in values.levels]
    return np.array(spelt, np.float64)[values.codes]


def components_of(
    options: VariancePartition, rows: Table, dataset: Dataset, files: Mapping[str, bytes]
) -> list[Component]:
    """Raises `UsageError`, which names no label, if the rows do not fit the structures."""
    if len(rows) < 2:
        raise UsageError("fewer than two rows have every model variable")
    components = []
    for name in options.order:
        part, (index, names) = options.components[name], levels_of(options, name, rows, dataset)
        declared = dataset.declared[part.column].levels
        edges = np.array(thaw_rows(files[f"components.{name}.graph"]), np.intp) - 1 if part.graph else None
        precision = _precision(files[f"components.{name}.precision"], declared) if part.precision else None
        size = len(precision) if precision is not None else int(edges.max()) + 1 if edges is not None else len(names)
        if declared and len(declared) != size and part.model != "iid":
            raise UsageError(
                f"{part.column} declares {len(declared):,} levels, and {part.graph or part.precision} has {size:,}"
            )
        if index.max() >= size:
            raise UsageError(f"{part.column} has a level beyond the {size:,} of {part.graph or part.precision}")
        components.append(
            component(
                name,
                index,
                model=part.model,
                levels=size,
                sum_to_zero=part.sum_to_zero,
                linear_constraint=part.linear_constraint,
                scale=part.scale,
                edges=edges,
                precision=precision,
            )
        )
    return components


def _precision(content: bytes, declared: Sequence[str] | None) -> Numbers:
    """In the order of the levels, where the matrix is named by them, and otherwise as it stands."""
    columns = thaw(content)
    names, matrix = [loose(name) for name in columns], np.array(list(columns.values()), np.float64)
    for wanted in ([loose(level) for level in declared or ()], [str(place + 1) for place in range(len(names))]):
        if sorted(set(wanted)) == sorted(names):
            order = [names.index(level) for level in wanted]
            return matrix[np.ix_(order, order)]
    return matrix


def fixed_effects(options: VariancePartition, rows: Table, dataset: Dataset) -> dict[str, Numbers]:
    def values(column: str, level: str | None) -> Numbers:
        return rows.numbers(column) if level is None else (rows.labels(column).positions_in([level]) == 0).astype(float)

    return {
        name: np.prod([values(*factor) for factor in factors], axis=0)
        for name, factors in coefficients_of(options.formula, dataset.declared)
    }


def check_size(options: VariancePartition, rows: Table, dataset: Dataset, components: Sequence[Component]) -> None:
    """Raise the fit's own `UsageError` for a model that is too large, by setting it up with a made-up response."""
    if sum(part.size for part in components) + len(options.coefficients) > _SMALL_MODEL:
        response = (np.arange(len(rows)) % 2).astype(np.float64)
        made_up = {name: response for name in dataset.with_role("outcome") if not dataset.declared[name].levels}
        fixed = fixed_effects(options, Table({**rows.columns, **made_up}), dataset)
        design = np.column_stack([np.empty((len(rows), 0)), *[np.ones(len(rows))] * options.intercept, *fixed.values()])
        names = ["intercept"] * options.intercept + list(fixed)
        priors = (
            np.array([(options.coefficients[name].mean, options.coefficients[name].sd) for name in names])
            .reshape(-1, 2)
            .T
        )
        model = LatentModel(
            response,
            design,
            names,
            priors[0],
            priors[1],
            components,
            options.family,
            np.ones(len(rows)),
        )
        (GaussianLikelihood if options.family == "gaussian" else CountLikelihood)(model)
