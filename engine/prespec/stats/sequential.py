"""Sequential (type I) analysis of variance, as R's `anova(lm(...))` gives it, on designs of any rank.

Where there is nothing to test against, F and p are NaN. Degenerate data never raise or warn.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from prespec.errors import UsageError
from prespec.stats.arguments import Floats
from prespec.stats.model_columns import Data, ModelColumns, model_columns

if TYPE_CHECKING:
    from prespec.stats.linear_design import Design

_LAST_DIGIT = 1e-14
"""Variation below this share of the response's size is what writing it with 15 digits would leave."""
_ARITHMETIC = 1e-12
"""A residual below this share of the response's spread is the rounding of the fit itself."""


@dataclass(frozen=True)
class AnovaTerm:
    """One line of the table. `term` is the column names joined by `:`. With `df` 0, `ss` is 0 and the rest NaN."""

    term: str
    df: int
    ss: float
    ms: float
    f: float
    p: float


@dataclass(frozen=True)
class Anova:
    """The table. `rank` counts the intercept, and `r_squared` is NaN for a constant response."""

    terms: tuple[AnovaTerm, ...]
    residual_df: int
    residual_ss: float
    residual_ms: float
    rows_used: int
    rank: int
    r_squared: float


def anova(data: Data, response: str, terms: Sequence[str | Sequence[str]], *, factors: Iterable[str] = ()) -> Anova:
    """Test each term, after an intercept and the terms before it, against the residual of the whole model.

    A term is a column's name, or several names for their interaction, and terms are fitted in the order given. A
    column is a factor if it is named in `factors` or does not hold numbers, and otherwise one slope. Rows that lack a
    model variable (NaN or None) are left out.

    A term's sum of squares is the fall in the residual sum of squares when it is added, and its degrees of freedom the
    rise in rank (Searle, Linear Models, 1971). p is the upper tail of F. A residual that is only rounding error counts
    as 0, and then every F is NaN. `prespec.stats.linear_design` says how interactions are coded.
    """
    model, factors = checked_model(response, terms, factors)
    columns = model_columns(data, response, list(dict.fromkeys(name for term in model for name in term)), factors)
    return anovas(model, columns, [columns.response])[0]


def anovas(model: Sequence[Sequence[str]], columns: ModelColumns, responses: Sequence[Floats]) -> list[Anova]:
    """A table for each of several responses on the complete rows of `columns`, whose design is factorised once."""
    from prespec.stats.linear_design import factorise, unit_scaled

    labels, rows, nan = [":".join(term) for term in model], len(columns.response), math.nan
    if not rows:
        empty = Anova(tuple(AnovaTerm(label, 0, 0.0, nan, nan, nan) for label in labels), 0, 0.0, nan, 0, 0, nan)
        return [empty] * len(responses)
    design = factorise(rows, model, columns.factors, columns.slopes)
    return [_table(design, labels, *unit_scaled(response)) for response in responses]


def _table(design: "Design", labels: Sequence[str], scaled: Floats, exponent: int) -> Anova:
    split, rows = design.sums_of_squares(scaled[:, None]), len(scaled)
    sums, residual, residual_df = split.terms[:, 0].tolist(), float(split.residual[0]), rows - design.rank

    total, rounding = math.fsum([*sums, residual]), _LAST_DIGIT**2 * float(scaled @ scaled)
    if total <= rounding:
        sums, total = [0.0] * len(sums), 0.0
    if not (total and residual_df) or residual <= rounding + max(_ARITHMETIC, design.noise) ** 2 * total:
        residual = 0.0

    def restored(squares: float) -> float:
        with np.errstate(over="ignore", under="ignore"):
            return float(np.ldexp(squares, 2 * exponent))

    lines = []
    for label, df, ss in zip(labels, design.df, sums, strict=True):
        f = _ratio(_ratio(ss, df), _ratio(residual, residual_df))
        lines.append(AnovaTerm(label, df, restored(ss), restored(_ratio(ss, df)), f, _upper_tail(f, df, residual_df)))
    r_squared = _ratio(math.fsum(sums), math.fsum([*sums, residual]))
    residual_ms = restored(_ratio(residual, residual_df))
    return Anova(tuple(lines), residual_df, restored(residual), residual_ms, rows, design.rank, r_squared)


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else math.nan


def _upper_tail(f: float, df: int, residual_df: int) -> float:
    from scipy.special import fdtrc

    return math.nan if math.isnan(f) else float(fdtrc(df, residual_df, f))


def column_names(given: object, complaint: str) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) for name in names):
        raise UsageError(complaint)
    return tuple(map(str, names))


def checked_model(response: object, terms: object, factors: object) -> tuple[list[tuple[str, ...]], tuple[str, ...]]:
    """The terms and the factors, as tuples of names."""
    if not isinstance(response, str):
        raise UsageError("`response` must be the name of a column")
    if isinstance(terms, str | set | frozenset) or not isinstance(terms, Iterable):
        raise UsageError(
            "`terms` must be a list, in fitting order", 'for example `["block", "dose", ("block", "dose")]`'
        )
    model = [column_names(term, "a term must be a column's name, or a list of names") for term in terms]
    for term in model:
        if not term:
            raise UsageError("a term must name at least one column", "the intercept is always fitted")
        if len(set(term)) < len(term):
            raise UsageError(f"the term `{':'.join(term)}` names a column twice", "give a power a column of its own")
        if response in term:
            raise UsageError(f"`{response}` is the response, so it cannot also be a predictor")
    named = column_names(factors, "`factors` must be a list of column names")
    if response in named:
        raise UsageError(f"`{response}` is the response, so it cannot be a factor")
    return model, named
