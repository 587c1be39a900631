"""The ROC curve, the forest plots and the two-by-two table of a diagnostic accuracy study."""

from collections.abc import Iterator

from prespec.analyses.diagnostic.options import CELLS, Diagnostic
from prespec.analyses.drawing import (
    BLUE,
    GREY,
    INK,
    VERMILION,
    Evidence,
    Listing,
    Picture,
    canvas,
    label,
    legend,
    picture,
)
from prespec.analyses.forest import forest
from prespec.records.results import figure
from prespec.tables.table import Table

ROW_LEVEL = "the ROC curve"
_LINES = (("auc", BLUE, "-"), ("comparator_auc", VERMILION, "--"))


def tables(options: Diagnostic, evidence: Evidence) -> Iterator[Listing]:
    if options.threshold is not None:
        tp, fn, fp, tn = (figure(evidence.number(cell)) for cell in CELLS)
        header = ("Call", options.case or f"{options.truth} true", options.reference or f"{options.truth} false")
        rows = (("Positive", tp, fp), ("Negative", fn, tn))
        yield Listing(f"Calls by {options.marker} at the cut-off", header, rows, covers=frozenset(CELLS))


def figures(options: Diagnostic, evidence: Evidence) -> Iterator[Picture]:
    if evidence.rows and evidence.number("auc") is not None:
        yield _roc(options, evidence, evidence.rows.computed.tables["roc"])
    rows = {key: f"AUROC, {name}" for (key, *_), name in zip(_LINES, options.markers.values(), strict=False)}
    if options.threshold is not None:
        rows |= {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
    yield from forest(evidence, rows, "Diagnostic accuracy", "Estimate", null=False)
    if options.comparator:
        rows = {"difference": f"{options.marker} \N{MINUS SIGN} {options.comparator}"}
        yield from forest(evidence, rows, "The two markers compared", "Difference in AUROC")


def _roc(options: Diagnostic, evidence: Evidence, curves: Table) -> Picture:
    axes, areas = canvas(4), []
    axes.plot([0, 1], [0, 1], ":", color=GREY, lw=1)
    for name, (key, colour, style) in zip(options.markers.values(), _LINES, strict=False):
        curve = curves.take(curves.labels("marker").positions_in([name]) == 0)
        area = figure(evidence.number(key))
        points = curve.numbers("false_positive_rate"), curve.numbers("sensitivity")
        axes.plot(*points, style, color=colour, lw=1.8, label=f"AUROC {area}, {label(name)}")
        areas.append(f"{area} for {name}")
    sensitivity, specificity = evidence.number("sensitivity"), evidence.number("specificity")
    if sensitivity is not None and specificity is not None:
        axes.plot(1 - specificity, sensitivity, "o", color=INK, ms=6, label="the frozen cut-off")
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity", aspect="equal")
    legend(axes, 1)
    return picture(
        axes,
        "ROC curve",
        f"For every cut-off, the share of the {figure(evidence.number('n_case'))} cases called positive against "
        f"that of the {figure(evidence.number('n_reference'))} references. The dotted line is chance.",
        f"ROC curve with an area of {', and '.join(areas)}.",
    )
