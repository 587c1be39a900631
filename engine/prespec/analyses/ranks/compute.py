"""Run the rank test."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.endpoints import recorded
from prespec.analyses.pairing import samples
from prespec.analyses.ranks.options import Ranks
from prespec.stats.endpoints.estimates import Estimate
from prespec.stats.endpoints.ranks import RankTest, rank_sum, signed_rank


def compute(options: Ranks, inputs: Inputs) -> Computed:
    found = samples(options, inputs.tables[options.dataset])
    x, y = found.case, found.reference
    run = partial(signed_rank, zeros=options.zeros) if options.paired else partial(rank_sum)
    test = run(
        x,
        y,
        method=options.method,
        continuity=options.continuity,
        null_value=options.null_value,
        **vars(options.inference),
    )
    estimates: dict[str, Estimate | float] = {"difference": test.difference, "n_nonzero": test.ranked, **found.counts}
    estimates["v" if options.paired else "w"] = test.statistic
    for arm, values in zip(options.both, (x, y), strict=True):
        estimates[f"median[{arm}]"] = 2 * float(np.median(values / 2)) if len(values) else math.nan  # cannot overflow
    notes = (*found.notes, *(_notes(options, test) if len(x) and len(y) else ()))
    return Computed(recorded(estimates, options.offers(inputs.panels, {})), found.rows, found.dropped, notes=notes)


def _notes(options: Ranks, test: RankTest) -> Iterator[str]:
    low, high = test.difference.low, test.difference.high
    if math.isnan(test.difference.p):
        yield "Every value is tied with every other at the null value, so there is no test."
    elif options.method == "auto":
        yield "The p-value is exact." if test.exact else "The p-value is from the normal approximation."
    elif options.method == "exact" and not test.exact:
        yield "The sample is too large for the exact distribution, so the normal approximation is used."
    if math.isnan(low):
        yield f"The {'differences' if options.paired else 'values of each arm'} do not vary, so there is no interval."
    elif math.isinf(low) and math.isinf(high):
        yield "The sample is too small for an interval at this level."
    elif low == high:
        yield "Ties shrink the interval to a point. It is no more precise than the steps of the outcome's scale."
