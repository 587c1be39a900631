"""How readily a feature is detected, with detections in shallow cohorts counting for more (pdactrace, Ko 2026)."""

import numpy as np

from prespec.stats.ranking.columns import Columns, Result, Table
from prespec.stats.ranking.groups import means, ratio, sums

_LEAST_DEPTH = 0.01


def observability(detection: Table) -> Result:
    """Per feature, by name: `observability`, `detection_breadth` and `n_detection_cohorts`.

    `detection` has the columns `feature`, `cohort` and `detected`. A cohort's depth p is the share of all its rows
    that are true, and at least 0.01. Observability averages two weighted shares of the feature's own cohorts in which
    it is detected: with weights p^(-1/2), and with weights -ln p. If the latter are all 0, the first stands alone.
    """
    columns = Columns.of("detection", detection, ("feature", "cohort", "detected"))
    features, cohorts, detected = columns.key("feature"), columns.key("cohort"), columns.flags("detected")
    order = columns.order_by(features.codes * cohorts.names.size + cohorts.codes, "feature and cohort")
    feature, cohort, detected = features.codes[order], cohorts.codes[order], detected[order]

    depth = np.maximum(means(cohort, detected), _LEAST_DEPTH)
    by_rarity, by_surprise = (
        ratio(sums(feature, weight * detected), sums(feature, weight))
        for weight in ((1 / np.sqrt(depth))[cohort], -np.log(depth)[cohort])
    )
    return {
        "feature": features.names,
        "observability": np.where(np.isnan(by_surprise), by_rarity, (by_rarity + by_surprise) / 2),
        "detection_breadth": means(feature, detected),
        "n_detection_cohorts": np.bincount(feature),
    }
