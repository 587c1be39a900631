"""Measure the agreement of a score with its target."""

from typing import Any

import numpy as np

from prespec.analyses.agreement.options import ESTIMATES, OF_MEANS, PARTS, Agreement
from prespec.analyses.base import Computed, Inputs
from prespec.analyses.chaining import dataset_of, matching_rows, values_of
from prespec.errors import UsageError, counted
from prespec.records.results import Statistic
from prespec.stats.concordance.accuracy import agreement
from prespec.tables.ordering import row_codes
from prespec.tables.table import Coded, Numbers, Table


def compute(options: Agreement, inputs: Inputs) -> Computed:
    table = inputs.tables[options.dataset]

    def column(reference: str) -> Numbers:
        values, side = values_of(reference, inputs), dataset_of(reference, inputs)
        return values if side == options.dataset else values[matching_rows(table, inputs.tables[side], options.keys)]

    score, target = column(options.score), column(options.target)
    cluster = row_codes(table, options.cluster) if options.cluster else None
    try:
        found = agreement(
            score,
            target,
            cluster=cluster,
            order=row_codes(table, [options.order]) if options.order else None,
            scheme=options.scheme,
            level=options.level,
            bootstrap=options.bootstrap,
            permutations=options.permutations,
            rng=inputs.rng,
        )
    except UsageError as error:  # too few rows have both
        return Computed({}, len(table), notes=(f"Agreement was not measured: {error.message}.",))

    chosen = found.jackknife if options.interval == "jackknife" else found.percentile
    statistics, errors = {}, {("pearson_r", "p"): found.test.mc_error}
    for name in ESTIMATES:
        fields: dict[str, Any] = (
            {"low": chosen[name].low, "high": chosen[name].high} if options.has_interval(name) else {}
        )
        if name == "pearson_r":
            fields |= {"p": found.test.p, "mc_error": found.test.mc_error}
        if options.interval == "percentile":
            errors |= dict.fromkeys([(name, "low"), (name, "high")], chosen[name].mc_error)
        statistics[name] = Statistic(value=found.estimates[name], **fields)
    values = {name: getattr(found, name) for name in ("mse", "icc", "design_effect", "effective_n", "n")} | {
        "clusters": found.k
    }
    values |= {f"cluster_means[{name}]": found.cluster_means[name] for name in OF_MEANS}
    values |= {f"error[{part}]": found.error_parts[part] for part in PARTS}
    values |= {f"error_percent[{part}]": found.error_percent[part] for part in PARTS}
    used = ~np.isnan(score) & ~np.isnan(target)
    units = np.arange(len(table)) if cluster is None else np.unique(cluster, return_inverse=True)[1]
    named = {name: table.columns[name] for name in (*inputs.datasets[options.dataset].key, *options.cluster)}
    sources = [source for source, draws in found.draws.items() for _ in draws]
    return Computed(
        statistics | {name: Statistic(value=value) for name, value in values.items()},
        found.n,
        {"no score or no target": len(table) - found.n},
        details={
            "jackknife": {name: _ends(each.low, each.high) for name, each in found.jackknife.items()},
            "percentile": {name: _ends(each.low, each.high) for name, each in found.percentile.items()},
            "naive": _ends(found.naive.low, found.naive.high),
            "row_limits": _ends(*found.row_limits),
            "cluster_limits": _ends(*found.cluster_limits),
            "exact_test": bool(found.test.exact),
            "note_codes": list(found.note_codes),
        },
        drawn=("percentile", "naive", "note_codes"),
        notes=(
            *[f"Left out for lack of a score or a target: {counted(len(table) - found.n, 'row')}."]
            * (found.n < len(table)),
            *found.notes,
        ),
        tables={
            "pairs": Table(
                named | {"cluster_number": units.astype(np.float64) + np.float64(1), "score": score, "target": target}
            ).take(used),
            "draws": Table({"source": Coded.of(sources), "r": np.concatenate([np.empty(0), *found.draws.values()])}),
        },
        mc_errors=errors,
    )


def _ends(low: float, high: float) -> list[Any]:
    return [Statistic(value=end).value for end in (low, high)]
