"""The figures and the feature table of a frozen panel audit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from prespec.analyses.drawing import (
    BLUE,
    GREY,
    INK,
    SKY,
    VERMILION,
    Evidence,
    Listing,
    Picture,
    canvas,
    label,
    legend,
    picture,
    strips,
)
from prespec.analyses.panel.options import PanelAudit
from prespec.records.results import figure
from prespec.stats.roc import roc_curve
from prespec.tables.table import Numbers

ROW_LEVEL = "the ROC curve and the scores by group"
_MOST_FEATURES = 40
_MARKS = {
    "replicated": ("o", BLUE, BLUE),
    "not replicated": ("s", VERMILION, "white"),
    "not selected": (".", GREY, GREY),
}


@dataclass(frozen=True)
class _Feature:
    name: str
    direction: int
    state: str
    effect: float | None
    se: float | None
    df: float | None
    p: float | None
    margin: float | None
    """Half the width of the t interval."""


def figures(options: PanelAudit, evidence: Evidence) -> Iterator[Picture]:
    if (auc := evidence.number("auc")) is not None:
        if evidence.rows:
            table = evidence.rows.computed.tables["scores"]
            group = table.labels("group").positions_in(options.groups)
            scores = {name: table.numbers("score")[group == code] for code, name in enumerate(options.groups)}
            yield _roc(options, scores[options.case], scores[options.reference], auc)
            yield _scores(options, {name: values for name, values in scores.items() if len(values)})
        yield _null(options, evidence, auc)
    if tested := [feature for feature in _features(options, evidence) if feature.margin]:
        yield _effects(options, tested)


def tables(options: PanelAudit, evidence: Evidence) -> Iterator[Listing]:
    def row(feature: _Feature) -> tuple[str, ...]:
        effect, margin = feature.effect, feature.margin
        interval = f"{figure(effect - margin)} to {figure(effect + margin)}" if effect is not None and margin else ""
        numbers = (figure(number) if number is not None else "" for number in (feature.se, feature.df, feature.p))
        return (
            feature.name,
            "up" if feature.direction > 0 else "down",
            feature.state,
            figure(effect),
            interval,
            *numbers,
        )

    features = _features(options, evidence)
    yield Listing(
        "Each feature of the panel, in frozen order",
        ("Feature", "Frozen", "Outcome", "Effect", f"{options.level * 100:g}% interval", "SE", "df", "p"),
        tuple(map(row, features)),
        f"The effect is {options.case} minus {options.reference}, in the units of {options.outcome}. The moderated t "
        "interval follows from the recorded SE and df. It and the two-sided p are uncorrected for multiplicity.",
        frozenset(f"effect[{feature.name}]" for feature in features),
    )


def _features(options: PanelAudit, evidence: Evidence) -> list[_Feature]:
    panel, selected, features = evidence.panels[options.panel], set(evidence.result.details["selected_panel"]), []
    for name, direction in zip(panel.features, panel.directions, strict=True):
        effect, se, df, p = (evidence.number(f"effect[{name}]", field) for field in ("value", "se", "df", "p"))
        replicated = (effect or 0) * direction > 0 and p is not None and p < options.replication_p
        state = "not selected" if name not in selected else "replicated" if replicated else "not replicated"
        # Infinite degrees of freedom are recorded as undefined.
        margin = se * float(stdtrit(df or math.inf, (1 + options.level) / 2)) if se and effect is not None else None
        features.append(_Feature(name, direction, state, effect, se, df, p, margin))
    return features


def _roc(options: PanelAudit, cases: Numbers, references: Numbers, auc: float) -> Picture:
    false, true = roc_curve(cases, references)
    axes = canvas(3.6)
    axes.plot([0, 1], [0, 1], "--", color=GREY, lw=1, label="chance")
    axes.plot(false, true, color=BLUE, lw=2, label=f"panel score, AUROC {figure(auc)}")
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", aspect="equal")
    legend(axes)
    return picture(
        axes,
        "ROC curve",
        f"For every cut-off of the score, the share of {options.case} (n = {len(cases):,}) at or above it against "
        f"the share of {options.reference} (n = {len(references):,}). The nearer the top left corner, the better.",
        f"ROC curve with an area of {figure(auc)}.",
    )


def _scores(options: PanelAudit, scores: dict[str, Numbers]) -> Picture:
    medians = ", ".join(f"{name} {figure(float(np.median(values)))}" for name, values in scores.items())
    return picture(
        strips(scores, "Panel score", np.median),
        "Scores by group",
        f"Each point is a sample, and each bar a median. The plan expects {options.case} to lie to the right of "
        f"{options.reference}. The vertical scatter only keeps points apart.",
        f"Panel scores by group. Medians: {medians}.",
    )


def _null(options: PanelAudit, evidence: Evidence, auc: float) -> Picture:
    counts = np.array(evidence.result.details["permutation_null"])
    pairs = (evidence.number("n_case") or 1) * (evidence.number("n_reference") or 1)
    span = np.ptp(np.flatnonzero(counts)) + 1
    # The area moves in steps of 1 / pairs. A bar that spans under four of them would show a comb that is not there.
    merged = next((m for m in (1, 2, 4, 5, 8, 10, 16, 20) if span <= 30 * m and m * pairs >= 4 * len(counts)), 40)
    bars = counts.reshape(-1, merged).sum(axis=1)
    axes, p = canvas(2.8), figure(evidence.number("auc", "p"))
    unreached = (evidence.number("auc", "p") or 1) * (options.permutations + 1) < 1.5
    axes.stairs(bars, np.linspace(0, 1, len(bars) + 1), fill=True, color=SKY, label="labels shuffled")
    axes.axvline(auc, color=INK, lw=2, label=f"observed, {figure(auc)}")
    axes.set(xlabel="AUROC", ylabel="Permutations", xlim=(-0.02, 1.02))
    legend(axes)
    return picture(
        axes,
        "Permutation null",
        f"The AUROC under {options.permutations:,} shuffles of the labels: what chance alone gives. The one-sided "
        f"p-value, {p}, is the share at or beyond the observed line, counting the observed labelling as one more."
        + " No shuffle reached it, so p is the least that this many can give."
        * unreached,
        f"Histogram of permuted AUROCs, with the observed {figure(auc)} marked; p is {p}.",
    )


def _effects(options: PanelAudit, tested: list[_Feature]) -> Picture:
    kept = set(sorted(tested, key=lambda feature: feature.state == "not selected")[:_MOST_FEATURES])
    shown = [feature for feature in tested if feature in kept]
    errors = [feature.se or 1.0 for feature in shown]
    unlike = max(errors) > 20 * min(errors)  # on one axis, most features would shrink to a dot at zero
    axes = canvas(1.2 + 0.18 * len(shown))
    axes.axvline(0, color=GREY, lw=1, ls="--")
    for state, (marker, colour, fill) in _MARKS.items():
        if rows := [row for row, feature in enumerate(shown) if feature.state == state]:
            sizes = np.array([(shown[row].effect, shown[row].margin) for row in rows], float).T
            effect, margin = sizes / (np.array(errors)[rows] if unlike else 1)
            axes.hlines(rows, effect - margin, effect + margin, color=colour, lw=1.2)
            axes.plot(effect, rows, marker, ms=5, color=colour, mfc=fill, label=state)
    axes.set_yticks(range(len(shown)), [f"{label(f.name)} {'▲' if f.direction > 0 else '▼'}" for f in shown], size=8.5)
    difference = f"{label(options.case, 12)} \N{MINUS SIGN} {label(options.reference, 12)}"
    axes.set(xlabel=difference + "\nin standard errors" * unlike, ylim=(len(shown) - 0.3, -0.7))
    legend(axes, 3)
    caption = (
        f"Each feature's difference with its {options.level * 100:g}% interval, in frozen order. The triangle is the "
        "frozen direction: ▲ should lie right of zero, ▼ left. A selected feature replicates if it does, with p below "
        f"{options.replication_p:g}."
    )
    if unlike:
        caption += (
            " The features' scales differ widely, so each is divided by its standard error; the table has the units."
        )
    if len(shown) < len(tested):
        caption += f" Of {len(tested):,} features tested, {len(shown)} are drawn, the selected ones taking precedence."
    replicated = sum(feature.state == "replicated" for feature in tested)
    return picture(axes, "Feature effects", caption, f"Effects of {len(shown)} features; {replicated} replicated.")
