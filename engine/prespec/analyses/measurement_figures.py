"""The figures that `means` and `ranks` share."""

from collections.abc import Callable, Iterator

from prespec.analyses.drawing import GREY, Evidence, Picture, picture, strips
from prespec.analyses.forest import forest
from prespec.analyses.measurements import Measurements
from prespec.analyses.pairing import samples
from prespec.records.results import figure
from prespec.tables.table import Numbers

_LARGEST = 1e300
"""Beyond this, an axis overflows."""


def difference(options: Measurements, evidence: Evidence, words: str) -> Iterator[Picture]:
    return forest(evidence, {"difference": words}, "The difference", f"{options.case} minus {options.reference}")


def values(
    options: Measurements, evidence: Evidence, words: str, centre: Callable[[Numbers], float]
) -> Iterator[Picture]:
    """Each value analysed or, for pairs, each difference. It needs the data."""
    if not evidence.rows:
        return
    found = samples(options, evidence.rows.tables[options.dataset])
    x, y = found.case, found.reference
    if not (len(x) and len(y)) or max(abs(x).max(), abs(y).max()) > _LARGEST:
        return
    if options.paired:
        groups, axis, point = {"Pairs": x - y}, f"{options.case} minus {options.reference}", "a pair's difference"
    else:
        groups, axis, point = {options.case: x, options.reference: y}, options.outcome, "a row analysed"
    axes = strips(groups, axis, centre)
    if options.paired:
        axes.axvline(0, color=GREY, lw=1)
    centres = ", ".join(f"{name} {figure(float(centre(each)))}" for name, each in groups.items())
    yield picture(axes, "The values", f"Each point is {point}, and a bar is a {words}.", f"{axis}. {words}: {centres}.")
