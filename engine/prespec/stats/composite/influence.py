"""How much each domain really moves the composite, and what a reader should be told of that."""

from collections.abc import Iterable, Mapping
from math import isnan, nan

import numpy as np

from prespec.stats.arguments import Floats
from prespec.stats.composite.summaries import association, mean, sd


def domain_influence(score: Floats, weight: float, composite: Floats) -> dict[str, float]:
    covariance, correlation = association(score, composite, least=3)
    variance = sd(composite) ** 2
    share = weight * covariance / variance if variance > 0 else nan
    return {
        "mean": mean(score),
        "sd": sd(score),
        "missing": int(np.isnan(score).sum()),
        "correlation": correlation,
        "share": share,
        "ratio": share / weight if weight else nan,
    }


def influence_notes(influence: Mapping[str, Mapping[str, float]], correlations: Iterable[float]) -> dict[str, str]:
    """Each note's sentence under its code."""
    shares, spreads = ([row[key] for row in influence.values() if not isnan(row[key])] for key in ("share", "sd"))
    notes = {}
    if shares and abs(sum(shares) - 1) > 0.02:
        notes["shares_not_one"] = "The domains' shares of the composite's variance do not add up to 1."
    for name, row in influence.items():
        if row["ratio"] < 0.7 or row["ratio"] > 1.3:
            amount = "more" if row["ratio"] > 1 else "less"
            notes[f"weight_mismatch:{name}"] = f"Domain `{name}` adds {amount} to the variance than its weight implies."
    if any(row["missing"] for row in influence.values()):
        notes["missing_domain"] = "Some rows lack a domain score, so their composite rests on the other domains."
    if any(abs(r) > 0.7 for r in correlations):
        notes["domains_correlated"] = "Some domains are strongly correlated, so they are not separate evidence."
    if spreads and max(spreads) > 1.5 * min(spreads):
        notes["uneven_spread"] = "The domain scores differ in spread, which favours the widest of them."
    return notes or {"balanced": "No domain's influence was found to stray far from its weight."}
