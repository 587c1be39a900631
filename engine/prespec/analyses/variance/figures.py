"""The figures of a variance model: its tree, its marginal priors and, after the run, the posteriors over them."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from prespec.analyses.drawing import (
    BLUE,
    GREY,
    INK,
    PALE,
    SKY,
    VERMILION,
    Design,
    Evidence,
    Listing,
    Picture,
    canvas,
    label,
    legend,
    multiples,
    picture,
)
from prespec.analyses.variance.layout import complete_rows, components_of
from prespec.analyses.variance.options import VariancePartition
from prespec.errors import UsageError, counted, joined, percent
from prespec.stats.variance import roots
from prespec.stats.variance.joint import JointPrior, node_log_variances
from prespec.stats.variance.summary import variance_line, weight_line
from prespec.stats.variance.trees import PriorTree
from prespec.tables.table import Numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PLOTS = 24
_DRAWS = 40_000
_INSIDE = (np.arange(200) + 0.5) / 200
_JEFFREYS = "Under Jeffreys' prior only the weights have a distribution"
_OWN_SCALE = "Each plot has its own vertical scale."


class _Curve(NamedTuple):
    """A density at the middles of equal steps from 0 to `end`."""

    title: str
    end: float
    density: Numbers


def printed(options: VariancePartition) -> str:
    return options.printed_prior()


def design_columns(options: VariancePartition) -> dict[str, list[str]]:
    return {options.dataset: [part.column for part in options.components.values()]}


def plan_figures(options: VariancePartition, design: Design) -> Iterator[Picture | str]:
    tree, dataset = options.tree, options.dataset
    yield _tree(tree)
    prior = JointPrior(tree)
    waiting = [split.key for split in tree.splits if prior.needs_layout(split)]
    if waiting and dataset not in design.tables:
        yield (
            f"Not drawn: the priors that depend on the layout, at {joined(waiting)}. To draw them, give a clone or a "
            f"design table with the components' columns: prespec report SPEC --data {dataset}=FILE"
        )
    elif waiting:
        rows = complete_rows(options, design.tables[dataset])
        try:
            prior = JointPrior(tree, components_of(options, rows, design.datasets[dataset], design.files), len(rows))
        except UsageError as error:
            yield f"Not drawn: the priors at {joined(waiting)}. This layout would fail its gate: {error.message}."
        else:
            waiting = []
            yield f"The PC priors on weights are drawn for a layout of {counted(len(rows), 'row')}." + (
                " The run uses its own rows, so any that differ or are lost will change these curves."
                * design.datasets[dataset].sealed
            )
    if weights := list(_weights(prior, waiting)):
        yield _priors(weights, "weights", "A weight is a child's share of its split's variance.")
    if prior.flat is not None:
        yield f"{_JEFFREYS}, so no standard deviation is drawn."
    else:
        deviations = list(_deviations(prior, whole=not waiting))
        implied = "Those beneath a root follow from the tree, and are simulated. " * (len(deviations) > len(tree.roots))
        yield _priors(deviations, "standard deviations", f"{implied}The far tail is left out.")


def figures(options: VariancePartition, evidence: Evidence) -> Iterator[Picture]:
    tree = options.tree
    yield _tree(tree)
    recorded: Any = evidence.result.details.get("histograms", {})
    weights = {
        f"weight[{child}]": _weight_title(child, split.key)
        for split in tree.splits
        for child in split.children[: 1 if len(split.children) == 2 else None]
    }
    flat = any(root.variance.prior == "jeffreys" for root in tree.roots)
    groups = (
        ("weights", weights, "A weight is a child's share of its split's variance; of two children, one is shown."),
        (
            "standard deviations",
            {f"sd[{key}]": label(key, 16) for key in _keys(tree)},
            f"{_JEFFREYS}, so no prior is drawn." if flat else "A prior may go on far beyond the right edge.",
        ),
        (
            "coefficients",
            {f"coef[{name}]": label(name, 16) for name in options.coefficients},
            "The plan gives their priors.",
        ),
    )
    for what, titles, remark in groups:
        if found := {name: title for name, title in titles.items() if name in recorded}:
            yield _posteriors(found, recorded, evidence, what, f"{remark} {_reading(options)}")


def tables(options: VariancePartition, evidence: Evidence) -> Iterator[Listing]:
    details: Mapping[str, Any] = evidence.result.details
    names = sorted(options.quantities(), key=lambda name: ("sd", "weight", "share", "coef").index(name.split("[")[0]))
    note = (
        f"Lower and upper bound the {percent(options.level)} credible interval. The MC error is that of the median. "
        "Weights are parts of the parent split's variance, and shares parts of the total. "
        f"Effective draws: {details.get('effective_draws', 0):,}."
    )

    def row(name: str) -> tuple[str, ...]:
        median, low, high, sd, error = (evidence.number(name, f) for f in ("value", "low", "high", "se", "mc_error"))
        return (
            name,
            *(_rounded(n, sd) for n in (median, low, high, details["means"].get(name), sd)),
            _rounded(error, digits=1),
        )

    header: tuple[str, ...] = ("Quantity", "Median", "Lower", "Upper", "Mean", "SD", "MC error")
    whole = f"share[{options.tree.roots[0].key}]" if len(options.tree.roots) == 1 else None  # always 1
    if "means" in details:
        yield Listing("Posterior summary", header, tuple(row(n) for n in names if n != whole), note, frozenset(names))
    else:
        rows = (("standard deviations, weights, shares and coefficients", "undefined"),)
        yield Listing("Posterior summary", ("Quantity", "Value"), rows, covers=frozenset(names))


def _rounded(number: float | None, sd: float | None = None, digits: int = 3) -> str:
    """To the second digit of its standard deviation, unless that is extreme."""
    if number is None:
        return "undefined"
    if sd and 1e-5 < sd < 1e6 and abs(number) < 1e9:
        return f"{number:z,.{max(0, 1 - int(np.floor(np.log10(sd))))}f}"
    return f"{number:,.0f}" if 100 <= abs(number) < 1e9 else f"{number:.{digits}g}"


def _reading(options: VariancePartition) -> str:
    return f"The dot is the posterior median, and its bar the {percent(options.level)} interval."


def _keys(tree: PriorTree) -> list[str]:
    return [*tree.components, *(split.key for split in tree.splits)]


def _weight_title(child: str, split: str) -> str:
    return f"{label(child, 10)} in {label(split, 10)}"


def _tree(tree: PriorTree) -> Picture:
    """A node to a line, indented, so that a wide or deep tree only makes the figure taller."""
    lines: list[tuple[str, int, int, str]] = []  # key, depth, the parent's line, prior
    stack = [(root.key, 0, -1, variance_line(tree, root).replace(f"[{root.name}]", "")) for root in tree.roots[::-1]]
    while stack:
        lines.append(line := stack.pop())
        if line[0] not in tree.components:
            split = tree.split(line[0])
            words = "weight ~ " + weight_line(tree, split).rpartition(" ~ ")[2]
            priors = [words] + [words if split.weight.prior == "dirichlet" else "the rest"] * (len(split.children) - 1)
            stack += [(c, line[1] + 1, len(lines) - 1, p) for c, p in zip(split.children, priors, strict=True)][::-1]
    axes, step = canvas(0.2 + 0.3 * len(lines)), min(0.08, 0.25 / max(1, *(line[1] for line in lines)))
    for row, (key, depth, parent, words) in enumerate(lines):
        left, leaf = 0.02 + depth * step, key in tree.components
        if depth:
            axes.plot([left - step + 0.012] * 2 + [left], [parent, row, row], color=GREY, lw=1)
        box = {"boxstyle": "square,pad=0.3" if leaf else "round,pad=0.3", "fc": "white" if leaf else PALE, "ec": BLUE}
        axes.text(left, row, label(key, 12), va="center", bbox=box, weight="normal" if leaf else "bold")
        axes.text(0.5, row, label(words, 32), va="center", size=8.5, color=INK)
    axes.set(xlim=(0, 1), ylim=(len(lines) - 0.5, -0.5))
    axes.set_axis_off()
    names = joined((f"{split.key} as {split.name}" for split in tree.splits), 6)
    return picture(
        axes,
        "The prior tree",
        "Each shaded split shares its variance V among the nodes that hang from it. Beside a root stands the prior on "
        f"its variance, and beside a child that on its weight. The printed prior writes {names}."
        if tree.splits
        else "There are no splits: each component's variance has an independent prior.",
        f"The tree {tree.text}.",
    )


def _weights(prior: JointPrior, waiting: list[str]) -> Iterator[_Curve]:
    for split in prior.tree.splits:
        if split.key not in waiting:
            child = split.children[0] if len(split.children) == 2 else "each"
            yield _Curve(_weight_title(child, split.key), 1, prior.weight_density(split.key, _INSIDE))


def _deviations(prior: JointPrior, *, whole: bool) -> Iterator[_Curve]:
    """The roots' priors exactly and, if the `whole` prior is at hand, those that they imply for the other nodes."""
    tree = prior.tree
    nodes = node_log_variances(tree, prior.draw(_DRAWS, np.random.default_rng(0))) if whole else {}
    for root in tree.roots:
        with np.errstate(over="ignore"):
            middle, far = np.exp(roots.log_variance(root.variance, np.array([0, 2.33])) / 2)
        end = float(np.clip(min(far, 7 * middle), 1e-100, 1e100))
        sd = end * _INSIDE
        yield _Curve(label(root.key, 16), end, np.exp(prior.root_log_density(root.key, 2 * np.log(sd))) * 2 / sd)
        for child in (child for split in tree.descending(root.key) for child in split.children if whole):
            counts = np.histogram(np.exp(np.minimum(nodes[child] / 2, 700)), 40, (0, end))[0]
            yield _Curve(label(child, 16), end, counts * (40 / end / _DRAWS))


