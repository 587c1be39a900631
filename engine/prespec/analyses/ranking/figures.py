"""The figures and tables of a candidate ranking."""

from collections.abc import Iterator

import numpy as np

from prespec.analyses.drawing import (
    BLUE,
    GREY,
    INK,
    MANY_POINTS,
    VERMILION,
    Evidence,
    Listing,
    Picture,
    canvas,
    label,
    legend,
    picture,
)
from prespec.analyses.ranking.options import Ranking
from prespec.records.results import figure
from prespec.stats.ranking.settings import COMPONENTS
from prespec.tables.table import Table

ROW_LEVEL = "the fronts, the top candidates' components and their ranks across held-out cohorts"
_MOST_FEATURES = 25
_METRICS = {
    "auroc": ("AUROC", "o", BLUE),
    "auprc": ("average precision", "s", VERMILION),
    "recall": ("recall", "^", INK),
}


def figures(options: Ranking, evidence: Evidence) -> Iterator[Picture]:
    if evidence.rows and (tables := evidence.rows.computed.tables):
        panel = [str(name) for name in tables["panel"].cells("feature")]
        if options.fronts:
            yield _fronts(tables["ranked"], panel)
        if top := panel[:_MOST_FEATURES]:
            yield _components(_rows(tables["ranked"], top), top)
            if options.leave_one_cohort_out:
                yield _ranges(options, tables["loco_ranks"], _rows(tables["ranked"], top), top)
    if options.comparators and evidence.number(f"auroc[{options.methods[-1]}]") is not None:
        yield _comparators(options, evidence)


def tables(options: Ranking, evidence: Evidence) -> Iterator[Listing]:
    if options.truth:
        yield Listing(
            "Each method against the truth",
            ("Method", "AUROC", "Average precision", f"Top-{options.top_k} recall"),
            tuple((name, *(figure(evidence.number(f"{m}[{name}]")) for m in _METRICS)) for name in options.methods),
            "Features tied at the cut share the places that are left.",
            frozenset(f"{metric}[{name}]" for metric in _METRICS for name in options.methods),
        )


def _rows(table: Table, features: list[str]) -> Table:
    place = table.labels("feature").positions_in(features)
    return table.take(np.flatnonzero(place >= 0)[np.argsort(place[place >= 0], kind="stable")])


