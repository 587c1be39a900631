"""Find where two resolved specs differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prespec.errors import Place, dotted
from prespec.spec.loading import Frozen
from prespec.syntax.direction import Direction
from prespec.syntax.model import Model


@dataclass(frozen=True)
class Found:
    """One change, with what it does to the chance of PASS."""

    place: Place
    direction: Direction
    sentence: str


def differences(old: Any, new: Any, place: Place = ()) -> Iterator[tuple[Place, Any, Any]]:
    """The smallest parts that differ, each with its place. A part that one side lacks is None there."""
    if isinstance(old, Model) and type(old) is type(new):
        for name, field in type(old).model_fields.items():
            yield from differences(getattr(old, name), getattr(new, name), (*place, field.alias or name))
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from differences(old.get(key), new.get(key), (*place, key))
    elif old != new:
        yield place, old, new


def changed_parts(old: Frozen, new: Frozen) -> list[str]:
    """Empty if both mean the same."""
    parts = [dotted(place) for place, _, _ in differences(old.plan.spec, new.plan.spec)]
    shared = sorted(old.inputs.keys() & new.inputs.keys())
    return parts + [f"the contents of {key}" for key in shared if old.inputs[key] != new.inputs[key]]
