"""An unbiased estimate of the marginal likelihood of counts, with effects that are properly weighted by it.

The dense block is drawn from a Laplace approximation, in antithetic pairs, with heavy tails mixed in (Hesterberg,
1995, Technometrics 37). Given it, each group is integrated on a randomly shifted grid. One node per group and one
draw of the dense block are then kept, in proportion to their weights. Importance sampling over the variances with
these estimates has the exact posterior as its target (Tran, Scharth, Pitt and Kohn, 2013, arXiv:1309.3339). Where
the approximation is poor, the weights are uneven, and that is left for the sampler's diagnostics to see.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from prespec.stats.arguments import Floats, Integers
from prespec.stats.variance.count_laplace import Locator, lattice

_PAIRS = 2
_SHARES = (0.92, 0.05, 0.03)
"""Of the normal, of wide tails for the fixed effects, and of wide tails for everything."""
_SEPARATED_SHARES = (0.2, 0.77, 0.03)
_SEPARATED = 25.0
"""A predictor with a larger variance than this is taken to be bounded by the data on one side only."""
_DEGREES = 3
_WIDENING = 2.5


class Weighted(NamedTuple):
    log_weight: Floats
    fixed: Floats
    effects: list[Floats]
    """Each component's value at each of its levels, without its free directions."""


class _Streams:
    """One random stream per seed, side by side, so that any one draw can be made again without the others.

    The generator is SplitMix64 (Steele, Lea and Flood, 2014, OOPSLA), whose i-th number is a function of i.
    """

    def __init__(self, seeds: Floats) -> None:
        self._seeds, self._used = seeds.astype(np.uint64)[:, None], 0

    def uniform(self, copies: int, width: int) -> Floats:
        """(copies, seeds, width) numbers strictly between 0 and 1."""
        counts = np.arange(self._used, self._used + copies * width, dtype=np.uint64).reshape(copies, 1, width) + 1
        self._used += copies * width
        bits = self._seeds + counts * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
        return np.asarray((((bits ^ (bits >> 31)) >> 24) + 0.5) / 2**40)

    def normal(self, copies: int, width: int) -> Floats:
        return np.asarray(ndtri(self.uniform(copies, width)))


def weigh(locator: Locator, sigma: Floats, nodes: int, seeds: Floats) -> Weighted:
    """One estimate and one set of effects for each row of standard deviations, from that row's own seed."""
    layout, n, streams = locator.layout, len(sigma), _Streams(seeds)
    scale, own = layout.scales(sigma)
    centre = locator.locate(scale, own, nodes)
    root = centre.curvature.root

    reach = (root[:, layout.fixed, layout.fixed] * scale[:, None, layout.fixed]) @ layout.design[:, layout.fixed].T
    separated = np.square(reach).sum(axis=1).max(axis=1, keepdims=True) > _SEPARATED
    shares = np.where(separated, _SEPARATED_SHARES, _SHARES)
    noise, log_proposal = _proposal(shares, scale.shape[1], layout.sd.size, streams)
    away = (noise.swapaxes(0, 1) @ root).swapaxes(0, 1)
    away = np.concatenate([away, -away])
    dense = centre.dense + away
    log_proposal = np.tile(log_proposal, (2, 1)) - np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
    log_weight = layout.log_coefficient - (dense**2).sum(axis=-1) / 2 - log_proposal

    eta = layout.offset + layout.predict(scale * dense)
    if layout.apart is None:
        log_weight += layout.log_kernel(eta).sum(axis=-1)
        levels = np.zeros((*log_weight.shape, 1))
    else:
        middle = centre.groups + centre.curvature.response(layout, layout.predict(scale * away))
        points, mass = lattice(nodes, streams.uniform(len(away), layout.groups))
        values = middle + centre.spread * points
        mass += layout.by_group(layout.log_kernel(eta + layout.by_row(own * values))) - values**2 / 2
        node, log_mass = _choose(mass, streams.uniform(len(away), layout.groups))
        log_weight += (log_mass + np.log(centre.spread / math.sqrt(2 * math.pi))).sum(axis=-1)
        # A level that no row has keeps its prior.
        size = layout.components[layout.apart].size
        levels = np.empty_like(middle) if size == layout.groups else streams.normal(len(away), size)
        levels[..., layout.levels] = np.take_along_axis(values, node[None], axis=0)[0]
        levels *= own

    fixed, log_ratio = layout.restore(dense[..., layout.fixed], own, levels.mean(axis=-1, keepdims=True))
    draw, log_total = _choose(log_weight + log_ratio, streams.uniform(1, 1)[0, :, 0])
    kept = (draw, np.arange(n))
    coefficients, apart = dense[kept] * scale, levels[kept]
    effects = [
        coefficients[:, layout.blocks[at]] @ part.factor.T
        if at in layout.blocks
        else apart - part.centred * apart.mean(axis=1, keepdims=True)
        for at, part in enumerate(layout.components)
    ]
    return Weighted(log_total - math.log(2 * _PAIRS), fixed[kept], effects)


def _choose(log_mass: Floats, uniform: Floats) -> tuple[Integers, Floats]:
    """A position on the first axis, drawn in proportion to the mass, and the log of the total mass."""
    top = log_mass.max(axis=0)
    running = np.exp(log_mass - top)
    for at in range(1, len(running)):
        running[at] += running[at - 1]
    return (running[:-1] <= running[-1] * uniform).sum(axis=0), top + np.log(running[-1])


def _proposal(shares: Floats, size: int, fixed: int, streams: _Streams) -> tuple[Floats, Floats]:
    """Symmetric draws (pairs, n, size), and their log density times (2 pi)^(size / 2), as the prior's is."""
    noise = streams.normal(_PAIRS, size)
    log_shares = np.log(shares.T[:, None, :])
    kind = _choose(log_shares, streams.uniform(_PAIRS, 1)[..., 0])[0][..., None]
    stretch = 1 / np.sqrt(np.square(streams.normal(_PAIRS, _DEGREES)).mean(axis=-1, keepdims=True))
    random, last = noise[..., : size - fixed], noise[..., size - fixed :]
    random *= np.where(kind == 2, stretch, 1)
    last *= np.select([kind == 1, kind == 2], [_WIDENING * stretch, stretch], 1)
    first, second = (random**2).sum(axis=-1), (last**2).sum(axis=-1)
    parts = (
        -(first + second) / 2,
        -first / 2 + _log_student(second / _WIDENING**2, fixed) - fixed * math.log(_WIDENING),
        _log_student(first + second, size),
    )
    return noise, np.logaddexp.reduce(log_shares + parts)


def _log_student(square: Floats, size: int) -> Floats:
    power = (_DEGREES + size) / 2
    constant = math.lgamma(power) - math.lgamma(_DEGREES / 2) - size / 2 * math.log(_DEGREES / 2)
    return np.asarray(constant - power * np.log1p(square / _DEGREES))
