"""Fit the multiblock PLS-DA."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.plsda.layout import layout
from prespec.analyses.plsda.options import PER_COMPONENT, Plsda
from prespec.records.results import Statistic
from prespec.stats.plsda import multiblock_plsda
from prespec.tables.table import Coded, Table


def compute(options: Plsda, inputs: Inputs) -> Computed:
    table = inputs.tables[options.dataset]
    laid = layout(options, table)
    rows, axes = laid.rows, {options.block: laid.blocks, options.sample: laid.samples, options.feature: laid.features}
    block, sample, feature = (rows.labels(column).positions_in(names) for column, names in axes.items())
    values, classes = np.full([len(names) for names in axes.values()], np.nan), np.empty(len(laid.samples), object)
    values[block, sample, feature] = rows.numbers(options.outcome)
    classes[sample] = np.array(laid.classes, object)[rows.labels(options.group).positions_in(laid.classes)]
    blocks = dict(zip(laid.blocks, values, strict=True))
    fit = multiblock_plsda(blocks, classes, components=options.components, link=options.link, features=laid.features)

    statistics = {f"n_{what}": Statistic(value=count) for what, count in laid.counts.items()}
    dropped = {"the feature is not in every block": len(table) - len(rows)}
    if not fit.converged:
        note = "The fit is undefined: a block has no variation left for some component, or the loadings did not settle."
        return Computed(statistics, len(rows), dropped, notes=(note,))
    for name in PER_COMPONENT:
        for number, value in enumerate(getattr(fit, name).tolist(), start=1):
            statistics[f"{name}[{number}]"] = Statistic(value=value)
    score = dict(zip(fit.scores["feature"], fit.scores["MBPLSDA"].tolist(), strict=True))
    statistics |= {f"score[{name}]": Statistic(value=score[name]) for name in options.named(inputs.panels)}
    variates = {
        "block": np.array(laid.blocks, object).repeat(len(laid.samples)),
        "sample": np.tile(np.array(laid.samples, object), len(blocks)),
        "group": np.tile(classes, len(blocks)),
        **{f"comp{i}": column for i, column in enumerate(np.vstack(list(fit.variates.values())).T, start=1)},
    }
    tables = {"scores": _table(fit.scores), "loadings": _table(fit.loadings), "variates": _table(variates)}
    return Computed(statistics, len(rows), dropped, tables=tables)


def _table(columns: Mapping[str, NDArray[Any]]) -> Table:
    return Table({name: Coded.of(v.tolist()) if v.dtype == object else v for name, v in columns.items()})
