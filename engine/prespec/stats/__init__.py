"""Numerics on arrays and frames, for notebooks too. Nothing here knows of a spec or touches the disk."""

from typing import TYPE_CHECKING

from prespec.lazy import on_demand

if TYPE_CHECKING:
    from prespec.stats.moderation import moderated_t
    from prespec.stats.panel import feature_replication, panel_audit, panel_score, select_panel
    from prespec.stats.roc import auroc, auroc_bootstrap, auroc_permutation_test, roc_curve
    from prespec.stats.sequential import anova

_HOMES = {
    "anova": "sequential",
    "auroc": "roc",
    "auroc_bootstrap": "roc",
    "auroc_permutation_test": "roc",
    "feature_replication": "panel",
    "moderated_t": "moderation",
    "panel_audit": "panel",
    "panel_score": "panel",
    "roc_curve": "roc",
    "select_panel": "panel",
}
__all__ = [
    "anova",
    "auroc",
    "auroc_bootstrap",
    "auroc_permutation_test",
    "feature_replication",
    "moderated_t",
    "panel_audit",
    "panel_score",
    "roc_curve",
    "select_panel",
]
__getattr__ = on_demand(__name__, _HOMES)
