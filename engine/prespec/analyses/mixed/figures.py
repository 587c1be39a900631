"""The tables and figures of a linear mixed model, all from the record."""

import math
from collections.abc import Iterator

from prespec.analyses.drawing import BLUE, GREY, Evidence, Listing, Picture, canvas, label, picture
from prespec.analyses.forest import forest
from prespec.analyses.mixed.options import Mixed
from prespec.records.results import figure


def tables(options: Mixed, evidence: Evidence) -> Iterator[Listing]:
    if terms := [term.label for term in options.fixed.terms]:
        yield Listing(
            f"Tests of the fixed terms on {options.fixed.response.name}",
            ("Term", "df", "Denominator df", "F", "p"),
            tuple(
                (
                    term,
                    figure(evidence.number(f"df[{term}]")),
                    *(figure(evidence.number(f"f[{term}]", field)) for field in ("df", "value", "p")),
                )
                for term in terms
            ),
            "Tests are of type 3: each term is adjusted for all the others. Denominator df are Satterthwaite's.",
            frozenset(f"{part}[{term}]" for term in terms for part in ("f", "df")),
        )


def figures(options: Mixed, evidence: Evidence) -> Iterator[Picture]:
    response, targets = options.fixed.response.name, list(options.targets())
    contrasts = {target.name: target.key for target in targets if target.sort == "contrast"}
    effects = {target.name: target.key for target in targets if target.sort == "coef" and target.is_effect}
    means = {target.name: target.key for target in targets if target.sort == "mean"}
    title = "Contrasts" if contrasts else "Fixed effects"
    yield from forest(evidence, contrasts or effects, title, f"Difference in {response}")
    yield from forest(evidence, means, "Marginal means", response, null=False)
    variances = {
        part.name: part.name[len("variance[") : -1] for part in options.components() if part.row == part.column
    }
    found = {
        words: math.sqrt(variance)
        for name, words in (variances | {"residual_variance": "Residual"}).items()
        if (variance := evidence.number(name)) is not None
    }
    if any(found.values()):
        yield _deviations(found, slopes=any(term.slopes for term in options.formula.random))


def _deviations(deviations: dict[str, float], slopes: bool) -> Picture:
    axes, rows = canvas(max(1.6, 0.8 + 0.32 * len(deviations))), range(len(deviations))
    colours = [GREY if name == "Residual" else BLUE for name in deviations]
    axes.bar_label(axes.barh(rows, list(deviations.values()), 0.6, color=colours), fmt="%.3g", padding=3)
    axes.set_yticks(rows, [label(name) for name in deviations])
    axes.set(xlabel="Standard deviation", xlim=(0, 1.2 * max(deviations.values())))
    axes.invert_yaxis()
    return picture(
        axes,
        "Where the random variation lies",
        "How far the levels of each grouping vary, and the rows within them. With few levels these are rough estimates."
        + " A slope's is per unit of its column, and an intercept's is where that column is zero." * slopes,
        "Standard deviations: " + ", ".join(f"{name} {figure(value)}" for name, value in deviations.items()) + ".",
    )
