"""The binomial and Poisson likelihoods of a latent Gaussian model. Exposures are real numbers, and are never rounded.

The marginal likelihood is estimated without bias, by importance sampling from a Laplace approximation of the effects
(`count_weights`). No matrix grows with the square of the rows, or of the levels of the largest iid component.
"""

from collections.abc import Iterator

import numpy as np

from prespec.stats.arguments import Floats, Integers
from prespec.stats.variance.count_laplace import Locator
from prespec.stats.variance.count_layout import CountLayout
from prespec.stats.variance.count_weights import Weighted, weigh
from prespec.stats.variance.model import LatentModel

_NODES = (6, 12, 24, 48)
_NODE_LIMITS = (1.0, 4.0, 16.0)
"""The larger the groups' standard deviation, the sharper the edge that a zero count gives their density."""
_MANY_GROUPS = 1_000
"""The groups' errors add up, so beyond this many the nodes are doubled."""
_LARGEST_LOG_VARIANCE = 200.0
"""Keeps every product finite."""
_BLOCK_ENTRIES = 1_000_000


class CountLikelihood:
    """A `Likelihood` for counts. It keeps each draw's named coefficients, and the seed that makes its effects again."""

    def __init__(self, model: LatentModel) -> None:
        self._model = model
        self._layout = layout = CountLayout(model)
        self._locator = Locator(layout)
        columns = layout.design.shape[1]
        levels = sum(part.size for part in model.components)
        self._block = max(1, _BLOCK_ENTRIES // ((layout.rows + columns) * (columns + 24) + 4 * levels))

    def log_marginal(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return self.sample(theta, rng)[0]

    def sample(self, theta: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        named = len(self._model.fixed_names)
        log_weight, keep = np.empty(len(theta)), np.empty((len(theta), named + 1))
        keep[:, -1] = rng.integers(2**53, size=len(theta))  # whole numbers that a float holds exactly
        for rows, drawn in self._blocks(theta, keep[:, -1]):
            log_weight[rows], keep[rows, :-1] = drawn.log_weight, drawn.fixed[:, :named]
        return log_weight, keep

    def effects(self, theta: Floats, keep: Floats, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats]]:
        """Only the very effects that a weight was computed with are properly weighted by it, so `rng` is not used."""
        fixed = np.empty((len(theta), self._layout.sd.size))
        effects = {part.name: np.empty((len(theta), part.size)) for part in self._model.components}
        for rows, drawn in self._blocks(theta, keep[:, -1]):
            fixed[rows] = drawn.fixed
            for held, values in zip(effects.values(), drawn.effects, strict=True):
                held[rows] = values
        return self._model.reported(fixed, effects)

    def _blocks(self, theta: Floats, seeds: Floats) -> Iterator[tuple[Integers, Weighted]]:
        sigma = np.exp(np.minimum(theta, _LARGEST_LOG_VARIANCE) / 2)
        tiers = np.searchsorted(_NODE_LIMITS, self._layout.scales(sigma)[1][:, 0])
        factor = 2 if self._layout.groups > _MANY_GROUPS else 1
        for tier, nodes in enumerate(_NODES):
            chosen = np.flatnonzero(tiers == tier)
            for start in range(0, len(chosen), self._block):
                rows = chosen[start : start + self._block]
                yield rows, weigh(self._locator, sigma[rows], factor * nodes, seeds[rows])
