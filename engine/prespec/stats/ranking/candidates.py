"""Rank features by StageBridge (pdactrace 0.99.21, Ko 2026), rescore the ranking, and freeze a panel from it.

A ranking is exploratory: its score is no probability and carries no error rate. Row order never changes a result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, Integers, check_count
from prespec.stats.ranking.columns import Result, Table, Texts
from prespec.stats.ranking.components import (
    Scoring,
    check_scored,
    components_of,
    counted_values,
    directions_of,
    geometric_scores,
    ranks_of,
    score_ranks,
)
from prespec.stats.ranking.concordance import paired_contrasts
from prespec.stats.ranking.groups import means
from prespec.stats.ranking.inputs import KEYS, Evidence, read_evidence
from prespec.stats.ranking.layers import Layers, Signals, layers_of, signals_of
from prespec.stats.ranking.pareto import pareto_fronts
from prespec.stats.ranking.settings import (
    COMPONENTS,
    WEIGHT_PROFILES,
    MissingRule,
    Relation,
    Weights,
    check_choice,
    complete_weights,
    front_components_of,
    target_modality_of,
    without_component,
)

_TIERS = np.array(["A", "B", "C"], object)


@dataclass(frozen=True, eq=False)
class Ranking:
    ranked: Result = field(repr=False)
    """One row per feature: by front, then falling score, then name. `score_rank` ignores the fronts."""
    target_modality: str | None
    rows_dropped: int
    errors_discarded: int
    notes: tuple[str, ...]
    evidence: Evidence = field(repr=False)
    scoring: Scoring = field(repr=False)
    signals: Signals = field(repr=False)
    summaries: Layers = field(repr=False)
    values: Floats = field(repr=False)
    """The components as the score counts them, for features in order of name."""
    order: Integers = field(repr=False)
    """For each row of `ranked`, the feature's position by name."""

    @cached_property
    def layers(self) -> Result:
        """One row per feature, modality and contrast, sorted by these."""
        keys = ("feature", "modality", "contrast")
        names = {key: getattr(self.evidence, key).names[getattr(self.summaries, key)] for key in keys}
        return names | {name: column.copy() for name, column in vars(self.summaries).items() if name not in keys}

    @cached_property
    def prepared(self) -> Result:
        """The usable effects with their signals, sorted by feature, modality, contrast and cohort."""
        evidence = self.evidence
        given = {"estimate": evidence.estimate, "std_error": evidence.std_error} | evidence.other_columns
        columns = {name: column.copy() for name, column in (given | self.signals._asdict()).items()}
        return {key: getattr(evidence, key).texts() for key in KEYS} | columns

    @property
    def observability(self) -> Result | None:
        """One row per feature of the detection table, by name. None without that table."""
        return self.evidence.detection


class FrozenPanel(NamedTuple):
    candidates: Result
    panel: Result


def rank_candidates(
    effects: Table,
    *,
    detection: Table | None = None,
    source: Table | None = None,
    target_modality: str | None = None,
    target_relation: Relation = "concordant",
    weights: Weights | None = None,
    missing_components: MissingRule = "zero",
    contrast_pairs: Mapping[str, str] | None = None,
    fronts: bool = True,
    front_components: Sequence[str] | None = None,
) -> Ranking:
    """Score each feature by the weighted geometric mean of eight components, and sort the features into Pareto fronts.

    The tables are those of `read_evidence`. `weights` override the defaults by name. `target_relation` says how the
    target modality should move against the others, and alters no component but concordance. That compares contrasts
    of the same name, unless `contrast_pairs` gives a contrast of the target modality another partner instead.

    A missing component counts as 0 if any feature has it. With `missing_components="skip"`, as in pdactrace, the score
    leaves it out and the fronts take 0.5, so no evidence can beat bad evidence. Fronts compare all components but
    `source`, or else `front_components`. Signs are taken after centring each slice on its median, so the table should
    hold all features measured, not a shortlist.
    """
    check_choice("target relation", target_relation, get_args(Relation))
    check_choice("rule for missing components", missing_components, get_args(MissingRule))
    weights, compared = complete_weights(weights), front_components_of(front_components)
    evidence = read_evidence(effects, detection=detection, source=source)
    modalities = evidence.modality.names.tolist()
    target_modality = target_modality_of(modalities, target_modality)
    target = -1 if target_modality is None else modalities.index(target_modality)
    stands_for = paired_contrasts(evidence, target, contrast_pairs or {})
    scoring = Scoring(target, target_relation, stands_for, weights, missing_components)

    signals = signals_of(evidence)
    layers = layers_of(evidence, signals)
    components, relation_acts = components_of(evidence, layers, scoring)
    values = counted_values(components, missing_components)
    scores = geometric_scores(values, weights)
    check_scored(scores)
    front = pareto_fronts(values[[COMPONENTS.index(name) for name in compared]].T) if fronts else None

    has_i2 = ~np.isnan(layers.i2)
    table: Result = {
        "feature": evidence.feature.names,
        **dict(zip(COMPONENTS, components, strict=True)),
        "mean_i2": means(layers.feature[has_i2], layers.i2[has_i2], scores.size),
        "n_layers": np.bincount(layers.feature),
        **_standings(scores, front),
        "missing_components": _missing_names(components),
        "direction": directions_of(evidence, layers, scoring),
    }
    order = table["stagebridge_rank"].argsort()
    return Ranking(
        ranked={name: column[order] for name, column in table.items()},
        target_modality=target_modality,
        rows_dropped=evidence.rows_dropped,
        errors_discarded=evidence.errors_discarded,
        notes=evidence.notes + (() if relation_acts else _idle_relation_notes(target_modality, target_relation)),
        evidence=evidence,
        scoring=scoring,
        signals=signals,
        summaries=layers,
        values=values,
        order=order,
    )