def _plots(titles: list[str]) -> list["Axes"]:
    plots = multiples(min(len(titles), _MOST_PLOTS))
    for axes, title in zip(plots, titles, strict=False):
        axes.set_title(title, size=9, pad=3)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
        axes.locator_params(axis="x", nbins=3, steps=[1, 2, 5, 10])
        axes.tick_params(labelsize=8.5)
    return plots


def _cut(count: int) -> str:
    return f" The first {_MOST_PLOTS} of {count:,} are drawn." * (count > _MOST_PLOTS)


def _priors(curves: list[_Curve], what: str, remark: str) -> Picture:
    plots = _plots(titles := [curve.title for curve in curves])
    for axes, (_, end, density) in zip(plots, curves, strict=False):
        across = end * (np.arange(len(density)) + 0.5) / len(density)
        axes.fill_between(across, density, color=VERMILION, alpha=0.12, lw=0)
        axes.plot(across, density, color=VERMILION, lw=1.5)
        axes.set(xlim=(0, end), ylim=(0, min(1.15 * density.max(), 8 / end) or 1))
    return picture(
        plots[0],
        f"Priors of the {what}",
        f"Marginal densities. {remark} {_OWN_SCALE} A sharp peak is cut off.{_cut(len(curves))}",
        f"Prior densities of the {what}: {joined(titles, 12)}.",
    )


