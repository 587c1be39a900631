"""The table and the figures of a multiblock PLS-DA."""

from collections.abc import Iterator

import numpy as np

from prespec.analyses.drawing import BLUE, Evidence, Listing, Picture, canvas, label, picture, strips
from prespec.analyses.plsda.options import PER_COMPONENT, Plsda
from prespec.records.results import figure
from prespec.tables.table import Table

ROW_LEVEL = "the best features and the samples on the first component"
_MOST_SHOWN = 15


def tables(options: Plsda, evidence: Evidence) -> Iterator[Listing]:
    lines = {number: [f"{name}[{number}]" for name in PER_COMPONENT] for number in range(1, options.components + 1)}
    yield Listing(
        "Components",
        ("Component", *(words.capitalize() for words, _ in PER_COMPONENT.values())),
        tuple((str(number), *(figure(evidence.number(name)) for name in names)) for number, names in lines.items()),
        "Each is a mean over blocks, or over pairs of them, on the samples that were fitted. None is a test.",
        frozenset[str]().union(*lines.values()),
    )


def figures(options: Plsda, evidence: Evidence) -> Iterator[Picture]:
    if not evidence.rows or not (found := evidence.rows.computed.tables):
        return
    yield _best(found["scores"])
    group, first = found["variates"].labels("group"), found["variates"].numbers("comp1")
    if len(group.levels) <= _MOST_SHOWN:
        blocks = len(found["variates"].labels("block").levels)
        mean, codes = first.reshape(blocks, -1).mean(axis=0), group.codes.reshape(blocks, -1)[0]
        classes = {name: mean[codes == code] for code, name in enumerate(group.levels)}
        means = ", ".join(f"{name} {figure(float(values.mean()))}" for name, values in classes.items())
        yield picture(
            strips(classes, "Component 1, mean over blocks", np.mean),
            "Samples on the first component",
            "Each point is a sample, and each bar a mean. The component was fitted to separate these classes, and with "
            "many features it will do so even on noise.",
            f"The first component by class. Means: {means}.",
        )


def _best(scores: Table) -> Picture:
    names = [str(name) for name in scores.cells("feature")[:_MOST_SHOWN]]
    overall, *blocks = (scores.numbers(name)[:_MOST_SHOWN] for name in scores.columns if name != "feature")
    axes, rows = canvas(max(1.6, 0.8 + 0.22 * len(names))), range(len(names))
    axes.hlines(rows, np.min(blocks, axis=0), np.max(blocks, axis=0), color=BLUE, lw=1)
    axes.plot(overall, rows, "o", ms=5, color=BLUE)
    axes.set_yticks(rows, [label(name) for name in names])
    axes.set(xlabel="Score", xlim=(0, 1.03), ylim=(len(names) - 0.4, -0.6))
    return picture(
        axes,
        "The best features",
        "Each point is a feature's score. Its line runs from its weakest block to its strongest.",
        f"The features with the highest scores, best first: {', '.join(names)}.",
    )