def _fronts(ranked: Table, panel: list[str]) -> Picture:
    front, score = ranked.numbers("pareto_front"), ranked.numbers("stagebridge_score")
    across = front + 0.6 * ((np.arange(len(front)) * 0.618034 + 0.5) % 1 - 0.5)
    chosen, axes = ranked.labels("feature").positions_in(panel) >= 0, canvas()
    many = len(front) > MANY_POINTS
    axes.plot(across[~chosen], score[~chosen], ".", ms=4, mew=0, alpha=0.6, color=GREY, label="others", rasterized=many)
    axes.plot(across[chosen], score[chosen], "D", ms=4.5, color=BLUE, mec="white", mew=0.4, label="in the panel")
    axes.set(xlabel="Pareto front (1 is best)", ylabel="Score", ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    legend(axes)
    return picture(
        axes,
        "Score against Pareto front",
        "Each point is a feature. No feature beats one on front 1 in every component, but one extreme component is "
        "enough to get there, so a low score can sit on the first front. The sideways scatter only keeps points apart.",
        f"Scores of {len(front):,} features over {front.max():.0f} fronts, {int((front == 1).sum()):,} on the first.",
    )


def _components(top: Table, names: list[str]) -> Picture:
    used = [name for name in COMPONENTS if not np.isnan(top.numbers(name)).all()]
    values, axes = np.column_stack([top.numbers(name) for name in used]), canvas(1.3 + 0.19 * len(names))
    axes.pcolormesh(
        np.arange(len(used) + 1) - 0.5, np.arange(len(names) + 1) - 0.5, values, cmap="Blues", vmin=0, vmax=1.15
    )
    for (row, column), value in np.ndenumerate(values):
        text = "none" if np.isnan(value) else f"{value:.2f}"
        axes.text(column, row, text, ha="center", va="center", size=8, color="white" if value > 0.68 else INK)
    signs = ["▲" if sign > 0 else "▼" for sign in top.numbers("direction")]
    axes.set_yticks(
        range(len(names)), [f"{label(name, 16)} {sign}" for name, sign in zip(names, signs, strict=True)], size=8.5
    )
    axes.set_xticks(range(len(used)), used, rotation=35, ha="right", rotation_mode="anchor")
    axes.invert_yaxis()
    return picture(
        axes,
        "Components of the top candidates",
        f"The first {len(names)} features of the panel, best first, with the direction to be frozen (▲ up, ▼ down). "
        "Each component runs from 0 to 1, and darker is better. A component that none of them has is left out.",
        f"A grid of {len(used)} components for {len(names)} features.",
    )


def _ranges(options: Ranking, folds: Table, top: Table, names: list[str]) -> Picture:
    place, axes = folds.labels("feature").positions_in(names), canvas(1.3 + 0.19 * len(names))
    ranks = [folds.numbers("rank")[place == row] for row in range(len(names))]
    last, cohorts = len(folds.labels("feature").levels), len(folds.labels("held_out").levels)
    vanishing = [row for row, each in enumerate(ranks) if len(each) < cohorts]
    ranks = [np.append(each, [last] * (row in vanishing)) for row, each in enumerate(ranks)]
    if vanishing:
        axes.plot([last] * len(vanishing), vanishing, "x", color=VERMILION, label="vanishes")
    axes.axvline(options.top_k + 0.5, color=GREY, lw=1, ls="--")
    axes.hlines(range(len(names)), [each.min() for each in ranks], [each.max() for each in ranks], color=BLUE, lw=1.2)
    axes.plot(folds.numbers("rank")[place >= 0], place[place >= 0], "|", ms=7, color=BLUE, label="one cohort held out")
    axes.plot(top.numbers("score_rank"), range(len(names)), "o", ms=4.5, color=INK, label="all cohorts")
    axes.set_yticks(range(len(names)), [label(name, 16) for name in names], size=8.5)
    axes.set(xscale="log", xlabel="Rank by score", ylim=(len(names) - 0.3, -0.7))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    legend(axes, 3)
    steady = sum(each.max() <= options.top_k and row not in vanishing for row, each in enumerate(ranks))
    return picture(
        axes,
        "Ranks across held-out cohorts",
        f"Each tick is the feature's rank without one cohort, on a log scale. The dashed line ends the top "
        f"{options.top_k}. A long bar means that one cohort carries the feature; "
        "one that vanishes with a cohort takes the last rank.",
        f"Rank ranges of {len(names)} features; {steady} stay in the top {options.top_k} in every fold.",
    )


def _comparators(options: Ranking, evidence: Evidence) -> Picture:
    methods = sorted(options.methods, key=lambda name: -(evidence.number(f"auprc[{name}]") or 0))
    axes = canvas(3.2)
    for metric, (words, marker, colour) in _METRICS.items():
        values = np.array([evidence.number(f"{metric}[{name}]") for name in methods], float)
        axes.plot(
            values,
            range(len(methods)),
            marker,
            ms=6,
            color=colour,
            mfc=colour if marker == "o" else "none",
            label=words,
        )
    axes.set_yticks(range(len(methods)), methods)
    axes.get_yticklabels()[methods.index(options.methods[-1])].set_fontweight("bold")
    axes.grid(axis="y", color="#e6e8ea")
    axes.set(xlim=(-0.03, 1.03), ylim=(len(methods) - 0.5, -0.5))
    legend(axes, 3)
    return picture(
        axes,
        "The methods side by side",
        f"How well each method finds the true features; further right is better. AUROC judges the whole list, whereas "
        f"average precision and recall in the top {options.top_k} judge its head, which is what a panel takes.",
        f"Three measures for {len(methods)} methods; {methods[0]} has the best average precision.",
    )
