"""Adjust the p-values that other analyses gave, and carry their Monte Carlo errors through."""

import numpy as np

from prespec.analyses.adjust.options import Adjust
from prespec.analyses.base import Computed, Inputs
from prespec.errors import joined
from prespec.records.results import Statistic
from prespec.stats.arguments import Floats
from prespec.stats.endpoints.multiplicity import Method, adjust_p

_REACH = 2
"""In standard errors: as far as a decision looks for a criterion near its threshold."""


def compute(options: Adjust, inputs: Inputs) -> Computed:
    names = options.hypotheses
    read = [(options.p[name], inputs.earlier[options.p[name].analysis][1]) for name in names]
    p = np.array([getattr(done.statistics.get(ref.statistic), ref.field, None) for ref, done in read], float)
    p = np.clip(p, 0, 1)  # a sum of chances can round to just beyond 1
    errors = np.nan_to_num([done.mc_errors.get((ref.statistic, ref.field), 0) for ref, done in read])
    adjusted = adjust_p(p, options.method)
    columns = {"p": (adjusted, _carried(p, errors, adjusted, options.method)), "unadjusted": (p, errors)}
    statistics, mc_errors = {}, {}
    for column, (values, spreads) in columns.items():
        for name, value, error in zip(names, values.tolist(), spreads.tolist(), strict=True):
            key = f"{column}[{name}]"
            statistics[key] = Statistic(value=value, mc_error=error) if error > 0 else Statistic(value=value)
            if error > 0:
                mc_errors[key, "value"] = error
    gaps = [name for name, value in zip(names, p, strict=True) if np.isnan(value)]
    note = f"There is no p-value for {joined(gaps)}. The family keeps its size, with a 1 in each empty place."
    adaptive = any(done.adaptive for _, done in read)
    return Computed(statistics, 0, adaptive=adaptive, notes=(note,) if gaps else (), mc_errors=mc_errors)


def _carried(p: Floats, errors: Floats, adjusted: Floats, method: Method) -> Floats:
    """An adjusted p never falls as any p rises, so moving them all one way bounds what their errors can do to it."""
    ends = [adjust_p(np.clip(p + way * _REACH * errors, 0, 1), method) for way in (-1, 1)]
    return np.asarray(np.maximum(adjusted - ends[0], ends[1] - adjusted) / _REACH)