def rescore(ranking: Ranking, weights: Weights) -> Floats:
    """The score of each row of `ranking.ranked` under other weights, which override the defaults by name."""
    scores = geometric_scores(ranking.values, complete_weights(weights))
    check_scored(scores)
    return scores[ranking.order]


def weight_sensitivity(ranking: Ranking) -> Result:
    """Per feature, by name: its score under each weight profile, then under the ranking's own weights less each one.

    A score is NaN where that leaves the feature no component with a weight.
    """
    ablations = {f"without_{name}": without_component(ranking.scoring.weights, name) for name in COMPONENTS}
    scores = {name: geometric_scores(ranking.values, each) for name, each in {**WEIGHT_PROFILES, **ablations}.items()}
    return {"feature": ranking.evidence.feature.names.copy(), **scores}


def freeze_panel(ranking: Ranking, *, top_k: int = 20, order: Literal["score", "front"] = "score") -> FrozenPanel:
    """All features with a direction, best first, and the first `top_k` of them with the weights 1 / log2(i + 1).

    `order` chooses between `score_rank` and, with `front`, `stagebridge_rank`.
    """
    check_count("top_k", top_k)
    check_choice("panel order", order, ("score", "front"))
    ranked = ranking.ranked
    if order == "front" and ranked["rank_basis"][0] == "score_only":
        raise UsageError(
            "a ranking without fronts cannot order a panel by front", "turn `fronts` on, or order by score"
        )
    rows = ranked["score_rank" if order == "score" else "stagebridge_rank"].argsort()
    rows = rows[ranked["direction"][rows] != 0]
    candidates = {"feature": ranked["feature"][rows], "frozen_direction": ranked["direction"][rows]}
    panel = {name: column[:top_k].copy() for name, column in candidates.items()}
    return FrozenPanel(candidates, panel | {"rank_weight": 1 / np.log2(np.arange(min(top_k, rows.size)) + 2)})


def _standings(scores: Floats, front: Integers | None) -> Result:
    size, rank = scores.size, score_ranks(scores)
    return {
        "stagebridge_score": scores,
        "score_rank": rank,
        "pareto_front": np.full(size, np.nan) if front is None else front,
        "stagebridge_rank": rank if front is None else ranks_of(np.lexsort((rank, front))),
        "rank_basis": np.full(size, "score_only" if front is None else "pareto_then_score", object),
        "pareto_tier": np.full(size, np.nan, object) if front is None else _TIERS[np.searchsorted([1, 3], front)],
        "score_percentile_tier": _TIERS[np.searchsorted([size // 20, size // 5], rank)],
    }


def _missing_names(components: Floats) -> Texts:
    patterns, which = np.unique(np.packbits(np.isnan(components), axis=0, bitorder="little")[0], return_inverse=True)
    texts = [";".join(name for i, name in enumerate(COMPONENTS) if bits >> i & 1) for bits in patterns.tolist()]
    return np.array(texts, object)[which]


def _idle_relation_notes(target_modality: str | None, relation: Relation) -> tuple[str, ...]:
    if target_modality is not None:
        return (
            f"The target relation `{relation}` cannot affect any score, because no feature shares a contrast between "
            "the target modality and another. Match their contrasts with `contrast_pairs`.",
        )
    if relation != "concordant":
        return (f"The target relation `{relation}` cannot affect any score, because there is no target modality.",)
    return ()
