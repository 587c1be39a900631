"""Rank the candidates, and judge the ranking."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.ranking.options import KEYS, VALUES, Ranking
from prespec.errors import UsageError, counted
from prespec.records.results import Statistic
from prespec.stats.metrics import evaluate_methods
from prespec.stats.ranking.candidates import freeze_panel, rank_candidates, weight_sensitivity
from prespec.stats.ranking.comparators import comparator_scores
from prespec.stats.ranking.stability import leave_one_cohort_out
from prespec.tables.table import Table


def compute(options: Ranking, inputs: Inputs) -> Computed:
    try:
        return _ranked(options, inputs)
    except UsageError as error:  # what no gate can see: absurd estimates, or a feature with no weighted component
        return Computed({}, len(inputs.tables[options.effects]), notes=(f"Nothing was ranked: {error.message}.",))


def _ranked(options: Ranking, inputs: Inputs) -> Computed:
    given: dict[str, dict[str, Any]] = {}
    for part, name in options.inputs.items():
        columns = inputs.tables[name].columns
        given[part] = {key: columns[key] for key in (*KEYS[part], VALUES[part][0], "std_error") if key in columns}
    ranking = rank_candidates(
        given["effects"],
        detection=given.get("detection"),
        source=given.get("source"),
        target_modality=options.target_modality,
        target_relation=options.target_relation,
        weights=options.weights,
        missing_components=options.missing_components,
        contrast_pairs=options.contrast_pairs,
        fronts=options.fronts,
        front_components=options.front_components,
    )
    ranked = ranking.ranked
    candidates, panel = freeze_panel(ranking, top_k=options.top_k, order=options.panel_order)
    tables = {"ranked": ranked, "layers": ranking.layers, "candidates": candidates, "panel": panel}
    values: dict[str, Any] = {
        "features": len(ranked["feature"]),
        "candidates": len(candidates["feature"]),
        "panel_size": len(panel["feature"]),
        "first_front": (ranked["pareto_front"] == 1).sum(),
    }
    notes = list(ranking.notes)
    if not values["candidates"]:
        notes.append("The panel is empty: once effects are centred on their median, no feature has a direction.")
    if ranking.errors_discarded:
        notes.append(
            f"Taken as missing because they are not positive: {counted(ranking.errors_discarded, 'standard error')}."
        )
    if options.leave_one_cohort_out:
        stability = leave_one_cohort_out(ranking, top_k=options.top_k)
        tables |= {"loco": stability.summary, "loco_ranks": stability.ranks}
        notes += stability.notes
        values |= _panel_stability(stability.summary, set(panel["feature"]))
    if options.weight_profiles:
        tables["profiles"] = weight_sensitivity(ranking)
    scores = {"feature": ranked["feature"], options.methods[-1]: ranked["stagebridge_score"]}
    if options.comparators:
        scores = tables["methods"] = comparator_scores(ranking)
    if options.truth:
        truth = {name: inputs.tables[options.truth].cells(name) for name in ("feature", "truth")}
        judged = tables["evaluation"] = evaluate_methods(scores, truth, top_k=options.top_k)
        for metric, column in {"auroc": "auroc", "auprc": "auprc", "recall": "top_k_recall"}.items():
            values |= {
                f"{metric}[{method}]": value for method, value in zip(judged["method"], judged[column], strict=True)
            }
    return Computed(
        {name: Statistic(value=value) for name, value in values.items()},
        len(inputs.tables[options.effects]) - ranking.rows_dropped,
        {"no estimate": ranking.rows_dropped},
        notes=tuple(notes),
        tables={name: Table.of(table) for name, table in tables.items()},
    )


def _panel_stability(summary: Mapping[str, Any], panel: set[str]) -> dict[str, float]:
    if not panel:
        return {}
    rows = np.array([feature in panel for feature in summary["feature"]])
    return {"stability": summary["top_k_frequency"][rows].mean(), "worst_rank": summary["worst_loco_rank"][rows].max()}
