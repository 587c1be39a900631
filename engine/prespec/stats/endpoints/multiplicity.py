"""Adjust a family of p-values whose size was fixed beforehand."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from prespec.errors import UsageError, listed
from prespec.stats.arguments import Floats, as_floats

Method = Literal["bonferroni", "holm", "hochberg", "bh", "fixed_sequence"]


def adjust_p(p: ArrayLike, method: Method = "holm") -> Floats:
    """The least level at which each hypothesis is rejected (Wright, 1992). None falls as any p rises.

    The methods are those of Bonferroni, Holm (1979), Hochberg (1988), Benjamini and Hochberg (1995), and testing in
    the order given until one fails (Maurer, Hothorn and Lehmacher, 1995). A NaN counts as 1 and stays NaN: to leave it
    out, as R's `p.adjust` does, would make the others easier to pass.
    """
    given = as_floats("p", p)
    if method not in get_args(Method):
        raise UsageError(f"`method` must be one of {listed(get_args(Method))}")
    if ((given < 0) | (given > 1)).any():
        raise UsageError("every `p` must lie between 0 and 1", "write NaN for one that is undefined")
    filled, size = np.nan_to_num(given, nan=1.0), given.size
    order = np.arange(size) if method == "fixed_sequence" else np.argsort(filled)
    rank = np.arange(1, size + 1)
    factors = {"bonferroni": size, "holm": rank[::-1], "hochberg": rank[::-1], "bh": size / rank, "fixed_sequence": 1}
    scaled, adjusted = filled[order] * np.asarray(factors[method]), np.empty(size)
    step_up = method in ("hochberg", "bh")
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1] if step_up else np.maximum.accumulate(scaled)
    return np.where(np.isnan(given), np.nan, np.minimum(adjusted, 1))
