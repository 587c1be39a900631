"""The tables and the figure of the check of a conditional clone, from the record alone."""

from collections.abc import Iterator

from prespec.analyses.clone_fidelity.options import CloneFidelity
from prespec.analyses.drawing import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Evidence,
    Listing,
    Picture,
    canvas,
    label,
    legend,
    picture,
)
from prespec.records.results import figure
from prespec.stats.cloning.fidelity import DETECTED

_MARKS = {"hierarchy": ("o", BLUE, -0.12), "levels": ("^", ORANGE, 0.12)}


def tables(options: CloneFidelity, evidence: Evidence) -> Iterator[Listing]:
    terms = {term.label: ("f_original", "f_clone") for term in options.formula.terms}
    means = dict.fromkeys(options.treatments, ("correlation", "spread", "same_top"))
    for title, header, lines, note in (
        ("F by term", ("Term", "Real", "Clones"), terms, f"Medians over the clones of the {options.ladder} ladder."),
        (
            "Treatment means, clone against real",
            ("Column", "Correlation", "Ratio of spreads", "Same top level"),
            means,
            "Two medians and a share of the clones. A column with two levels has no correlation.",
        ),
    ):
        names = {line: [f"{part}[{line}]" for part in parts] for line, parts in lines.items()}
        rows = tuple((line, *(figure(evidence.number(name)) for name in names[line])) for line in names)
        yield Listing(title, header, rows, note, frozenset().union(*names.values()))
    if ladders := evidence.result.details.get("ladders"):
        yield Listing(
            "The stratum that each ladder reached",
            ("Ladder", "Stratum", "Given up", "Carried as shifts", "Rows pooled"),
            tuple(
                (
                    name,
                    *(", ".join(ladder[part]) or "none" for part in ("used", "dropped", "shifted")),
                    f"{ladder['fallback_fraction']:.1%}",
                )
                for name, ladder in sorted(ladders.items())
            ),
        )


def figures(options: CloneFidelity, evidence: Evidence) -> Iterator[Picture]:
    real = {term.label: evidence.number(f"f_original[{term.label}]") or 0 for term in options.formula.terms}
    terms = [term for term, f in real.items() if f >= DETECTED]
    ratios = {
        name: {term: f / real[term] for term in terms if (f := ladder["statistics"][f"f_clone[{term}]"])}
        for name, ladder in sorted(evidence.result.details.get("ladders", {}).items())
    }
    if any(ratios.values()):
        yield _ratios(options, terms, ratios)


def _ratios(options: CloneFidelity, terms: list[str], ratios: dict[str, dict[str, float]]) -> Picture:
    axes = canvas(max(2.2, 1.3 + 0.36 * len(terms)))
    for name, by_term in ratios.items():
        marker, colour, offset = _MARKS[name]
        rows, judged = [terms.index(term) + offset for term in by_term], " (judged)" * (name == options.ladder)
        axes.plot(list(by_term.values()), rows, marker, ms=7, color=colour, label=name + judged, zorder=3)
    axes.axvline(1, color=GREY, lw=1, ls="--", label="as in the real table")
    if options.f_floor:
        axes.axvline(options.f_floor, color=INK, lw=1.2, ls=":", label=f"floor, {options.f_floor:g}")
    shown = [1, options.f_floor or 1, *(ratio for by_term in ratios.values() for ratio in by_term.values())]
    low, high = min(*shown, 0.2) / 1.5, max(*shown, 1.5) * 1.5
    axes.set(xscale="log", xlim=(low, high), ylim=(len(terms) - 0.4, -0.6), xlabel="Clone F / real F (log scale)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.xaxis.set_minor_formatter("")
    axes.set_yticks(range(len(terms)), [label(term, 20) for term in terms])
    legend(axes)
    said = (f"{name}: " + ", ".join(f"{term} {r:.2g}" for term, r in each.items()) for name, each in ratios.items())
    return picture(
        axes,
        "What each ladder keeps",
        "The clones' median F over the real F, for each term with a real F of 2 or more. A point to the left of the "
        "dotted line is an effect that the clones have lost.",
        f"Clone F over real F. {'; '.join(said)}.",
    )
