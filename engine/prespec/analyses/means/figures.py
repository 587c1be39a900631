"""The figures of a comparison of two means."""

from collections.abc import Iterator

import numpy as np

from prespec.analyses.drawing import Evidence, Picture
from prespec.analyses.forest import forest
from prespec.analyses.means.options import Means
from prespec.analyses.measurement_figures import difference, values

ROW_LEVEL = "the values analysed"


def figures(options: Means, evidence: Evidence) -> Iterator[Picture]:
    yield from difference(options, evidence, "Difference in means")
    means = {f"mean[{arm}]": arm for arm in options.both}
    yield from forest(evidence, means, "The two means", options.outcome or "Mean", null=False)
    yield from values(options, evidence, "mean", np.mean)
