"""Sample the posterior of a variance model, and sum it up."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.variance.events import happens
from prespec.analyses.variance.layout import complete_rows, components_of, fixed_effects, levels_of
from prespec.analyses.variance.options import VariancePartition
from prespec.analyses.variance.parts import Coefficient
from prespec.errors import UsageError, counted
from prespec.records.results import Statistic
from prespec.stats.variance.joint import node_log_variances
from prespec.stats.variance.posterior import Posterior, variance_posterior
from prespec.tables.declarations import Dataset
from prespec.tables.table import Numbers, Table

BINS = 40
_PRIOR_DRAWS = 20_000


def compute(options: VariancePartition, inputs: Inputs) -> Computed:
    table, dataset = inputs.tables[options.dataset], inputs.datasets[options.dataset]
    rows, (sampling, resampling, drawing) = complete_rows(options, table), inputs.rng.spawn(3)
    left_out = len(table) - len(rows)
    statistics, dropped = {"n": Statistic(value=len(rows))}, {"a model variable is missing": left_out}
    notes = [f"Left out for a missing model variable: {counted(left_out, 'row')}."] * bool(left_out)
    trials = rows.numbers(options.trials) if options.trials else np.ones(len(rows))
    try:
        posterior = variance_posterior(
            rows.numbers(options.formula.response.name),
            components_of(options, rows, dataset, inputs.files),
            options.tree,
            fixed=fixed_effects(options, rows, dataset),
            intercept=options.intercept,
            coefficients={
                name: (prior.mean, prior.sd) for name, prior in options.coefficients.items() if prior != Coefficient()
            },
            family=options.family,
            trials=trials if options.family == "binomial" else None,
            exposure=rows.numbers(options.exposure) if options.exposure else None,
            draws=options.draws,
            rng=sampling,
        )
    except UsageError as error:  # what no gate can see
        return Computed(statistics, len(rows), dropped, notes=(*notes, f"The model was not fitted: {error.message}."))
    if not posterior.converged:
        return Computed(statistics, len(rows), dropped, notes=(*notes, f"Nothing is estimated. {posterior.problem}"))

    draws, means = quantities(options, posterior.log_variances, posterior.coefficients), {}
    errors: dict[tuple[str, str], float] = {}
    for name, values in draws.items():
        found = posterior.summary(values, options.level)
        statistics[name] = Statistic(
            value=found.median, low=found.low, high=found.high, se=found.sd, mc_error=found.mc_error
        )
        errors |= {(name, "value"): found.mc_error, (name, "low"): found.low_error, (name, "high"): found.high_error}
        errors[name, "se"] = found.mean_error  # of the same order, and never much smaller
        means[name] = Statistic(value=found.mean).value
    for name, rule in options.probabilities.items():
        value, doubt = posterior.probability(happens(rule, draws))
        statistics[key := f"probability[{name}]"] = Statistic(value=value, mc_error=doubt)
        errors[key, "value"] = doubt
    details = {
        "prior": options.printed_prior(),
        "means": means,
        "effective_draws": math.floor(posterior.ess),
        "pareto_k": Statistic(value=posterior.pareto_k).value,
        "histograms": _histograms(options, posterior, draws, drawing),
    }
    return Computed(
        statistics,
        len(rows),
        dropped,
        details=details,
        drawn=tuple(details.keys() - {"prior"}),
        adaptive=True,
        notes=tuple(notes),
        tables={"draws": _draws(options, posterior, rows, dataset, resampling)},
        mc_errors=errors,
    )


def quantities(
    options: VariancePartition, log_variances: Numbers, coefficients: Mapping[str, Numbers]
) -> dict[str, Numbers]:
    """Each quantity's value in each draw, by statistic."""
    tree = options.tree
    nodes, total = node_log_variances(tree, log_variances), np.logaddexp.reduce(log_variances, axis=1)
    with np.errstate(over="ignore"):
        found = {f"sd[{key}]": np.exp(node / 2) for key, node in nodes.items()}
    found |= {f"share[{key}]": np.exp(np.minimum(node - total, 0)) for key, node in nodes.items()}
    found |= {f"weight[{c}]": np.exp(nodes[c] - nodes[split.key]) for split in tree.splits for c in split.children}
    return found | {f"coef[{name}]": values for name, values in coefficients.items()}


def _histograms(
    options: VariancePartition, posterior: Posterior, draws: Mapping[str, Numbers], rng: np.random.Generator
) -> dict[str, Any]:
    """Prior and posterior mass in equal bins, so that a report can draw both from the record alone."""
    prior, found = quantities(options, posterior.prior.draw(_PRIOR_DRAWS, rng), {}), {}
    weights = posterior.weights / posterior.weights.sum()
    for name, values in draws.items():
        if name.startswith("share"):
            continue
        wide = posterior.summary(values, 0.998)
        span = {"weight": (0.0, 1.0), "sd": (0.0, wide.high)}.get(name.partition("[")[0], (wide.low, wide.high))
        if span[0] < span[1] < math.inf:
            found[name] = {
                "span": list(map(float, span)),
                "posterior": np.histogram(values, BINS, span, weights=weights)[0].round(4).tolist(),
            }
            # Under Jeffreys' prior only the weights have a distribution.
            if name in prior and (name.startswith("weight") or posterior.prior.flat is None):
                found[name]["prior"] = (np.histogram(prior[name], BINS, span)[0] / _PRIOR_DRAWS).round(4).tolist()
    return found


def _draws(
    options: VariancePartition, posterior: Posterior, rows: Table, dataset: Dataset, rng: np.random.Generator
) -> Table:
    log_variances, coefficients, effects = posterior.resample(options.draws, rng)
    columns = {"chain": np.zeros(options.draws), "draw": np.arange(float(options.draws))}
    columns |= quantities(options, log_variances, coefficients)
    for name in options.order:
        levels = levels_of(options, name, rows, dataset)[1]
        levels += [str(node + 1) for node in range(len(levels), effects[name].shape[1])]
        columns |= {f"effect[{name}={level}]": values for level, values in zip(levels, effects[name].T, strict=False)}
    return Table(columns)
