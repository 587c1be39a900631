"""A forest plot of recorded estimates, with the margins that the decision's rules set on them."""

from collections.abc import Iterator, Mapping

from prespec.analyses.drawing import BLUE, GREY, INK, VERMILION, Evidence, Picture, canvas, label, picture
from prespec.records.results import figure

MOST_ROWS = 30


def forest(
    evidence: Evidence, rows: Mapping[str, str], title: str, axis: str, *, ratio: bool = False, null: bool = True
) -> Iterator[Picture]:
    """`rows` names each statistic in words; all are on one scale. Nothing is drawn if none is defined.

    A ratio goes on a logarithmic axis. With `null`, a line marks no effect.
    """

    def drawable(name: str, field: str = "value") -> float | None:
        number = evidence.number(name, field)
        return None if number is None or (ratio and number <= 0) else number

    names = list(rows)[:MOST_ROWS]
    points = [at for name in names for field in ("value", "low", "high") if (at := drawable(name, field)) is not None]
    if not points:
        return
    axes = canvas(max(1.5, 0.85 + 0.5 * len(names)))
    margins = {name: [at for at in evidence.margins.get(name, ()) if at > 0 or not ratio] for name in names}
    marks = [*points, *(at for each in margins.values() for at in each), *([float(ratio)] * null)]
    axes.set_xscale("log" if ratio else "linear")
    axes.margins(x=0.1)
    axes.plot(marks, [0] * len(marks), alpha=0)
    left, right = axes.get_xlim()
    if null:
        axes.axvline(float(ratio), color=GREY, lw=1)
    for row, name in enumerate(names):
        value, low, high = (drawable(name, field) for field in ("value", "low", "high"))
        if low is not None or high is not None:
            axes.hlines(row, left if low is None else low, right if high is None else high, color=BLUE, lw=2)
            for end, edge, arrow in ((low, left, "<"), (high, right, ">")):
                if end is None:
                    axes.plot(edge, row, arrow, color=BLUE, ms=5, clip_on=False)
        if value is not None:
            axes.plot(value, row, "s", color=INK, ms=5.5, zorder=3)
        axes.vlines(margins[name], row - 0.4, row + 0.4, color=VERMILION, lw=1.4, ls="--")
    axes.set_yticks(range(len(names)), [f"{label(rows[name], 26)}\n{_in_words(evidence, name, 3)}" for name in names])
    axes.tick_params(axis="y", length=0, labelsize=8.5)
    axes.spines["left"].set_visible(False)
    axes.set(xlabel=label(axis, 36), xlim=(left, right), ylim=(len(names) - 0.4, -0.6))
    if ratio:
        ticks = _ratio_ticks(left, right)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
    caption = "A square is the estimate and a bar its interval; an arrow means that it has no limit on that side."
    caption += " The solid line marks no effect." * null
    caption += " A dashed line is a margin that a rule sets." * any(margins.values())
    caption += f" The first {MOST_ROWS} of {len(rows):,} are drawn." * (len(rows) > MOST_ROWS)
    yield picture(axes, title, caption, "; ".join(f"{rows[name]} {_in_words(evidence, name)}" for name in names) + ".")


def _in_words(evidence: Evidence, name: str, digits: int = 0) -> str:
    value, low, high = (
        f"{number:.{digits}g}" if digits and number is not None and abs(number) < 1000 else figure(number)
        for number in (evidence.number(name, field) for field in ("value", "low", "high"))
    )
    ends = {(True, True): f" ({low} to {high})", (True, False): f" (from {low})", (False, True): f" (up to {high})"}
    return value + ends.get((low != "undefined", high != "undefined"), "")


def _ratio_ticks(left: float, right: float) -> list[float]:
    """At most five round numbers."""
    from matplotlib.ticker import LogLocator, MaxNLocator

    subs = (1, 2, 5) if right / left < 50 else (1,)
    locator = MaxNLocator(4, steps=[1, 2, 5, 10]) if right / left < 5 else LogLocator(subs=subs, numticks=5)
    ticks = [float(tick) for tick in locator.tick_values(left, right) if left <= tick <= right]
    return ticks[:: -(-len(ticks) // 5) or 1]
