"""What a kind's `figures` module provides, and the style that all figures share.

    def figures(options, evidence: Evidence) -> Iterable[Picture]   # `axes = canvas()`, draw, `picture(axes, ...)`
    def tables(options, evidence: Evidence) -> Iterable[Listing]    # optional
    ROW_LEVEL = "the ROC curve"                                     # optional: what the data would add

Optionally, for the plan:

    def printed(options) -> str                                     # shown as it is laid out
    def plan_figures(options, design: Design) -> Iterable[Picture | str]   # before the run; text is a remark
    def design_columns(options) -> Mapping[str, Iterable[str]]      # by dataset: what those figures may read

A figure shows no sample's name, tells nothing by colour alone, and passes users' text through `label`. Any statistic
may be undefined. Each is a separate SVG document, the same bytes every time, so that ids cannot collide.
"""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from prespec.analyses.base import Analysis, Computed
from prespec.gates.base import Panels
from prespec.records.results import AnalysisResult
from prespec.tables.declarations import Dataset

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from prespec.tables.table import Numbers, Table

# Okabe and Ito's palette, which stays distinct under the common colour-vision deficiencies.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, PALE = "#1b1f24", "#667079", "#dcecf6"
WIDTH = 4.4
"""Inches. At this width the lettering is still legible on a phone."""
MANY_POINTS = 3000
"""Beyond this, points are embedded as pixels, to keep the file small."""

_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, so the layout is the same everywhere
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "prespec",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": 9,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}


@dataclass(frozen=True)
class Rows:
    """What a replay gave, once it had agreed with the record."""

    computed: Computed
    tables: Mapping[str, "Table"]
    """The prepared datasets."""


@dataclass(frozen=True)
class Evidence:
    result: AnalysisResult
    panels: Panels
    datasets: Mapping[str, Dataset]
    rows: Rows | None
    margins: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """By statistic, the numbers that rules compare its interval's ends with."""

    def number(self, statistic: str, field: str = "value") -> float | None:
        """As recorded. None if it is undefined."""
        number: float | None = getattr(self.result.statistics.get(statistic), field, None)
        return number


@dataclass(frozen=True)
class Design:
    """What is known of the rows before the run."""

    tables: Mapping[str, "Table"]
    """Each open dataset that has `design_columns`, and those columns alone of each stand-in."""
    datasets: Mapping[str, Dataset]
    files: Mapping[str, bytes]
    """The analysis's own frozen files."""


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    """How to read it."""
    alt: str
    """What it shows, for someone who cannot see it."""
    svg: str


@dataclass(frozen=True)
class Listing:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""
    covers: frozenset[str] = frozenset()
    """The statistics that it shows, which the general table then leaves out."""


@dataclass(frozen=True)
class Exhibits:
    pictures: tuple[Picture, ...]
    listings: tuple[Listing, ...]
    row_level: str


def exhibits(analysis: Analysis, evidence: Evidence) -> Exhibits:
    module = _figures(analysis)
    with styled():
        pictures = tuple(_optional(analysis, "figures", evidence) or ())
    listings = tuple(module.tables(analysis, evidence)) if hasattr(module, "tables") else ()
    return Exhibits(pictures, listings, getattr(module, "ROW_LEVEL", ""))


def _figures(analysis: Analysis) -> object:
    return analysis.module("figures") if analysis.has_module("figures") else None


def _optional(analysis: Analysis, hook: str, *arguments: object) -> Any:
    function = getattr(_figures(analysis), hook, None)
    return function and function(analysis, *arguments)


def printed(analysis: Analysis) -> str:
    return _optional(analysis, "printed") or ""


def design_columns(analysis: Analysis) -> Mapping[str, Iterable[str]]:
    return _optional(analysis, "design_columns") or {}


def plan_figures(analysis: Analysis, design: Design) -> tuple[Picture | str, ...]:
    if (draw := getattr(_figures(analysis), "plan_figures", None)) is None:
        return ()
    with styled():
        return tuple(draw(analysis, design))


@contextmanager
def styled() -> Iterator[None]:
    """Our style in place of the caller's, which is put back afterwards."""
    import matplotlib.style

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")  # the browser draws them
        yield


def canvas(height: float = 3.2) -> "Axes":
    from matplotlib.figure import Figure

    return Figure(figsize=(WIDTH, height), layout="constrained").add_subplot()


def multiples(count: int, columns: int = 3) -> list["Axes"]:
    """Small plots in rows, on one figure. Give any of them to `picture`."""
    from matplotlib.figure import Figure

    columns = 2 if count == 4 else min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH, 0.5 + 1.15 * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def picture(axes: "Axes", title: str, caption: str, alt: str) -> Picture:
    figure, text = axes.get_figure(), io.StringIO()
    assert figure is not None
    figure.figure.savefig(text, format="svg", dpi=200, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = text.getvalue()
    return Picture(title, caption, alt, svg[svg.index("<svg") :].replace("'DejaVu Sans'", "Helvetica, Arial"))


def legend(axes: "Axes", columns: int = 2) -> None:
    """Above the plot, where it can hide nothing."""
    axes.figure.legend(loc="outside upper center", ncols=columns, handletextpad=0.5, columnspacing=1.2)


def label(text: str, most: int = 24) -> str:
    """Anyone's text, short enough to fit and free of what XML cannot hold."""
    text = re.sub("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]", " ", text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def strips(groups: Mapping[str, "Numbers"], axis: str, centre: Any) -> "Axes":
    """A row of points for each group, with a bar at `centre(values)`. Sorted first, so row order does not show."""
    import numpy as np

    axes = canvas(max(2.2, 0.9 + 0.42 * len(groups)))
    many = sum(map(len, groups.values())) > MANY_POINTS
    for row, values in enumerate(groups.values()):
        spread = (np.arange(len(values)) * 0.618034 + 0.5) % 1 - 0.5
        axes.plot(np.sort(values), row + 0.5 * spread, "o", ms=3.5, mew=0, alpha=0.6, color=BLUE, rasterized=many)
        axes.vlines(centre(values), row - 0.36, row + 0.36, color=INK, lw=2, zorder=3)
    axes.set_yticks(range(len(groups)), [f"{label(name, 16)}\nn = {len(values):,}" for name, values in groups.items()])
    axes.set(xlabel=label(axis, 40), ylim=(len(groups) - 0.4, -0.6))
    return axes
