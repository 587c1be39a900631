"""Fit the linear mixed model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.endpoints import recorded
from prespec.analyses.formulas import matrix_of
from prespec.analyses.mixed.options import Mixed
from prespec.errors import UsageError, counted, joined
from prespec.records.results import Statistic
from prespec.stats.arguments import Integers
from prespec.stats.endpoints.estimability import LinearFit
from prespec.stats.endpoints.estimates import Estimate
from prespec.stats.mixed.layout import renumbered
from prespec.stats.mixed.reml import MixedFit, RandomEffects, mixed_model
from prespec.syntax.terms import RandomTerm, Term
from prespec.tables.ordering import row_codes
from prespec.tables.table import Table, present

_WHY = {
    "no_residual": "The fixed terms leave no residual variation, so there are no variances, intervals or tests.",
    "not_converged": "The fit did not converge, so nothing is estimated. This happens when the random terms leave "
    "next to no residual variation, as when the outcome is constant within each group.",
}


def compute(options: Mixed, inputs: Inputs) -> Computed:
    table = inputs.tables[options.dataset]
    rows = Table({variable.name: table.columns[variable.name] for variable in options.formula.variables})
    rows = rows.take(np.all([present(values) for values in rows.columns.values()], axis=0))
    found: dict[str, Estimate | float] = {"n": len(rows)}
    for group in options.groups:
        found[f"groups[{group.label}]"] = int(renumbered(_levels(rows, group)).max()) + 1 if len(rows) else 0
    left_out = len(table) - len(rows)
    notes = [f"Left out for a missing model variable: {counted(left_out, 'row')}."] * bool(left_out)
    truths = {}
    if not len(rows):
        notes.append("No row has every model variable.")
    else:
        try:
            with np.errstate(all="ignore"):  # a variance too large to hold is undefined
                fit, estimates, remarks = _fitted(options, rows)
        except UsageError as error:
            notes.append(f"The model was not fitted: {error.message}.")
        else:
            found, notes = found | estimates, notes + remarks
            truths = {"singular": Statistic(value=fit.singular)} if fit.status == "converged" else {}
    statistics = recorded(found, options.offers(inputs.panels, {})) | truths
    return Computed(statistics, len(rows), {"a model variable is missing": left_out}, notes=tuple(notes))


def _fitted(options: Mixed, rows: Table) -> tuple[MixedFit, dict[str, Estimate | float], list[str]]:
    matrix = options.matrix(rows)
    basis, space = matrix.space.orthonormal(matrix.values)
    random = [_random(options, term, rows) for term in options.formula.random]
    fit = mixed_model(rows.numbers(options.fixed.response.name), basis, random)
    # The criterion depends on the coding, and is reported for the treatment-coded columns.
    fit = replace(fit, reml_criterion=fit.reml_criterion - 2 * np.linalg.slogdet(space.into[space.kept])[1])
    found: dict[str, Estimate | float] = {"residual_variance": fit.residual_variance}
    found["reml_criterion"] = fit.reml_criterion
    found |= options.estimates(matrix, LinearFit(space, fit.coefficients, fit.covariance, fit.degrees))
    found |= {part.name: float(fit.covariances[part.term][part.row, part.column]) for part in options.components()}
    notes = [*options.matrix_notes(matrix), *_notes(options, fit)]
    for at, term in enumerate(options.fixed.terms):
        hypothesis = matrix.hypothesis(at, at_means=options.test_covariates_at == "mean")
        found[f"f[{term.label}]"], found[f"df[{term.label}]"] = fit.f_test(space.reduce(hypothesis)), len(hypothesis)
        if not len(hypothesis):
            notes.append(f"No part of the type 3 hypothesis of {term.label} is estimable, so it has no F.")
    return fit, found, notes


def _levels(rows: Table, group: Term) -> Integers:
    return row_codes(rows, [variable.name for variable in group.variables])


def _random(options: Mixed, term: RandomTerm, rows: Table) -> RandomEffects:
    """With the columns that `Mixed.effects` names."""
    matrix = matrix_of(rows, options.slopes(term), options.random_factors, {})
    columns = matrix.values
    if (at := options.unreduced(term)) is not None:
        columns = np.insert(columns, matrix.spans[at].start, 1 - columns[:, matrix.spans[at]].sum(axis=1), axis=1)
    return RandomEffects(_levels(rows, term.group), columns[:, not term.intercept :])


def _notes(options: Mixed, fit: MixedFit) -> Iterator[str]:
    if fit.status != "converged":
        yield _WHY[fit.status]
        return
    unknown = [one.name for one in options.components() if np.isnan(fit.covariances[one.term][one.row, one.column])]
    if unknown := unknown + ["residual_variance"] * bool(np.isnan(fit.residual_variance)):
        yield (
            f"The layout does not determine {joined(unknown)}, as when each group has one row, two groupings coincide, "
            "or a fixed term already fits the groups. Intervals and tests that depend on what is not determined are "
            "undefined too."
        )
    if fit.singular:
        yield (
            "The fit is singular: a variance is estimated as 0, or random effects as perfectly correlated. That is "
            "taken as known, so a test may have more degrees of freedom than the design suggests."
        )
