"""Fit the regression, and say why anything is undefined."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import expit

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.endpoints import recorded
from prespec.analyses.formulas import as_numbers
from prespec.analyses.regression.options import Regression
from prespec.errors import UsageError, counted
from prespec.stats.endpoints.estimates import Estimate
from prespec.stats.endpoints.linear_models import RegressionFit, regression
from prespec.tables.table import Table, present

_FEW_CLUSTERS = 20


def compute(options: Regression, inputs: Inputs) -> Computed:
    rows, dropped = _complete(options, inputs.tables[options.dataset])
    found: dict[str, Estimate | float] = {"n": len(rows)}
    notes = [f"Left out because {reason}: {counted(count, 'row')}." for reason, count in dropped.items() if count]
    if not len(rows):
        notes.append("No row has every model variable.")
    else:
        try:
            model = _fit(options, rows)
        except UsageError as error:  # a model too large to hold, or values too large to square
            notes.append(f"The model was not fitted: {error.message}.")
        else:
            estimates = options.estimates(model.matrix, model.fit, options.ratio)
            found |= {**estimates, **_natural(options, estimates), **_term_tests(options, model), **_summary(model)}
            notes += [*options.matrix_notes(model.matrix), *_notes(options, model, found)]
    return Computed(recorded(found, options.offers(inputs.panels, {})), len(rows), dropped, notes=tuple(notes))


def _complete(options: Regression, table: Table) -> tuple[Table, dict[str, int]]:
    """The model's columns in the rows that have them all. A row is counted under the first reason that applies."""
    needs = {
        "the outcome is missing": [options.formula.response.name],
        "a predictor is missing": [variable.name for variable in options.formula.predictors],
        "the exposure is missing": [options.exposure] if options.exposure else [],
        "the cluster is missing": [options.cluster] if options.cluster else [],
    }
    columns = {name: table.columns[name] for names in needs.values() for name in names}
    kept, dropped = np.ones(len(table), np.bool_), {}
    for reason, names in needs.items():
        before = int(kept.sum())
        for name in names:
            kept &= present(columns[name])
        dropped[reason] = before - int(kept.sum())
    return Table(columns).take(kept), dropped


def _fit(options: Regression, rows: Table) -> RegressionFit:
    return regression(
        options.matrix(rows),
        rows.numbers(options.formula.response.name),
        options.family or "linear",
        exposure=rows.numbers(options.exposure) if options.exposure else None,
        errors=options.errors,
        clusters=as_numbers(rows, [options.cluster])[options.cluster] if options.cluster else None,
    )


def _natural(options: Regression, estimates: Mapping[str, Estimate]) -> dict[str, Estimate]:
    """The marginal means, taken back through the link."""

    def back(mean: Estimate) -> Estimate:
        return (
            mean.exp() if options.family == "poisson" else Estimate(*expit([mean.value, mean.low, mean.high]).tolist())
        )

    means = (target for target in options.targets() if target.sort == "mean" and options.natural)
    return {f"{options.natural}[{target.key}]": back(estimates[target.name]) for target in means}


def _term_tests(options: Regression, model: RegressionFit) -> dict[str, Estimate | float]:
    tests: dict[str, Estimate | float] = {}
    for position, term in enumerate(options.formula.terms):
        hypothesis = model.matrix.hypothesis(position, at_means=options.test_covariates_at == "mean")
        tests |= {f"f[{term.label}]": model.wald(hypothesis), f"df[{term.label}]": len(hypothesis)}
        if options.has_likelihood_ratios:
            tests[f"likelihood_ratio[{term.label}]"] = model.likelihood_ratio(hypothesis)
    return tests


def _summary(model: RegressionFit) -> dict[str, float]:
    names = ("r_squared", "deviance", "log_likelihood", "dispersion", "separated", "residual_df", "clusters")
    return (
        {name: getattr(model, name) for name in names} | {"sigma": math.sqrt(model.dispersion)}
        if model.converged
        else {}
    )


def _notes(options: Regression, model: RegressionFit, found: Mapping[str, Estimate | float]) -> Iterator[str]:
    if not model.converged:
        yield "The likelihood's maximum could not be found in double precision, so nothing is estimated."
        return
    if model.separated == len(model.matrix.values):
        yield "The outcome is constant, or the predictors separate it completely, so no coefficient is finite."
        return
    if model.separated:
        yield (
            f"Separation: {counted(model.separated, 'row')} can be fitted perfectly. What this sends to infinity is "
            "undefined, and the rest is estimated from the other rows."
        )
    estimates = (found[target.name] for target in options.targets())
    bare = any(isinstance(each, Estimate) and math.isfinite(each.value) and math.isnan(each.se) for each in estimates)
    untested = (found[f"f[{term.label}]"] for term in options.formula.terms if found[f"df[{term.label}]"])
    if options.family == "linear" and not model.dispersion > 0:
        yield "The model leaves no residual variation, so there are no standard errors or tests."
    elif options.errors != "classical" and (
        bare or (not model.separated and any(isinstance(test, Estimate) and math.isnan(test.p) for test in untested))
    ):
        unit = "cluster" if options.cluster else "row"
        yield (
            f"Some robust errors or tests are undefined: they rest on a single {unit}, or the {unit}s' residuals are "
            "too few or too alike to show their variance."
        )
    if model.clusters < _FEW_CLUSTERS:
        yield f"With only {counted(int(model.clusters), 'cluster')}, clustered errors tend to be too small."
