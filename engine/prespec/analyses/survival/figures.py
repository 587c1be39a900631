"""The survival curves and the forest plots of a time-to-event comparison."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from prespec.analyses.drawing import BLUE, GREY, MANY_POINTS, VERMILION, Evidence, Picture, canvas, label, picture
from prespec.analyses.forest import forest
from prespec.analyses.survival.options import Survival, spelt
from prespec.errors import percent
from prespec.records.results import figure
from prespec.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

ROW_LEVEL = "the survival curves"
_MOST_MARKS = 300


def figures(options: Survival, evidence: Evidence) -> Iterator[Picture]:
    if evidence.rows and len(curves := evidence.rows.computed.tables["curves"]):
        yield _curves(options, evidence, curves)
    rows = {"hazard_ratio": f"{options.case} / {options.reference}"}
    yield from forest(evidence, rows, "Hazard ratio", "Hazard ratio", ratio=True)
    if options.horizon:
        rows = {"rmst_difference": f"{options.case} \N{MINUS SIGN} {options.reference}"}
        yield from forest(
            evidence, rows, f"Restricted mean to {spelt(options.horizon)}", f"Difference in {options.time}"
        )
    arms = (options.case, options.reference)
    rows = {f"survival[{arm}:{time}]": f"{arm} at {time}" for time in map(spelt, options.times) for arm in arms}
    yield from forest(evidence, rows, "Survival at the declared times", "Share with no event", null=False)


def _curves(options: Survival, evidence: Evidence, table: Table) -> Picture:
    from matplotlib.ticker import MaxNLocator

    arms, axes = (options.case, options.reference), canvas(4)
    curves = [table.take(table.labels("arm").positions_in([arm]) == 0) for arm in arms]
    lines = [_draw(axes, *each) for each in zip(curves, (BLUE, VERMILION), ("-", "--"), strict=True)]
    last = float(table.numbers("time").max()) or 1.0
    ticks = [
        float(tick) for tick in MaxNLocator(5, steps=[1, 2, 3, 5, 6, 10]).tick_values(0, last) if 0 <= tick <= last
    ]
    axes.set(xlabel=label(options.time, 40), ylabel="Share with no event", xticks=ticks)
    axes.set(xlim=(-0.07 * last, 1.04 * last), ylim=(-0.02, 1.02))
    if marked := options.horizon is not None and options.horizon <= last:
        axes.axvline(options.horizon or 0, color=GREY, lw=1, ls=":")
    _numbers_at_risk(axes, dict(zip(arms, curves, strict=True)), ticks)
    axes.figure.legend(lines, [label(arm, 20) for arm in arms], loc="outside upper center", ncols=2)
    caption = f"Kaplan-Meier curves with pointwise {percent(options.level)} limits, not adjusted or stratified."
    caption += f" A tick is a time of censoring, in an arm with at most {_MOST_MARKS} such times."
    caption += " The dotted line is the horizon of the restricted mean." * marked
    medians = ", ".join(f"{arm} {figure(evidence.number(f'median[{arm}]'))}" for arm in arms)
    return picture(axes, "Survival curves", caption, f"Kaplan-Meier curves. Medians: {medians}.")


def _draw(axes: "Axes", curve: Table, colour: str, style: str) -> "Line2D":
    time, survival, at_risk = (curve.numbers(name) for name in ("time", "survival", "at_risk"))
    censored = at_risk - curve.numbers("events") > np.append(at_risk[1:], 0)
    if censored.sum() <= _MOST_MARKS:
        axes.plot(time[censored], survival[censored], "|", color=colour, ms=6, mew=0.9)
    band = curve.numbers("low"), curve.numbers("high")
    axes.fill_between(time, *band, step="post", color=colour, alpha=0.13, lw=0, rasterized=len(time) > MANY_POINTS)
    return axes.step(np.append(0, time), np.append(1, survival), where="post", color=colour, ls=style, lw=1.6)[0]


def _numbers_at_risk(axes: "Axes", curves: dict[str, Table], ticks: list[float]) -> None:
    def write(text: str, time: float | None, row: int) -> None:
        """At a time, or else as a heading on the left."""
        frame, side = ("axes fraction", "right") if time is None else (("data", "axes fraction"), "center")
        shift = (-4 * (time is None), -44 - 13 * row)
        axes.annotate(text, (time or 0, 0), shift, xycoords=frame, textcoords="offset points", ha=side, size=8.5)

    write("At risk", None, 0)
    for row, (arm, curve) in enumerate(curves.items(), 1):
        write(label(arm, 12), None, row)
        counts = np.append(curve.numbers("at_risk"), 0)[curve.numbers("time").searchsorted(ticks)]
        for tick, count in zip(ticks, counts, strict=True):
            write(f"{count:,.0f}", tick, row)
