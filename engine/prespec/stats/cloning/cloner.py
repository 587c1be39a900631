"""Prepare and draw clones. So far only the interface: every column is standard normal noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prespec.stats.projection import Codes, Floats

Keep = Literal["none", "design", "all"]
Ladder = Literal["hierarchy", "levels"]
DesignClass = Literal["environment", "block", "coordinate"]
Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class Cloner:
    _rows: Mapping[str, int]
    used: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    shifted: tuple[str, ...] = ()
    fallback_fraction: float = 0.0
    notes: tuple[str, ...] = ()

    def draw(self, rng: np.random.Generator) -> dict[str, Floats]:
        return {name: clones[0] for name, clones in self.draws(rng, 1).items()}

    def draws(self, rng: np.random.Generator, n: int) -> dict[str, Floats]:
        return {name: rng.standard_normal((n, rows)) for name, rows in self._rows.items()}


def prepare_clone(
    values: Mapping[str, Floats],
    *,
    treatments: Mapping[str, Codes],
    design: Mapping[str, Codes],
    keep: Keep = "none",
    ladder: Ladder = "hierarchy",
    classes: Mapping[str, DesignClass] = {},
    bounds: Mapping[str, Bounds] = {},
    smooth: bool = True,
) -> Cloner:
    return Cloner({name: len(column) for name, column in values.items()})


def clone_features(
    values: Floats,
    features: Codes,
    *,
    treatments: Mapping[str, Codes],
    design: Mapping[str, Codes],
    keep: Keep = "none",
    ladder: Ladder = "hierarchy",
    classes: Mapping[str, DesignClass] = {},
    bounds: Bounds = (None, None),
    smooth: bool = True,
    rng: np.random.Generator,
) -> Floats:
    return rng.standard_normal(len(values))


def clone_labels(
    codes: Codes,
    *,
    treatments: Mapping[str, Codes],
    design: Mapping[str, Codes],
    keep: Keep = "none",
    rng: np.random.Generator,
) -> Codes:
    return rng.choice(np.unique(codes), len(codes))
