"""Seven simpler scores to set beside StageBridge (after `sb_method_scores` of pdactrace, Ko 2026).

All come from the features x slices matrix of z. Only its filled cells are ever held in memory.
"""

import numpy as np

from prespec.stats.arguments import Floats, Integers
from prespec.stats.ranking.candidates import Ranking
from prespec.stats.ranking.columns import Result
from prespec.stats.ranking.components import geometric_scores
from prespec.stats.ranking.groups import means, medians, mid_ranks, sums

_SIGNIFICANT_Z = 1.96
_LEAST_RANK_SHARE = 1e-8
_RESIDUAL = 1e-14
"""The Lanczos iteration stops at this residual, relative to the eigenvalue."""


def comparator_scores(ranking: Ranking) -> Result:
    """Per feature, by name, its score under each of `METHODS`. Larger is better, and equal features tie exactly.

    Over a feature's own cells: the mean |z|; the share with |z| >= 1.96; |sum of z| / sqrt(cells) (Stouffer, 1949);
    that share times the median |z|; and 1 minus the geometric mean of its relative ranks by falling |z| in each slice,
    ties averaged (after Breitling et al., 2004). `svd_loading` is the size of its coordinate on the first singular
    axis, uncentred and with absent cells 0. `observed_rank_product` multiplies the rank product by 0.25 + 0.75 o, where
    observability o is 0 for an unlisted feature and 1 without a detection table. `StageBridge` is the ranking's score.
    """
    evidence, z = ranking.evidence, ranking.signals.signal_z
    feature, slices, size = evidence.feature.codes, evidence.slice, np.abs(z)
    votes = means(feature, size >= _SIGNIFICANT_Z)
    rank_share = mid_ranks(slices, -size) / np.bincount(slices)[slices]
    rank_product = 1 - np.exp(means(feature, np.log(np.maximum(rank_share, _LEAST_RANK_SHARE))))
    observed = 1.0 if evidence.detection is None else np.nan_to_num(evidence.observability)
    return {
        "feature": evidence.feature.names.copy(),
        "mean_abs_z": means(feature, size),
        "vote_count": votes,
        "signed_stouffer": np.abs(sums(feature, z)) / np.sqrt(np.bincount(feature)),
        "intersection": votes * medians(feature, size),
        "rank_product": rank_product,
        # Projecting each row on the right singular vector treats equal rows alike, as the left vector would not.
        "svd_loading": np.abs(sums(feature, z * _first_right_vector(feature, slices, z)[slices])),
        "observed_rank_product": rank_product * (0.25 + 0.75 * observed),
        "StageBridge": geometric_scores(ranking.values, ranking.scoring.weights),
    }


def _first_right_vector(row: Integers, column: Integers, cell: Floats) -> Floats:
    """The leading eigenvector of Z'Z, by Lanczos iteration with full reorthogonalisation (Golub and Van Loan, 2013).

    It is exact after as many steps as there are columns, and usually settles far sooner.
    """
    width = int(column.max()) + 1
    # A start with a pattern, such as all ones, could be orthogonal to the answer. This one is fixed but has none.
    vector = np.random.default_rng(0).normal(size=width)
    basis = (vector / np.linalg.norm(vector))[None, :]
    diagonal: list[float] = []
    lengths: list[float] = []
    while True:
        vector = sums(column, cell * sums(row, cell * basis[-1][column])[row])
        diagonal.append(float(basis[-1] @ vector))
        for _ in range(2):  # the second pass removes the rounding error of the first
            vector -= (basis @ vector) @ basis
        length = float(np.linalg.norm(vector))
        values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(lengths, -1))
        if len(basis) == width or length * abs(vectors[-1, -1]) <= _RESIDUAL * values[-1]:
            leading: Floats = vectors[:, -1] @ basis
            return leading
        lengths.append(length)
        basis = np.vstack([basis, vector / length])
