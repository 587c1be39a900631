"""Run the t test."""

import math

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.endpoints import recorded
from prespec.analyses.means.options import Means
from prespec.analyses.pairing import samples
from prespec.stats.endpoints.estimates import Estimate
from prespec.stats.endpoints.means import paired_t_test, t_test


def compute(options: Means, inputs: Inputs) -> Computed:
    found = samples(options, inputs.tables[options.dataset])
    x, y, notes = found.case, found.reference, found.notes
    if options.paired:
        test = paired_t_test(x, y, null_value=options.null_value, **vars(options.inference))
    else:
        test = t_test(x, y, variance=options.variance, null_value=options.null_value, **vars(options.inference))
    estimates: dict[str, Estimate | float] = {"difference": test.difference, "t": test.t, **found.counts}
    for arm, mean, sd in zip(options.both, test.means, test.sds, strict=True):
        estimates |= {f"mean[{arm}]": mean, f"sd[{arm}]": sd}
    if len(x) and len(y) and math.isnan(test.difference.p):
        what = "differences" if options.paired else "values of an arm"
        cause = "are too few" if min(len(x), len(y)) < 2 else "do not vary"
        notes += (f"The {what} {cause}, so there is no interval or test.",)
    return Computed(recorded(estimates, options.offers(inputs.panels, {})), found.rows, found.dropped, notes=notes)
