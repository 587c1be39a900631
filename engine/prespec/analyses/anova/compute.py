"""Fit the sequential analysis of variance."""

import numpy as np

from prespec.analyses.anova.options import Anova
from prespec.analyses.base import Computed, Inputs
from prespec.errors import UsageError, counted
from prespec.records.results import Statistic
from prespec.stats.sequential import anova
from prespec.tables.table import Coded


def compute(options: Anova, inputs: Inputs) -> Computed:
    table, formula = inputs.tables[options.dataset], options.formula
    declared = inputs.datasets[options.dataset].declared
    columns = {variable.name: table.columns[variable.name] for variable in formula.variables}
    try:
        fit = anova(
            {
                name: np.where(v.codes < 0, np.nan, v.codes) if isinstance(v, Coded) else v
                for name, v in columns.items()
            },
            formula.response.name,
            [[variable.name for variable in term.variables] for term in formula.terms],
            factors=[v.name for v in formula.predictors if v.factor or not declared[v.name].numeric],
        )
    except UsageError as error:  # the factors have more levels than can be fitted
        return Computed({}, len(table), notes=(f"The model was not fitted: {error.message}.",))
    statistics = {
        "residual_df": Statistic(value=fit.residual_df),
        "residual_ss": Statistic(value=fit.residual_ss),
        "residual_ms": Statistic(value=fit.residual_ms),
        "r_squared": Statistic(value=fit.r_squared),
        "n": Statistic(value=fit.rows_used),
    }
    notes = []
    for term, fitted in zip(formula.terms, fit.terms, strict=True):
        statistics[f"f[{term.label}]"] = Statistic(value=fitted.f, df=fit.residual_df, p=fitted.p)
        statistics[f"df[{term.label}]"] = Statistic(value=fitted.df)
        statistics[f"ss[{term.label}]"] = Statistic(value=fitted.ss)
        statistics[f"ms[{term.label}]"] = Statistic(value=fitted.ms)
        if fit.rows_used and not fitted.df:
            notes.append(f"{term.label} adds nothing to the terms before it, so it has no F.")
    if left_out := len(table) - fit.rows_used:
        notes.append(f"Left out for a missing model variable: {counted(left_out, 'row')}.")
    if not fit.rows_used:
        notes.append("No row has every model variable.")
    elif any(term.df and np.isnan(term.f) for term in fit.terms):
        notes.append("The model leaves no residual variation, so there is nothing to test against.")
    dropped = {"a model variable is missing": left_out}
    return Computed(statistics, fit.rows_used, dropped, notes=tuple(notes))
