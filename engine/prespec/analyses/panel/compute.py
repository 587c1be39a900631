"""Run the frozen panel audit."""

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.panel.matrix import matrix
from prespec.analyses.panel.options import PanelAudit
from prespec.errors import counted
from prespec.records.results import Statistic
from prespec.stats.panel import panel_audit
from prespec.tables.table import Coded, Table

_REPLICATION_COLUMNS = {
    **{name: name for name in ("estimate", "s2", "s2_prior", "df_prior", "s2_post", "t", "df_total")},
    "p_value": "p",
}


def compute(options: PanelAudit, inputs: Inputs) -> Computed:
    table, panel = inputs.tables[options.dataset], inputs.panels[options.panel]
    assert panel.weights is not None
    features = sorted(inputs.panels[options.candidates].features)
    row_of = {name: row for row, name in enumerate(features)}
    laid = matrix(options, table, features, table.numbers(options.outcome))
    audit = panel_audit(
        laid.values,
        laid.groups,
        n_groups=len(options.groups),
        case=options.groups.index(options.case),
        reference=options.groups.index(options.reference),
        panel_rows=np.array([row_of[name] for name in panel.features]),
        directions=np.array(panel.directions),
        weights=np.array(panel.weights),
        size=options.size,
        min_detections=options.min_detections_per_group,
        permutations=options.permutations,
        bootstrap=options.bootstrap,
        level=options.level,
        replication_p=options.replication_p,
        rng=inputs.rng,
    )
    test, interval, fit = audit.test, audit.interval, audit.replication
    statistics = {
        "auc": Statistic(value=audit.auc, low=interval.low, high=interval.high, p=test.p, mc_error=test.mc_error),
        "replications": Statistic(value=audit.replications),
        "n_case": Statistic(value=audit.n_case),
        "n_reference": Statistic(value=audit.n_reference),
        "n_unscored": Statistic(value=audit.unscored),
    }
    for name in panel.features:
        row = row_of[name]
        statistics[f"effect[{name}]"] = Statistic(
            value=fit.estimate[row], se=fit.se[row], df=fit.df_total[row], p=fit.p[row]
        )

    scored, tested = ~np.isnan(audit.scores), ~np.isnan(fit.estimate)
    notes = []
    if not scored.any():
        notes.append("A selected feature is constant, so no sample can be scored.")
    elif audit.unscored:
        notes.append(
            f"Left out of the AUROC, with no value for any selected feature: {counted(audit.unscored, 'sample')}."
        )
    if others := [group for group in options.groups if group not in (options.case, options.reference)]:
        notes.append(f"Samples of {', '.join(others)} take part in filling and scaling, so they affect the AUROC.")
    used = int((~np.isnan(laid.values)).sum())
    unlisted = int((table.labels(options.feature).positions_in(features) < 0).sum())
    return Computed(
        statistics,
        used,
        {"not a frozen candidate": unlisted, "no value, or in another group": len(table) - used - unlisted},
        details={
            "endpoint": f"{options.case}_vs_{options.reference}",
            "selected_panel": [panel.features[position] for position in audit.selected],
            "features_tested": int(tested.sum()),
            "permutation_null": list(test.null),
        },
        drawn=("permutation_null",),
        notes=tuple(notes),
        tables={
            "scores": Table(
                {"sample": laid.samples, "group": Coded(laid.groups, options.groups), "score": audit.scores}
            ).take(scored),
            "replication": Table(
                {"feature": Coded.of(features)}
                | {name: getattr(fit, part) for name, part in _REPLICATION_COLUMNS.items()}
            ).take(tested),
        },
        mc_errors={("auc", "p"): test.mc_error, ("auc", "low"): interval.mc_error, ("auc", "high"): interval.mc_error},
    )
