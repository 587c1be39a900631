"""Choose the effects to try, where none are given: a quick search for where the share of PASS rises."""

import math
from itertools import pairwise

import numpy as np

from prespec.analyses.planting import Scale
from prespec.rehearsal.sharing import Tallies
from prespec.rehearsal.simulating import Case

PROBES = 50
"""Replicates at each effect of the search."""
POINTS = 7


def grid(scale: Scale, tallies: Tallies) -> list[float]:
    """Evenly spaced, and for a ratio evenly in its logarithm. Of a two-sided rule, only the upper side."""

    def effect(distance: float) -> float:
        return min(max(math.exp(distance) if scale.ratio else scale.none + distance, scale.low), scale.high)

    def distance(effect: float) -> float:
        return math.log(effect) if scale.ratio else effect - scale.none

    steps = [scale.step * 2.0**power for power in range(-4, 5)]
    ladder = sorted({effect(step) for step in (0, *steps, *(-step for step in steps))})
    counts = dict(zip(ladder, tallies(list(map(Case, ladder)), PROBES), strict=True))
    # At an extreme effect an estimate may cease to exist, and that fall in PASS is no part of the curve.
    lost = {at: tally["reason", "not_estimable"] for at, tally in counts.items()}
    ladder = [at for at in ladder if lost[at] <= lost[effect(0)] + PROBES / 10]
    shares = {at: counts[at]["verdict", "PASS"] / PROBES for at in ladder}
    plateau = max(0.5, min(sorted(shares.values())[-2:]))
    states = {at: -1 if share <= 0.15 else int(share >= plateau) for at, share in shares.items()}
    if states[effect(0)] < 1:
        reached = [at for at in ladder if states[at] > 0]
        last = min((at for at in reached if at > scale.none), default=math.inf)
        first = max((at for at in reached if at < scale.none), default=-math.inf)
        ladder = [at for at in ladder if first <= at <= last]
    rising = [end for pair in pairwise(ladder) if abs(states[pair[0]] + states[pair[1]]) < 2 for end in pair]
    ends = [distance(end) for end in rising] or [0, distance(ladder[-1])]
    low, high = min(ends), max(ends)
    if states[effect(0)] < 0:
        upper = any(state >= 0 for at, state in states.items() if at > scale.none)
        low, high = (0, high) if upper or not rising else (low, 0)
    if not high > low:
        return [scale.none]
    digits = 1 - math.floor(math.log10(effect(low + (high - low) / POINTS) - effect(low)))
    points = (round(effect(float(at)), digits) for at in np.linspace(low, high, POINTS))
    return sorted({at + 0.0 for at in points if scale.allows(at)})
