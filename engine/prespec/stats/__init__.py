"""Numerics on arrays and frames, for notebooks too. Nothing here knows of a spec or touches the disk."""

from typing import TYPE_CHECKING

from prespec.lazy import on_demand

if TYPE_CHECKING:
    from prespec.stats.cloning.cloner import prepare_clone
    from prespec.stats.cloning.fidelity import clone_fidelity, judge_clones
    from prespec.stats.composite.alignment import align
    from prespec.stats.composite.index import Domain, composite_index
    from prespec.stats.concordance.accuracy import agreement
    from prespec.stats.endpoints.accuracy import diagnostic_accuracy
    from prespec.stats.endpoints.cox import cox
    from prespec.stats.endpoints.delong import delong, delong_difference
    from prespec.stats.endpoints.estimates import Inference
    from prespec.stats.endpoints.fisher import conditional_odds_ratio, fisher_exact
    from prespec.stats.endpoints.fourfold import FourfoldTables, chi_square, odds_ratio, risk_ratio
    from prespec.stats.endpoints.linear_models import regression
    from prespec.stats.endpoints.means import paired_t_test, t_test
    from prespec.stats.endpoints.model_matrix import Factor, model_matrix
    from prespec.stats.endpoints.multiplicity import adjust_p
    from prespec.stats.endpoints.ranks import rank_sum, signed_rank
    from prespec.stats.endpoints.risks import proportion, risk_difference
    from prespec.stats.endpoints.survival import kaplan_meier, log_rank
    from prespec.stats.metrics import average_precision, evaluate_methods, top_k_recall
    from prespec.stats.mixed.reml import RandomEffects, mixed_model
    from prespec.stats.moderation import moderated_t
    from prespec.stats.panel import feature_replication, panel_audit, panel_score, select_panel
    from prespec.stats.plsda import multiblock_plsda
    from prespec.stats.ranking.candidates import freeze_panel, rank_candidates, rescore, weight_sensitivity
    from prespec.stats.ranking.comparators import comparator_scores
    from prespec.stats.ranking.observability import observability
    from prespec.stats.ranking.pareto import pareto_fronts
    from prespec.stats.ranking.settings import WEIGHT_PROFILES, without_component
    from prespec.stats.ranking.simulation import simulate_evidence
    from prespec.stats.ranking.stability import leave_one_cohort_out
    from prespec.stats.roc import auroc, auroc_bootstrap, auroc_permutation_test, roc_curve
    from prespec.stats.sequential import anova
    from prespec.stats.variance.components import component
    from prespec.stats.variance.elicitation import pc_scale
    from prespec.stats.variance.joint import JointPrior
    from prespec.stats.variance.posterior import variance_posterior
    from prespec.stats.variance.trees import Variance, Weight, prior_tree

_HOMES = {
    "Domain": "composite.index",
    "Factor": "endpoints.model_matrix",
    "FourfoldTables": "endpoints.fourfold",
    "Inference": "endpoints.estimates",
    "JointPrior": "variance.joint",
    "RandomEffects": "mixed.reml",
    "Variance": "variance.trees",
    "WEIGHT_PROFILES": "ranking.settings",
    "Weight": "variance.trees",
    "adjust_p": "endpoints.multiplicity",
    "agreement": "concordance.accuracy",
    "align": "composite.alignment",
    "anova": "sequential",
    "auroc": "roc",
    "auroc_bootstrap": "roc",
    "auroc_permutation_test": "roc",
    "average_precision": "metrics",
    "chi_square": "endpoints.fourfold",
    "clone_fidelity": "cloning.fidelity",
    "comparator_scores": "ranking.comparators",
    "component": "variance.components",
    "composite_index": "composite.index",
    "conditional_odds_ratio": "endpoints.fisher",
    "cox": "endpoints.cox",
    "delong": "endpoints.delong",
    "delong_difference": "endpoints.delong",
    "diagnostic_accuracy": "endpoints.accuracy",
    "evaluate_methods": "metrics",
    "feature_replication": "panel",
    "fisher_exact": "endpoints.fisher",
    "freeze_panel": "ranking.candidates",
    "judge_clones": "cloning.fidelity",
    "kaplan_meier": "endpoints.survival",
    "leave_one_cohort_out": "ranking.stability",
    "log_rank": "endpoints.survival",
    "mixed_model": "mixed.reml",
    "model_matrix": "endpoints.model_matrix",
    "moderated_t": "moderation",
    "multiblock_plsda": "plsda",
    "observability": "ranking.observability",
    "odds_ratio": "endpoints.fourfold",
    "paired_t_test": "endpoints.means",
    "panel_audit": "panel",
    "panel_score": "panel",
    "pareto_fronts": "ranking.pareto",
    "pc_scale": "variance.elicitation",
    "prepare_clone": "cloning.cloner",
    "prior_tree": "variance.trees",
    "proportion": "endpoints.risks",
    "rank_candidates": "ranking.candidates",
    "rank_sum": "endpoints.ranks",
    "regression": "endpoints.linear_models",
    "rescore": "ranking.candidates",
    "risk_difference": "endpoints.risks",
    "risk_ratio": "endpoints.fourfold",
    "roc_curve": "roc",
    "select_panel": "panel",
    "signed_rank": "endpoints.ranks",
    "simulate_evidence": "ranking.simulation",
    "t_test": "endpoints.means",
    "top_k_recall": "metrics",
    "variance_posterior": "variance.posterior",
    "weight_sensitivity": "ranking.candidates",
    "without_component": "ranking.settings",
}
__all__ = [
    "WEIGHT_PROFILES",
    "Domain",
    "Factor",
    "FourfoldTables",
    "Inference",
    "JointPrior",
    "RandomEffects",
    "Variance",
    "Weight",
    "adjust_p",
    "agreement",
    "align",
    "anova",
    "auroc",
    "auroc_bootstrap",
    "auroc_permutation_test",
    "average_precision",
    "chi_square",
    "clone_fidelity",
    "comparator_scores",
    "component",
    "composite_index",
    "conditional_odds_ratio",
    "cox",
    "delong",
    "delong_difference",
    "diagnostic_accuracy",
    "evaluate_methods",
    "feature_replication",
    "fisher_exact",
    "freeze_panel",
    "judge_clones",
    "kaplan_meier",
    "leave_one_cohort_out",
    "log_rank",
    "mixed_model",
    "model_matrix",
    "moderated_t",
    "multiblock_plsda",
    "observability",
    "odds_ratio",
    "paired_t_test",
    "panel_audit",
    "panel_score",
    "pareto_fronts",
    "pc_scale",
    "prepare_clone",
    "prior_tree",
    "proportion",
    "rank_candidates",
    "rank_sum",
    "regression",
    "rescore",
    "risk_difference",
    "risk_ratio",
    "roc_curve",
    "select_panel",
    "signed_rank",
    "simulate_evidence",
    "t_test",
    "top_k_recall",
    "variance_posterior",
    "weight_sensitivity",
    "without_component",
]
__getattr__ = on_demand(__name__, _HOMES)
