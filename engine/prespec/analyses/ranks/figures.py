"""The figures of a rank test."""

from collections.abc import Iterator

import numpy as np

from prespec.analyses.drawing import Evidence, Picture
from prespec.analyses.measurement_figures import difference, values
from prespec.analyses.ranks.options import Ranks

ROW_LEVEL = "the values analysed"


def figures(options: Ranks, evidence: Evidence) -> Iterator[Picture]:
    yield from difference(options, evidence, "Hodges-Lehmann shift")
    yield from values(options, evidence, "median", np.median)
