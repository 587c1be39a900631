"""A latent Gaussian model, and what the sampler needs of its likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from prespec.stats.arguments import Floats, Integers
from prespec.stats.variance.components import Component


@dataclass(frozen=True, eq=False)
class LatentModel:
    """The fixed effects end with the components' free directions, in the components' order."""

    response: Floats
    fixed: Floats
    fixed_mean: Floats
    fixed_sd: Floats
    components: tuple[Component, ...]
    family: str
    size: Floats
    """Trials or exposures."""


@dataclass(frozen=True, eq=False)
class Sampled:
    """For each row of log-variances: its marginal likelihood, or an unbiased estimate, and fixed effects to go with it."""

    log_weight: Floats
    fixed: Floats
    effects: Callable[[Integers, np.random.Generator], list[Floats]]
    """For some of the rows, each component's effects, without its free directions."""


class Likelihood(Protocol):
    block: int
    """How many rows to give `sample` at a time."""

    def sample(self, log_variances: Floats, rng: np.random.Generator) -> Sampled: ...
