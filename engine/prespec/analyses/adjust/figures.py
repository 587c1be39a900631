"""The table and the figure of a family of p-values."""

from collections.abc import Iterator

from prespec.analyses.adjust.options import METHODS, Adjust
from prespec.analyses.drawing import BLUE, GREY, Evidence, Listing, Picture, canvas, label, legend, picture
from prespec.analyses.forest import MOST_ROWS
from prespec.records.results import figure

_LEAST_POWER = 6


def _pair(evidence: Evidence, name: str) -> tuple[float | None, float | None]:
    return evidence.number(f"unadjusted[{name}]"), evidence.number(f"p[{name}]")


def tables(options: Adjust, evidence: Evidence) -> Iterator[Listing]:
    yield Listing(
        "The family of hypotheses",
        ("Hypothesis", "Read from", "Unadjusted p", "Adjusted p"),
        tuple((name, str(options.p[name]), *map(figure, _pair(evidence, name))) for name in options.hypotheses),
        f"Adjusted by {METHODS[options.method][0]}.",
        frozenset(key for key, statistic in evidence.result.statistics.items() if not statistic.mc_error),
    )


def figures(options: Adjust, evidence: Evidence) -> Iterator[Picture]:
    pairs = {name: _pair(evidence, name) for name in options.hypotheses[:MOST_ROWS]}
    points = [
        (row, max(raw, 10**-_LEAST_POWER), max(adjusted, 10**-_LEAST_POWER))
        for row, (raw, adjusted) in enumerate(pairs.values())
        if raw is not None and adjusted is not None
    ]
    if not points:
        return
    rows, before, after = zip(*points, strict=True)
    axes = canvas(1.3 + 0.42 * len(pairs))
    axes.hlines(rows, before, after, color=GREY, lw=1)
    axes.plot(before, rows, "o", color=GREY, mfc="white", ms=8, label="unadjusted")
    axes.plot(after, rows, "s", color=BLUE, ms=4.5, label="adjusted")
    words = {
        name: f"{figure(raw)} → {figure(adjusted)}" if raw is not None else "undefined"
        for name, (raw, adjusted) in pairs.items()
    }
    axes.set_yticks(range(len(pairs)), [f"{label(name)}\n{text}" for name, text in words.items()], size=8.5)
    axes.set(xscale="log", xlabel="p-value", xlim=(min(*before, 0.01) / 2, 1.4), ylim=(len(pairs) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.locator_params(axis="x", numticks=5)
    axes.minorticks_off()
    legend(axes)
    caption = "Each hypothesis's p-value before and after the adjustment, on a logarithmic axis."
    caption += " One below a millionth is drawn there." * (min(before) == 10**-_LEAST_POWER)
    caption += f" The first {MOST_ROWS} of {len(options.p):,} are drawn." * (len(options.p) > MOST_ROWS)
    yield picture(axes, "Adjusted p-values", caption, "; ".join(f"{name} {text}" for name, text in words.items()) + ".")
