"""The figure and the table of a composite index."""

from collections.abc import Iterator

import numpy as np

from prespec.analyses.composite.options import Composite
from prespec.analyses.drawing import BLUE, GREY, INK, Evidence, Listing, Picture, canvas, label, legend, picture
from prespec.records.results import figure

_COLUMNS = {
    "mean": "Mean",
    "sd": "SD",
    "missing": "Missing",
    "anchor": "r, anchor",
    "correlation": "r, index",
    "share": "Share",
    "ratio": "Share / weight",
}


def figures(options: Composite, evidence: Evidence) -> Iterator[Picture]:
    names = sorted(options.domains)
    shares = np.array([evidence.number(f"share[{name}]") for name in names], float)
    if np.isnan(shares).all():
        return
    weights, axes = np.array([options.domains[name].weight for name in names]), canvas(1.3 + 0.35 * len(names))
    axes.barh(range(len(names)), shares, 0.55, color=BLUE, label="share of the variance")
    axes.plot(weights / weights.sum(), range(len(names)), "D", color="white", mec=INK, label="declared weight")
    axes.axvline(0, color=GREY, lw=1)
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.invert_yaxis()
    legend(axes)
    yield picture(
        axes,
        "Influence of each domain",
        "A weight is what was declared; a share is what the domain contributes to the index's variance. A negative "
        "share means that the domain moves against the index.",
        "Shares: "
        + ", ".join(
            f"{name} {figure(float(share))}" for name, share in zip(names, shares, strict=True) if share == share
        ),
    )


def tables(options: Composite, evidence: Evidence) -> Iterator[Listing]:
    names = sorted(options.domains)
    yield Listing(
        "Each domain",
        ("Domain", *_COLUMNS.values()),
        tuple((name, *(figure(evidence.number(f"{what}[{name}]")) for what in _COLUMNS)) for name in names),
        covers=frozenset(f"{what}[{name}]" for what in _COLUMNS for name in names),
    )
