"""A latent Gaussian model as the likelihoods see it, and what the sampler asks of a likelihood.

The linear predictor is `design @ b` plus each component's effect at the row's level. The coefficients b are
independent normals. Null directions that a component leaves free are further, hidden, columns of the design, so
that their prior does not involve the component's variance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from prespec.stats.arguments import Floats
from prespec.stats.variance.components import Component

DEFAULT_SD = 1000.0
"""Of a coefficient's normal prior, whose default mean is 0."""


@dataclass(frozen=True, eq=False)
class LatentModel:
    """Checked data. `components` are in the order of the variances, and `size` is the trials or the exposure."""

    response: Floats = field(repr=False)
    fixed: Floats = field(repr=False)
    fixed_names: Sequence[str]
    fixed_mean: Floats
    fixed_sd: Floats
    components: Sequence[Component]
    family: str = "gaussian"
    size: Floats | None = field(default=None, repr=False)

    @cached_property
    def design(self) -> Floats:
        """(rows, p + f): the named columns, then each component's free directions."""
        return np.hstack([self.fixed, *(part.free[part.index] for part in self.components)])

    @cached_property
    def design_mean(self) -> Floats:
        return np.concatenate([self.fixed_mean, np.zeros(self.design.shape[1] - len(self.fixed_names))])

    @cached_property
    def design_sd(self) -> Floats:
        return np.concatenate([self.fixed_sd, np.full(self.design.shape[1] - len(self.fixed_names), DEFAULT_SD)])

    def reported(self, coefficients: Floats, effects: Mapping[str, Floats]) -> tuple[Floats, dict[str, Floats]]:
        """From (n, p + f) coefficients of `design`: the named ones, and the effects with their free parts added."""
        start = named = len(self.fixed_names)
        whole = {}
        for part in self.components:
            stop = start + part.free.shape[1]
            whole[part.name] = effects[part.name] + coefficients[:, start:stop] @ part.free.T
            start = stop
        return coefficients[:, :named], whole


class Likelihood(Protocol):
    """The data's density given (n, K) log-variances `theta`, with coefficients and effects integrated out.

    Any finite `theta` may be asked for, however extreme. Where the density underflows the answer is -inf. NaN
    means that it could not be computed, and leaves the whole posterior undefined.
    """

    def log_marginal(self, theta: Floats, rng: np.random.Generator) -> Floats:
        """(n,) logs of the density, or of an unbiased estimate of it."""
        ...

    def sample(self, theta: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """`log_marginal`, and an (n, w) array `keep` of draws that are properly weighted by it.

        The first p columns of `keep` are the named coefficients. The rest are whatever `effects` needs, such as the
        latent values or a seed. Every row is held until the end of the run, so it should be narrow.
        """
        ...

    def effects(self, theta: Floats, keep: Floats, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats]]:
        """For chosen rows of `theta` and `keep`, a joint draw: (n, p) coefficients and each component's (n, m)."""
        ...
