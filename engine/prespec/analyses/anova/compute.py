"""Fit the sequential analysis of variance."""

import numpy as np

from prespec.analyses.anova.options import Anova
from prespec.analyses.base import Computed, Inputs
from prespec.analyses.formulas import as_numbers, factors_of, terms_of
from prespec.errors import UsageError, counted
from prespec.records.results import Statistic
from prespec.stats.sequential import anova


def compute(options: Anova, inputs: Inputs) -> Computed:
    table, formula = inputs.tables[options.dataset], options.formula
    data = as_numbers(table, (variable.name for variable in formula.variables))
    try:
        fit = anova(
            data,
            formula.response.name,
            terms_of(formula),
            factors=factors_of(formula, inputs.datasets[options.dataset]),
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
