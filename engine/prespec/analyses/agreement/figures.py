"""The four panels of an agreement analysis, and its intervals side by side."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from prespec.analyses.agreement.options import ESTIMATES, PARTS, Agreement
from prespec.analyses.drawing import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MANY_POINTS,
    PURPLE,
    VERMILION,
    Evidence,
    Listing,
    Picture,
    canvas,
    legend,
    picture,
)
from prespec.errors import percent
from prespec.records.results import figure
from prespec.tables.table import Numbers, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROW_LEVEL = "the calibration, Bland-Altman and precision panels"
_MOST_COLOURS = 20
_SOURCES = {
    "naive": ("rows resampled", PURPLE, ":"),
    "cluster": ("clusters resampled", GREEN, "-"),
    "permutation": ("permuted", GREY, "--"),
}


def figures(options: Agreement, evidence: Evidence) -> Iterator[Picture]:
    if evidence.number("mse") is None:
        return
    if evidence.rows:
        tables = evidence.rows.computed.tables
        for panel, draw, table in (
            ("A", _calibration, "pairs"),
            ("B", _bland_altman, "pairs"),
            ("C", _precision, "draws"),
        ):
            if panel in options.figure:
                yield draw(evidence, tables[table])
    if "D" in options.figure:
        yield _error(evidence)


def tables(options: Agreement, evidence: Evidence) -> Iterator[Listing]:
    if details := evidence.result.details:
        yield Listing(
            f"{percent(options.level)} intervals by each method",
            ("Statistic", "Cluster jackknife", "Cluster percentile", "Rows, ignoring clusters"),
            tuple(
                (
                    words,
                    _span(details["jackknife"][name]),
                    _span(details["percentile"][name]),
                    _span(details["naive"]) * (name == "pearson_r"),
                )
                for name, (words, _) in ESTIMATES.items()
            ),
            f"Rules read the {options.interval} interval. The percentile one is narrow with few clusters, as is the "
            "jackknife for the root mean squared error. The last column only shows what ignoring clusters would claim.",
        )


def _span(ends: list[Any]) -> str:
    return "undefined" if None in ends else f"{figure(ends[0])} to {figure(ends[1])}"


def _points(pairs: Table, across: Numbers, up: Numbers) -> "Axes":
    """Rows as dots, and cluster means as rings."""
    axes, cluster = canvas(3.6), np.unique(pairs.numbers("cluster_number"), return_inverse=True)[1]
    sizes = np.bincount(cluster)
    colours: dict[str, Any] = {"c": cluster, "cmap": "cividis"} if len(sizes) <= _MOST_COLOURS else {"color": BLUE}
    axes.scatter(across, up, s=9, lw=0, alpha=0.45, rasterized=len(up) > MANY_POINTS, **colours)
    if len(sizes) < len(up):
        means = (np.bincount(cluster, values) / sizes for values in (across, up))
        axes.plot(*means, "o", ms=7, mfc="none", mec=INK, label="cluster means", rasterized=len(sizes) > MANY_POINTS)
    return axes


def _calibration(evidence: Evidence, pairs: Table) -> Picture:
    score, target = pairs.numbers("score"), pairs.numbers("target")
    axes, ends = _points(pairs, target, score), np.array([target.min(), target.max()])
    axes.plot(ends, ends, "--", color=GREY, label="1:1")
    if ends[0] < ends[1]:
        slope = float(np.cov(target, score, bias=True)[0, 1] / target.var())
        axes.plot(
            ends, score.mean() + slope * (ends - target.mean()), color=VERMILION, label=f"score on target, {slope:.3g}"
        )
    axes.set(xlabel="Target", ylabel="Score")
    legend(axes, 3)
    numbers = ", ".join(
        f"{words} {figure(evidence.number(name))}"
        for name, words in (("pearson_r", "r"), ("lins_ccc", "concordance"), ("rmse", "RMSE"))
    )
    axes.set_title(numbers, size=9)
    return picture(
        axes,
        "A. Calibration",
        "Agreement puts the points on the dashed line; association needs any line. The solid line regresses score "
        "on target, the reverse of the calibration slope in the table. Dots are rows, shaded by cluster if few.",
        f"Score against target: {numbers}.",
    )


def _bland_altman(evidence: Evidence, pairs: Table) -> Picture:
    score, target = pairs.numbers("score"), pairs.numbers("target")
    axes, details = _points(pairs, (score + target) / 2, score - target), evidence.result.details
    axes.axhline(0, color=GREY, lw=0.8)
    axes.axhline(evidence.number("bias") or 0, color=INK, label="bias")
    for key, words, style, colour in (
        ("row_limits", "limits for rows", "--", VERMILION),
        ("cluster_limits", "limits for cluster means", ":", BLUE),
    ):
        for place, end in enumerate(details[key] if None not in details[key] else ()):
            axes.axhline(end, ls=style, color=colour, label=None if place else words)
    axes.margins(y=0.08)
    axes.set(xlabel="Mean of score and target", ylabel="Score \N{MINUS SIGN} target")
    legend(axes)
    return picture(
        axes,
        "B. Bland-Altman",
        "The error of each row. About 95% of rows should lie within the dashed limits, and 95% of cluster means within "
        "the dotted ones. A trend means that the error depends on the level.",
        f"Errors with bias {figure(evidence.number('bias'))}; limits for rows {_span(details['row_limits'])}.",
    )


def _precision(evidence: Evidence, draws: Table) -> Picture:
    axes, details, drawn = canvas(3.6), evidence.result.details, False
    for source, (words, colour, style) in _SOURCES.items():
        values = draws.numbers("r")[draws.labels("source").positions_in([source]) == 0]
        if len(values := values[~np.isnan(values)][:5000]) < 2:
            continue
        spread = min(values.std(ddof=1), np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34) or values.std(ddof=1)
        if (width := 0.9 * spread * len(values) ** -0.2) > 1e-12:
            grid = np.linspace(values.min() - 3 * width, values.max() + 3 * width, 200)
            density, drawn = np.exp(-np.square((grid[:, None] - values) / width) / 2).sum(axis=1), True
            axes.plot(grid, density / density.max(), style, color=colour, label=words)
    bars = {
        "rows": details["naive"],
        "percentile": details["percentile"]["pearson_r"],
        "jackknife": details["jackknife"]["pearson_r"],
    }
    bars = {words: ends for words, ends in bars.items() if None not in ends}
    heights = -0.15 * np.arange(1, len(bars) + 1)
    axes.hlines(heights, [low for low, _ in bars.values()], [high for _, high in bars.values()], color=INK, lw=3)
    axes.set_yticks(heights, [f"{words}: {high - low:.2f} wide" for words, (low, high) in bars.items()], size=8.5)
    if (r := evidence.number("pearson_r")) is not None:
        axes.axvline(r, color=INK, lw=1)
    if drawn:
        legend(axes, 3)
    else:
        axes.text(0.5, 0.7, "no draws", transform=axes.transAxes, ha="center")
    facts = ", ".join(
        f"{words} {figure(evidence.number(name))}"
        for name, words in (("icc", "ICC"), ("design_effect", "design effect"), ("effective_n", "effective n"))
    )
    axes.set(xlabel="Correlation", ylim=(-0.55, 1.05))
    return picture(
        axes,
        "C. Precision",
        f"{facts}. Curves show the correlation when rows or clusters are resampled, and under no link; the line is the "
        "observed one, and the bars are intervals. Resampling rows claims a precision that clustered data do not have.",
        f"Distributions and intervals of the correlation. {facts}.",
    )


def _error(evidence: Evidence) -> Picture:
    percents, axes = [evidence.number(f"error_percent[{part}]") or 0 for part in PARTS], canvas(2.0)
    words = [part.replace("_", " ") for part in PARTS]
    axes.bar_label(axes.barh(words, percents, 0.6, color=BLUE), fmt="%.1f%%", padding=3)
    axes.set(xlabel="Share of the mean squared error (%)", xlim=(0, 115), ylim=(2.5, -0.5))
    mse = evidence.number("mse") or 0
    residual = mse - sum(evidence.number(f"error[{part}]") or 0 for part in PARTS)
    return picture(
        axes,
        "D. Error",
        f"The mean squared error, {figure(mse)}, splits exactly into these parts (residual {residual:.1g}). Rescaling "
        "the score could remove the first two, but not the last.",
        ", ".join(f"{name} {part:.1f}%" for name, part in zip(words, percents, strict=True)),
    )
