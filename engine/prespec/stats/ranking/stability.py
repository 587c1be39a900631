"""How far each feature's rank rests on any one cohort (after `sb_loco_stability` of pdactrace, Ko 2026)."""

from dataclasses import dataclass

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Integers, check_count
from prespec.stats.ranking.candidates import Ranking
from prespec.stats.ranking.columns import Result
from prespec.stats.ranking.components import components_of, counted_values, geometric_scores, score_ranks
from prespec.stats.ranking.layers import layers_of


@dataclass(frozen=True, eq=False)
class Stability:
    summary: Result
    """One row per feature, sorted by median rank, worst rank and name."""
    ranks: Result
    """One row per fold and feature that appears in it, sorted by the cohort held out and by rank."""
    notes: tuple[str, ...]


def leave_one_cohort_out(ranking: Ranking, *, top_k: int = 50) -> Stability:
    """Rank again by score without each cohort of effects in turn, with the ranking's own settings.

    Detection and source scores stay as they are. Where a feature vanishes with the cohort, the fold counts as the last
    rank of the full table and as outside the top k, but not towards `n_loco`. Quartiles are of type 7 (Hyndman and
    Fan, 1996).
    """
    check_count("top_k", top_k)
    features, cohorts = ranking.evidence.feature.names, ranking.evidence.cohort.names
    if cohorts.size < 2:
        raise UsageError("leaving one cohort out needs effects from at least two cohorts")
    ranks = np.array([_ranks_without(ranking, cohort) for cohort in range(cohorts.size)])
    appears = ranks > 0
    penalised = np.where(appears, ranks, features.size)
    lower, median, upper = np.quantile(penalised, [0.25, 0.5, 0.75], axis=0)
    worst = penalised.max(axis=0)
    summary = {
        "feature": features,
        "median_loco_rank": median,
        "worst_loco_rank": worst,
        "loco_rank_iqr": upper - lower,
        "top_k_frequency": (appears & (ranks <= top_k)).mean(axis=0),
        "n_loco": appears.sum(axis=0),
    }
    order = np.lexsort((worst, median))
    fold, feature = np.nonzero(appears)
    rows = np.argsort(fold * features.size + ranks[appears])
    return Stability(
        summary={name: column[order] for name, column in summary.items()},
        ranks={"feature": features[feature[rows]], "held_out": cohorts[fold[rows]], "rank": ranks[appears][rows]},
        notes=_lone_target_notes(ranking),
    )


def _ranks_without(ranking: Ranking, cohort: int) -> Integers:
    """Each feature's score rank, or 0 if it has no effect, or no component with a weight, left."""
    evidence, scoring = ranking.evidence, ranking.scoring
    layers = layers_of(evidence, ranking.signals, evidence.cohort.codes != cohort)
    components, _ = components_of(evidence, layers, scoring)
    left = np.bincount(layers.feature, minlength=evidence.feature.names.size) > 0
    scores = geometric_scores(counted_values(components[:, left], scoring.missing), scoring.weights)
    ranks, scored = np.zeros(left.size, np.int64), ~np.isnan(scores)
    ranks[np.flatnonzero(left)[scored]] = score_ranks(scores[scored])
    return ranks


def _lone_target_notes(ranking: Ranking) -> tuple[str, ...]:
    evidence = ranking.evidence
    cohorts = np.flatnonzero(np.bincount(evidence.cohort.codes[evidence.modality.codes == ranking.scoring.target]))
    if cohorts.size != 1:
        return ()
    return ("The target modality has only one cohort, so the fold that leaves it out has no target component.",)
