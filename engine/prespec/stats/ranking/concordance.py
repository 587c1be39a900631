"""Whether a feature moves the same way in different modalities (pdactrace, Ko 2026)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from prespec.errors import UsageError, suggestion
from prespec.stats.arguments import Floats, Integers
from prespec.stats.ranking.groups import means, ratio, run_starts, sums
from prespec.stats.ranking.inputs import Evidence
from prespec.stats.ranking.layers import Layers
from prespec.stats.ranking.settings import Relation


class Concordance(NamedTuple):
    values: Floats
    """One per feature, NaN if no two of its modalities share a contrast."""
    reaches_target: bool
    """Whether any feature shares a contrast between the target modality and another."""


def paired_contrasts(evidence: Evidence, target: int, pairs: Mapping[str, str]) -> Integers:
    """For each contrast, the one it stands for in the target modality, whose code is `target` (-1 for none)."""
    names = evidence.contrast.names
    stands_for = np.arange(names.size)
    if not pairs:
        return stands_for
    if target < 0:
        raise UsageError("`contrast_pairs` needs a target modality", "name one in `target_modality`")
    in_target = evidence.modality.codes == target
    own, other = (
        {names[code]: code for code in np.unique(evidence.contrast.codes[rows]).tolist()}
        for rows in (in_target, ~in_target)
    )
    for name, partner in sorted(pairs.items()):
        if name not in own:
            raise UsageError(f"the target modality has no contrast `{name}` to pair", suggestion(str(name), own))
        if partner not in other:
            raise UsageError(f"no other modality has a contrast `{partner}` to pair", suggestion(str(partner), other))
        stands_for[own[name]] = other[partner]
    if len({stands_for[code] for code in own.values()}) < len(own):
        raise UsageError(
            "`contrast_pairs` matches two contrasts of the target modality with the same contrast",
            "give each its own partner; one that is not listed is matched with its namesake",
        )
    return stands_for


def concordance_of(layers: Layers, size: int, target: int, relation: Relation, stands_for: Integers) -> Concordance:
    """The mean, over a feature's pairs of modalities, of how well their pooled effects agree on shared contrasts.

    One shared contrast gives 1 if the signs are equal (0 is a sign of its own), else 0. Several give (cosine + 1) / 2,
    or a half if either side is all zero. `inverse` negates the target modality, `exclude` leaves it out, and `agnostic`
    takes the larger of the plain and the inverse mean.
    """
    contrast = np.where(layers.modality == target, stands_for[layers.contrast], layers.contrast)
    left, right = _matching_layers(layers.feature * stands_for.size + contrast)
    width = int(layers.modality.max()) + 1
    keys = (layers.feature[left] * width + layers.modality[left]) * width + layers.modality[right]
    distinct, pair = np.unique(keys, return_inverse=True)
    feature = distinct // width**2
    with_target = (distinct // width % width == target) | (distinct % width == target)

    a, b = layers.pooled_effect[left], layers.pooled_effect[right]
    single = np.bincount(pair) == 1
    sign_a, sign_b = sums(pair, np.sign(a)), sums(pair, np.sign(b))
    cosine = np.nan_to_num(ratio(sums(pair, a * b), np.sqrt(sums(pair, a * a)) * np.sqrt(sums(pair, b * b))))

    def mean_agreement(target_sign: int) -> Floats:
        flip = np.where(with_target, target_sign, 1)
        agreement = np.where(single, sign_a == flip * sign_b, ((flip * cosine + 1) / 2).clip(0, 1))
        return means(feature[flip != 0], agreement[flip != 0], size)

    if relation == "agnostic":
        values = np.maximum(mean_agreement(1), mean_agreement(-1))
    else:
        values = mean_agreement({"concordant": 1, "inverse": -1, "exclude": 0}[relation])
    return Concordance(values, bool(with_target.any()))


def _matching_layers(key: Integers) -> tuple[Integers, Integers]:
    """Every two positions with the same key, the earlier on the left."""
    order = key.argsort(kind="stable")
    run = run_starts(key[order]).cumsum() - 1
    later = np.bincount(run).cumsum()[run] - np.arange(key.size) - 1
    left = np.repeat(np.arange(key.size), later)
    step = np.arange(left.size) - (later.cumsum() - later)[left] + 1
    return order[left], order[left + step]
