"""Multiblock PLS-DA on matched samples (Singh et al., 2019), and the feature score that pdactrace takes from it.

It is fitted to the classes and describes the samples it was given: nothing here is a test or is cross-validated.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prespec.errors import UsageError
from prespec.stats.arguments import Floats, as_floats, check_count, check_length

if TYPE_CHECKING:
    import pandas as pd

MAX_SWEEPS = 5000
_SETTLED = 1e-12
"""The largest change of a loading in the last sweep."""
_NEGLIGIBLE = 1e-9
"""A length below this share of what it could be is rounding error."""
_DIGITS = 9
"""Numbers that agree to this many places are tied, so that rounding error orders nothing."""


@dataclass(frozen=True)
class MultiblockFit:
    """Unless `converged`, every number is NaN."""

    scores: dict[str, NDArray[Any]]
    """feature, MBPLSDA, and MBPLSDA_<block> for each block. Best first."""
    loadings: dict[str, NDArray[Any]]
    """block, feature, comp1 and so on, strength."""
    variates: dict[str, Floats]
    """For each block, samples by components."""
    block_correlation: Floats
    """For each component, the mean correlation between two blocks' variates."""
    class_correlation: Floats
    """For each component, the mean correlation between a block's variate and that of the classes."""
    explained: Floats
    """For each component, the mean share of a standardised block's variance that its variate removes."""
    converged: bool
    """False too if a block is constant, or has no variation left for some component."""


def multiblock_plsda(
    blocks: "Mapping[str, pd.DataFrame | ArrayLike]",
    outcome: ArrayLike,
    *,
    components: int = 2,
    link: float = 0.1,
    features: Sequence[str] | None = None,
) -> MultiblockFit:
    """Score the features common to all blocks by their weight in components that follow the classes.

    Each block is samples by features, with the samples in the order of `outcome`. A frame names its own features;
    `features` names the columns of plain matrices (by default 1, 2, ...). `link` weighs agreement between two blocks,
    where agreement with the classes weighs 1. A component's sign makes its largest class loading positive.
    """
    check_count("components", components)
    if not (isinstance(link, Real) and 0 <= float(link) <= 1):
        raise UsageError(f"`link` must be from 0 to 1, not {link!r}")
    indicators = _indicators(outcome)
    names, matrices = _common(blocks, features, len(indicators))
    if components > (most := min(len(names), len(indicators) - 1)):
        raise UsageError(f"these samples and features allow at most {most} for `components`, not {components}")

    matrices = [_standardised(matrix) for matrix in (*matrices, indicators)]
    count, sizes = len(blocks), np.array([np.linalg.norm(matrix) for matrix in matrices])
    links = np.ones((count + 1, count + 1))
    links[:count, :count] = link
    np.fill_diagonal(links, 0)
    loadings = np.empty((count, len(names), components))
    variates = np.empty((count, len(indicators), components))
    summary = np.empty((3, components))
    for component in range(components):
        if (weights := _component(matrices, links, sizes)) is None:
            loadings[:] = variates[:] = summary[:] = np.nan
            break
        found = np.array([matrix @ weight for matrix, weight in zip(matrices, weights, strict=True)])
        loadings[..., component], variates[..., component] = weights[:count], found[:count]
        unit = found / np.linalg.norm(found, axis=1, keepdims=True)
        correlation, own = np.clip(unit @ unit.T, -1, 1), unit[:count]
        slopes = [variate @ matrix for variate, matrix in zip(own, matrices[:count], strict=True)]
        summary[:, component] = (
            correlation[np.triu_indices(count, 1)].mean(),
            correlation[count, :count].mean(),
            min(1.0, float(np.mean(np.square(slopes).sum(axis=1) / sizes[:count] ** 2))),
        )
        for block in range(count):
            matrices[block] -= np.outer(own[block], slopes[block])
        matrices[count] -= own.T @ (own @ matrices[count]) / count

    scores, table = _tables(list(blocks), names, loadings)
    by_block = dict(zip(blocks, variates, strict=True))
    return MultiblockFit(scores, table, by_block, summary[0], summary[1], summary[2], weights is not None)


def _indicators(outcome: ArrayLike) -> Floats:
    labels = np.asarray(outcome, dtype=object)
    if labels.ndim != 1 or getattr(outcome, "hasnans", False) or any(x is None or x != x for x in labels.tolist()):
        raise UsageError("`outcome` must be a list with a class for every sample")
    classes, codes = np.unique(labels.astype(str), return_inverse=True)
    if classes.size < 2:
        raise UsageError("`outcome` needs at least 2 classes")
    return np.asarray(codes[:, None] == np.arange(classes.size), dtype=np.float64)


