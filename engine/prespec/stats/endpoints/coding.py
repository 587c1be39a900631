"""The columns that a model's terms expand to, and their names. Imports nothing numerical, so a spec can list them."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import product

from prespec.errors import UsageError

INTERCEPT = "intercept"
MOST_COLUMNS = 2_000
MOST_CELLS = 250_000_000

Terms = Sequence[Sequence[str]]


def coding(terms: Terms, factors: Collection[str]) -> list[dict[str, bool]]:
    """For each factor of each term, whether its reference level is left out.

    It is if an earlier term spans the rest of the term (Chambers and Hastie, 1992, section 2.4.1), so `a + a:b` has
    the effects of b within every a. R also counts an earlier term with further covariates, which spans no such thing.
    """
    earlier: list[set[str]] = [set()]
    codings = []
    for term in terms:
        spanning = [other for other in earlier if other.difference(factors) == set(term).difference(factors)]
        codings.append({n: any(set(term) - {n} <= other for other in spanning) for n in term if n in factors})
        earlier.append(set(term))
    return codings


def column_names(term: Sequence[str], contrasted: Mapping[str, bool], levels: Mapping[str, Sequence[str]]) -> list[str]:
    """Such as `arm=active:age`. Each factor's reference is its first level, and the first variable varies fastest."""
    parts = [[f"{n}={level}" for level in levels[n][contrasted[n] :]] if n in contrasted else [n] for n in term]
    return [":".join(reversed(cell)) for cell in product(*reversed(parts))]


def check_size(rows: int, terms: Terms, levels: Mapping[str, int]) -> None:
    """From the number of each factor's levels."""
    width = 1 + sum(math.prod(max(levels[n] - less, 0) for n, less in each.items()) for each in coding(terms, levels))
    if width > MOST_COLUMNS or rows * width > MOST_CELLS:
        raise UsageError(
            f"the model has {width:,} columns and {rows:,} rows, and the most that can be fitted is "
            f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells",
            "a factor with very many levels is better as a cluster, a stratum or a random term",
        )
