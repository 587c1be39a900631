"""Draw a rehearsal's verdicts against the effect, and PASS against the sample size, from its record alone."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from prespec.analyses.drawing import BLUE, GREY, INK, VERMILION, Picture, canvas, label, legend, picture, styled
from prespec.records.rehearsals import POWER, Rehearsal, Scenario
from prespec.records.results import figure
from prespec.spec.rehearsal_wording import clipped, rate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VERDICTS = {"pass": (BLUE, "o-"), "fail": (VERMILION, "s--"), "inconclusive": (GREY, "^:")}
_SERIES = ((BLUE, "o-"), (VERMILION, "s--"), (INK, "D-."), (GREY, "^:"))
_BARS = f"Bars are 95% Monte Carlo intervals, and the level line is {POWER:.0%}."


def curves(done: Rehearsal) -> tuple[Picture, ...]:
    with styled():
        return (_by_effect(done), *_by_size(done))


def _by_effect(done: Rehearsal) -> Picture:
    axes, curve = _shares("Share of simulated audits"), sorted(done.curve, key=lambda each: each.effect)
    effects = [each.effect for each in curve]
    ratio = done.no_effect == 1 and effects[0] > 1e-100
    if ratio:
        _logarithmic(axes, effects[0], effects[-1])
    else:
        axes.locator_params(axis="x", nbins=6)
    for verdict, look in _VERDICTS.items():
        _trace(axes, effects, curve, verdict, look, verdict.upper())
    caption = f"The effect is the {clipped(done.scale)}, and the size is {done.size:,}. {_BARS}"
    caption += " The axis is logarithmic." * ratio
    if (null := done.false_pass) and null.effect != done.no_effect:
        axes.axvline(null.effect, color=INK, lw=1, ls="--")
        axes.text(null.effect, 1, "margin", transform=axes.get_xaxis_transform(), ha="center", va="bottom")
        caption += f" The upright line is the margin, {figure(null.effect)}."
    axes.set_xlabel(label(f"Effect: {done.scale.partition(',')[0]}", 50))
    legend(axes, 3)
    ends = (f"{rate(each.passed)} at {figure(each.effect)}" for each in (curve[0], curve[-1]))
    alt = "The share of each verdict against the effect. PASS goes from {} to {}.".format(*ends)
    return picture(axes, "Power curve", caption, alt)


def _by_size(done: Rehearsal) -> Iterator[Picture]:
    sound = sorted((each for each in done.scenarios if not each.mishap), key=lambda each: each.size)
    if not (effects := sorted({each.effect for each in sound if each.size != done.size})):
        return
    axes = _shares("Share of PASS")
    for effect, look in zip(effects, _SERIES, strict=False):
        line = [each for each in sound if each.effect == effect]
        _trace(axes, [each.size for each in line], line, "pass", look, f"effect {figure(effect)}")
    axes.axvline(done.size, color=INK, lw=1, ls="--")
    axes.text(done.size, 1, "planned", transform=axes.get_xaxis_transform(), ha="center", va="bottom")
    axes.set_xlabel("Size")
    axes.locator_params(axis="x", integer=True, nbins=6)
    legend(axes)
    caption = f"It counts {clipped(done.unit)}. {_BARS}" + " The table has the other effects." * (
        len(effects) > len(_SERIES)
    )
    yield picture(axes, "Sample size", caption, f"The share of PASS at sizes {sound[0].size:,} to {sound[-1].size:,}.")


def _shares(title: str) -> "Axes":
    axes = canvas()
    axes.set(ylim=(-0.03, 1.03), ylabel=title)
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.axhline(POWER, color=GREY, lw=0.8)
    return axes


def _logarithmic(axes: "Axes", low: float, high: float) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    axes.set_xscale("log")
    steps = (1, 2, 5) if high < 200 * low else (1,)
    axes.xaxis.set_major_locator(MaxNLocator(5) if high < 6 * low else LogLocator(subs=steps))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


def _trace(
    axes: "Axes", along: Sequence[float], line: Sequence[Scenario], verdict: str, look: tuple[str, str], name: str
) -> None:
    (colour, style), layer = look, 3 if verdict == "pass" else 2
    lows, highs = zip(*(each.intervals[verdict] for each in line), strict=True)
    axes.vlines(along, lows, highs, color=colour, lw=1, zorder=layer)
    axes.plot(along, [each.shares[verdict] for each in line], style, color=colour, ms=4, label=name, zorder=layer)
