"""The names, weights and choices of a ranking, and the checks on them. Imports nothing numerical."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from types import MappingProxyType
from typing import Literal

from prespec.errors import UsageError, listed, suggestion

Weights = Mapping[str, float]
Relation = Literal["concordant", "inverse", "agnostic", "exclude"]
MissingRule = Literal["zero", "skip"]

DEFAULT_WEIGHTS: Weights = MappingProxyType(
    {
        "target": 0.55,
        "anchor": 0.10,
        "evidence": 0.05,
        "replication": 0.08,
        "concordance": 0.07,
        "observability": 0.05,
        "coverage": 0.05,
        "source": 0.05,
    }
)
COMPONENTS = tuple(DEFAULT_WEIGHTS)
FRONT_COMPONENTS = tuple(name for name in COMPONENTS if name != "source")
"""What the Pareto fronts compare unless told otherwise: seven components, without the source score."""

METHODS = (
    "mean_abs_z",
    "vote_count",
    "signed_stouffer",
    "intersection",
    "rank_product",
    "svd_loading",
    "observed_rank_product",
    "StageBridge",
)

_BLOOD = re.compile("plasma|serum|blood", re.IGNORECASE)


def _with_target_share(share: float) -> Weights:
    factor = (1 - share) / (1 - DEFAULT_WEIGHTS["target"])
    return MappingProxyType({name: weight * factor for name, weight in DEFAULT_WEIGHTS.items()} | {"target": share})


WEIGHT_PROFILES: Mapping[str, Weights] = MappingProxyType(
    {
        "balanced": MappingProxyType(dict.fromkeys(COMPONENTS, 1 / len(COMPONENTS))),
        "target_0.20": _with_target_share(0.20),
        "target_0.35": _with_target_share(0.35),
        "default": DEFAULT_WEIGHTS,
        "target_0.70": _with_target_share(0.70),
        "target_0.85": _with_target_share(0.85),
    }
)


def complete_weights(weights: Weights | None) -> dict[str, float]:
    """All eight weights: those given, and the defaults for the rest. They need not add up to 1."""
    if weights is not None and not isinstance(weights, Mapping):
        raise UsageError("`weights` must map component names to numbers")
    complete = dict(DEFAULT_WEIGHTS)
    for name, weight in (weights or {}).items():
        check_choice("component", name, COMPONENTS)
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise UsageError(f"the weight of `{name}` must be a finite number of at least 0, not {weight!r}")
        complete[name] = float(weight)
    if not any(complete.values()):
        raise UsageError("every weight is 0", "give at least one component a positive weight")
    return complete


def without_component(weights: Weights, name: str) -> dict[str, float]:
    """All eight weights, with that of `name` set to 0."""
    check_choice("component", name, COMPONENTS)
    return complete_weights(weights) | {name: 0.0}


def front_components_of(names: Sequence[str] | None) -> tuple[str, ...]:
    if names is None:
        return FRONT_COMPONENTS
    if isinstance(names, str) or not len(names):
        raise UsageError("`front_components` must be a list of at least one component")
    for name in names:
        check_choice("component", name, COMPONENTS)
    return tuple(name for name in COMPONENTS if name in names)


def target_modality_of(modalities: Iterable[str], declared: str | None) -> str | None:
    """The declared modality, else the one with plasma, serum or blood in its name (in any case), else None."""
    names = sorted(set(modalities))
    if declared is not None:
        if declared not in names:
            raise UsageError(f"no effect has the target modality `{declared}`", suggestion(str(declared), names))
        return declared
    found = [name for name in names if _BLOOD.search(name)]
    if len(found) > 1:
        raise UsageError(
            f"more than one modality could be the target: {listed(found)}", "name one in `target_modality`"
        )
    return found[0] if found else None


def check_choice(what: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise UsageError(f"there is no {what} `{given}`", suggestion(str(given), choices))