def _posteriors(titles: Mapping[str, str], recorded: Any, evidence: Evidence, what: str, remark: str) -> Picture:
    plots, overlaid = _plots(list(titles.values())), any("prior" in recorded[name] for name in titles)
    for axes, name in zip(plots, titles, strict=False):
        found, first = recorded[name], axes is plots[0]
        edges = np.linspace(found["span"][0], found["span"][1], len(found["posterior"]) + 1)
        axes.stairs(found["posterior"], edges, fill=True, color=SKY, label="posterior" * first)
        if "prior" in found:
            axes.stairs(found["prior"], edges, baseline=None, color=VERMILION, lw=1.3, label="prior" * first)
        top = 1.1 * max(max(found["posterior"]), min(max(found.get("prior", [0])), 2 * max(found["posterior"]))) or 1
        low, median, high = np.array([evidence.number(name, field) for field in ("low", "value", "high")], float)
        axes.plot([low, high], [-0.08 * top] * 2, color=INK, lw=1.3)
        axes.plot(median, -0.08 * top, "o", ms=3.5, color=INK)
        axes.set(xlim=found["span"], ylim=(-0.17 * top, top))
    if overlaid:
        legend(plots[0])
    medians = joined((f"{title} {_rounded(evidence.number(name))}" for name, title in titles.items()), 12)
    return picture(
        plots[0],
        f"{'Prior and posterior' if overlaid else 'Posterior'} of the {what}",
        f"{remark} {_OWN_SCALE}{_cut(len(titles))}",
        f"Histograms of the {what}, with the posterior medians {medians}.",
    )
