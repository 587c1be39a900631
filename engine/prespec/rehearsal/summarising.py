"""From counts to shares, and from scenarios to the few numbers that a planner wants."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from statistics import NormalDist

from prespec.records.rehearsals import POWER, Binding, Point, Scenario
from prespec.rehearsal.replicates import Tally
from prespec.rehearsal.simulating import Case
from prespec.stats.endpoints.risks import proportion

VERDICTS = ("PASS", "FAIL", "INCONCLUSIVE")


def scenario(case: Case, size: int, tally: Tally, replicates: int, claims: Iterable[str]) -> Scenario:
    def share(*key: str) -> float:
        return tally[key[0], key[1]] / replicates

    intervals = {verdict.lower(): proportion(tally["verdict", verdict], replicates) for verdict in VERDICTS}
    obstacles = sorted((key for key in tally if key[0] in ("gate", "criterion")), key=lambda key: (-tally[key], key))
    return Scenario.model_validate(
        {
            "effect": case.effect,
            "size": case.size or size,
            "mishap": case.mishap,
            "severity": case.severity or None,
            **{verdict.lower(): share("verdict", verdict) for verdict in VERDICTS},
            "intervals": {name: (round(each.low, 6), round(each.high, 6)) for name, each in intervals.items()},
            "reasons": {which: share(what, which) for what, which in sorted(tally) if what == "reason"},
            "binding": [
                Binding(kind=kind, name=name, share=share(kind, name), alone=share(f"only {kind}", name))
                for kind, name in obstacles
            ],
            "secondary": {name: share("secondary", name) for name in sorted(claims)},
        }
    )


def point(scenarios: Iterable[Scenario], effects: Sequence[float]) -> Point | None:
    """The highest share of PASS at any of these effects."""
    best = max((each for each in scenarios if each.effect in effects), key=lambda each: each.passed, default=None)
    return Point(effect=best.effect, size=best.size, share=best.passed) if best else None


def smallest_effect(planned: Sequence[Scenario], nulls: Sequence[float], replicates: int) -> Point | None:
    """The crossing of 80% that is nearest to the null."""
    found = _crossings(planned, lambda each: each.effect, replicates)
    if not found:
        return None
    effect = min(found, key=lambda effect: (min(abs(effect - null) for null in nulls), -effect))
    return Point(effect=float(f"{effect:.3g}"), size=planned[0].size, share=POWER)


def smallest_size(sound: Sequence[Scenario], effect: float, replicates: int) -> Point | None:
    """Power is close to linear in the root of the size, on the probit scale."""
    found = _crossings([each for each in sound if each.effect == effect], lambda each: each.size**0.5, replicates)
    return Point(effect=effect, size=math.ceil(min(found) ** 2 - 1e-9), share=POWER) if found else None


def _crossings(scenarios: Sequence[Scenario], along: Callable[[Scenario], float], replicates: int) -> list[float]:
    def probit(share: float) -> float:
        return NormalDist().inv_cdf(min(max(share, 0.1 / replicates), 1 - 0.1 / replicates))

    points = sorted((along(each), probit(each.passed) - probit(POWER)) for each in scenarios)
    return [x + (to - x) * y / (y - up) for (x, y), (to, up) in pairwise(points) if (y < 0) != (up < 0)]