def _common(blocks: Mapping[str, Any], features: Sequence[str] | None, samples: int) -> tuple[list[str], list[Floats]]:
    """The features that every block has, in the first block's order, and each block's values of them."""
    if not isinstance(blocks, Mapping) or len(blocks) < 2:
        raise UsageError("`blocks` must name at least 2 blocks")
    if len({tuple(block.index) for block in blocks.values() if hasattr(block, "columns")}) > 1:
        raise UsageError("the blocks must hold the same samples in the same order")
    matrices, columns = {}, {}
    for name, block in blocks.items():
        matrices[name] = as_floats(name, block, 2)
        rows, width = matrices[name].shape
        given = getattr(block, "columns", range(1, width + 1) if features is None else features)
        check_length(name, rows, samples, "sample")
        check_length("features", len(given), width, f"column of `{name}`")
        columns[name] = {str(feature): column for column, feature in enumerate(given)}
        if len(columns[name]) < width:
            raise UsageError(f"block `{name}` has a repeated feature")
    names = [feature for feature in next(iter(columns.values())) if all(feature in own for own in columns.values())]
    if len(names) < 2:
        raise UsageError("the blocks need at least 2 features in common", "name each feature alike in every block")
    kept = [matrix[:, [columns[name][feature] for feature in names]] for name, matrix in matrices.items()]
    for name, matrix in zip(blocks, kept, strict=True):
        if not np.isfinite(matrix).all():
            raise UsageError(f"block `{name}` has a missing or infinite value", "fill it, or drop the feature")
    return names, kept


def _standardised(matrix: Floats) -> Floats:
    # Scaling first keeps the squares finite, and makes a constant column exactly 1 or -1, so that it centres to 0.
    largest = np.abs(matrix).max(axis=0)
    scaled = matrix / np.where(largest, largest, 1)
    centred = scaled - scaled.mean(axis=0)
    spread = centred.std(axis=0, ddof=1)
    return np.asarray(centred / np.where(spread, spread, 1))


def _component(matrices: list[Floats], links: Floats, sizes: Floats) -> list[Floats] | None:
    """Loadings of length 1 that maximise the linked covariances, one block at a time. The classes come last."""
    if any(np.linalg.norm(matrix) <= _NEGLIGIBLE * size for matrix, size in zip(matrices, sizes, strict=True)):
        return None
    weights = [_leading_direction(matrix) for matrix in matrices]
    variates = np.array([matrix @ weight for matrix, weight in zip(matrices, weights, strict=True)])
    # Blocks that started against each other could settle in a worse optimum.
    variates[variates @ variates[-1] < 0] *= -1
    for _ in range(MAX_SWEEPS):
        change = 0.0
        for block, matrix in enumerate(matrices):
            target = links[block] @ variates
            weight = target @ matrix
            if (length := np.linalg.norm(weight)) <= _NEGLIGIBLE * sizes[block] * np.linalg.norm(target):
                return None
            weight /= length
            change = max(change, np.abs(weight - weights[block]).max())
            weights[block], variates[block] = weight, matrix @ weight
        if change < _SETTLED:
            sign = np.sign(weights[-1][np.abs(weights[-1]).round(_DIGITS).argmax()])
            return [sign * weight for weight in weights]
    return None


def _leading_direction(matrix: Floats) -> Floats:
    """The first right singular vector, chosen alike by every library even where it is not unique.

    Classes of equal size tie the leading singular values. Of their span we take the direction nearest to an axis.
    """
    _, values, vectors = np.linalg.svd(matrix, full_matrices=False)
    span = vectors[values >= values[0] * (1 - _NEGLIGIBLE)]
    direction = span[:, np.square(span).sum(axis=0).round(_DIGITS).argmax()] @ span
    return np.asarray(direction / np.linalg.norm(direction))


def _tables(
    blocks: list[str], features: list[str], loadings: Floats
) -> tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]:
    strength = np.linalg.norm(loadings, axis=2)
    shares = np.array([_mid_ranks(row.round(_DIGITS)) for row in strength]) / len(features)
    score = np.exp(np.log(shares).mean(axis=0))
    order, names = np.argsort(-score.round(_DIGITS), kind="stable"), np.array(features, dtype=object)
    scores = {"feature": names[order], "MBPLSDA": score[order]}
    scores |= {f"MBPLSDA_{block}": share[order] for block, share in zip(blocks, shares, strict=True)}
    return scores, {
        "block": np.array(blocks, dtype=object).repeat(len(features)),
        "feature": np.tile(names, len(blocks)),
        **{f"comp{number + 1}": loadings[..., number].ravel() for number in range(loadings.shape[2])},
        "strength": strength.ravel(),
    }


def _mid_ranks(values: Floats) -> Floats:
    ascending = np.sort(values)
    ranks = (ascending.searchsorted(values, "left") + ascending.searchsorted(values, "right") + 1) / 2
    return np.where(np.isnan(values), np.nan, ranks)
