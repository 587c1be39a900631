"""The table and the figures of a sequential analysis of variance."""

import math
from collections.abc import Iterator

import numpy as np

from prespec.analyses.anova.options import Anova
from prespec.analyses.drawing import BLUE, GREY, MANY_POINTS, Evidence, Listing, Picture, canvas, label, picture, strips
from prespec.records.results import figure
from prespec.tables.table import Coded, Numbers, Table, present

ROW_LEVEL = "the response by level and the residuals"
_MOST_LEVELS = 24


def tables(options: Anova, evidence: Evidence) -> Iterator[Listing]:
    terms = [term.label for term in options.formula.terms]
    lines = {term: [f"{part}[{term}]" for part in ("df", "ss", "ms", "f")] for term in terms}
    rows = [
        (term, *(figure(evidence.number(name)) for name in names), figure(evidence.number(names[-1], "p")))
        for term, names in lines.items()
    ]
    residual = ("residual_df", "residual_ss", "residual_ms")
    yield Listing(
        f"Analysis of variance of {options.formula.response.name}",
        ("Term", "df", "SS", "MS", "F", "p"),
        (*rows, ("Residual", *(figure(evidence.number(name)) for name in residual), "", "")),
        "Sums of squares are sequential (type I): each term is adjusted for those above it, and not for those below.",
        frozenset(residual).union(*lines.values()),
    )


def figures(options: Anova, evidence: Evidence) -> Iterator[Picture]:
    sums = [(term.label, evidence.number(f"ss[{term.label}]") or 0) for term in options.formula.terms]
    sums.append(("Residual", evidence.number("residual_ss") or 0))
    if total := sum(ss for _, ss in sums):
        yield _shares([(name, 100 * (ss / total)) for name, ss in sums])
    if not evidence.rows or not evidence.number("residual_df"):
        return
    formula, declared = options.formula, evidence.datasets[options.dataset].declared
    table = evidence.rows.tables[options.dataset]
    table = table.take(np.all([present(table.columns[variable.name]) for variable in formula.variables], axis=0))
    response, factors = table.numbers(formula.response.name), {}
    for variable in formula.predictors:
        values = table.columns[variable.name]
        if isinstance(values, Coded):
            factors[variable.name] = values
        elif variable.factor or not declared[variable.name].numeric:
            levels, codes = np.unique(values, return_inverse=True)
            factors[variable.name] = Coded(codes.astype(np.int32), tuple(f"{level:.15g}" for level in levels))
    # Only treatments: the levels of any other column may be the names of samples.
    for name, factor in factors.items():
        if declared[name].role == "treatment" and len(counts := factor.counts()) <= _MOST_LEVELS:
            groups = {level: response[factor.codes == factor.levels.index(level)] for level in counts}
            yield _levels(formula.response.name, name, groups)
    if recorded := sums[-1][1]:
        residuals = _residuals(options, table, factors)
        if math.isclose(residuals @ residuals, recorded, rel_tol=1e-6):
            yield _against_fitted(response - residuals, residuals)


def _shares(shares: list[tuple[str, float]]) -> Picture:
    axes, rows = canvas(max(1.6, 0.8 + 0.32 * len(shares))), range(len(shares))
    bars = axes.barh(rows, [share for _, share in shares], 0.6, color=[*[BLUE] * (len(shares) - 1), GREY])
    axes.bar_label(bars, fmt="%.1f%%", padding=3)
    axes.set_yticks(rows, [label(name) for name, _ in shares])
    axes.set(xlabel="Share of the total sum of squares (%)", xlim=(0, 118), xticks=range(0, 101, 25))
    axes.invert_yaxis()
    return picture(
        axes,
        "Where the variation lies",
        "What each term explains after those above it, and what is left. A share is no test: a term with many degrees "
        "of freedom explains some variation by chance.",
        "Shares of the sum of squares: " + ", ".join(f"{name} {share:.1f}%" for name, share in shares) + ".",
    )


def _levels(response: str, factor: str, groups: dict[str, Numbers]) -> Picture:
    means = ", ".join(f"{name} {figure(float(values.mean()))}" for name, values in groups.items())
    return picture(
        strips(groups, response, np.mean),
        f"The response by {factor}",
        "Each point is a row analysed, and each bar a raw mean, not adjusted for the other terms.",
        f"{response} by {factor}. Means: {means}.",
    )


def _residuals(options: Anova, table: Table, factors: dict[str, Coded]) -> Numbers:
    """Each term spans its cells times its slopes. The caller holds the result to the recorded sum of squares."""
    from scipy import sparse
    from scipy.sparse.linalg import lsmr

    rows, blocks = np.arange(len(table)), []
    for names in [[], *([variable.name for variable in term.variables] for term in options.formula.terms)]:
        cells, values = np.zeros_like(rows), np.ones(len(rows))
        for name in names:
            if name in factors:
                cells = np.unique(cells * len(factors[name].levels) + factors[name].codes, return_inverse=True)[1]
            else:
                values = values * table.numbers(name) / (np.abs(table.numbers(name)).max() or 1)
        lengths = np.sqrt(np.bincount(cells, values**2))
        blocks.append(sparse.csr_array((values / np.where(lengths, lengths, 1)[cells], (rows, cells))))
    design, response = sparse.hstack(blocks, format="csr"), table.numbers(options.formula.response.name)
    centred = response - response.mean()
    return np.asarray(centred - design @ lsmr(design, centred, atol=1e-13, btol=1e-13, conlim=0, maxiter=2000)[0])


def _against_fitted(fitted: Numbers, residuals: Numbers) -> Picture:
    axes = canvas(2.8)
    axes.axhline(0, color=GREY, lw=1, ls="--")
    axes.plot(fitted, residuals, "o", ms=3.5, mew=0, alpha=0.7, color=BLUE, rasterized=len(fitted) > MANY_POINTS)
    axes.set(xlabel="Fitted value", ylabel="Residual")
    return picture(
        axes,
        "Residuals",
        "The F tests assume an even band about zero. A funnel suggests unequal variance, and a curve a missing term.",
        f"Residuals against fitted values for {len(fitted):,} rows.",
    )
