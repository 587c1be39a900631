"""What the attached rehearsals claim of a spec, before and after a change. Of several, the least kind is quoted."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from prespec.audit.rehearsed import Rehearsed
from prespec.records.rehearsals import POWER, Rehearsal, Scenario
from prespec.reviewing.findings import Chance, Chances, RehearsalReview

Where = tuple[str, str, float]
"""The analysis, the scale and the effect. Two powers can be compared only where all three agree."""
Tried = list[tuple[Rehearsal, Scenario]]


def compared(before: Collection[Rehearsal], after: Rehearsed) -> RehearsalReview | None:
    now = after.current.values()
    if not (before or now or after.stale):
        return None
    old, new = _powers(before), _powers(now)
    shared = {where: tried for where, tried in old.items() if where in new}
    # The effect that is planned for is always shown, even if that leaves nothing to compare.
    at = _planned(now) or _telling(shared, before) or _telling(new, now)
    was = at if at in old else _telling(old, before)
    return RehearsalReview(
        stale=not now,
        before=_chances(before, old[was] if was else []),
        after=_chances(now, new[at] if at else []),
        comparable=at in shared,
        assumptions_changed=bool(before and now) and _assumed(before) != _assumed(now),
        other_versions=sum(done not in before for done in after.stale.values()),
    )


def _powers(rehearsals: Iterable[Rehearsal]) -> dict[Where, Tried]:
    found: dict[Where, Tried] = defaultdict(list)
    for done in rehearsals:
        null = done.false_pass.effect if done.false_pass else done.no_effect
        for each in done.curve:
            if each.effect != null or (done.power and each.effect == done.power.effect):
                found[done.analysis, done.scale, each.effect].append((done, each))
    return dict(found)


def _planned(rehearsals: Iterable[Rehearsal]) -> Where | None:
    powers = [(done.power.share, (done.analysis, done.scale, done.power.effect)) for done in rehearsals if done.power]
    return min(powers)[1] if powers else None


def _telling(powers: dict[Where, Tried], rehearsals: Iterable[Rehearsal]) -> Where | None:
    """The planned effect, else the one that most rehearsals tried and whose power is nearest to 80%."""
    if (planned := _planned(rehearsals)) in powers:
        return planned
    least = {where: min(each.passed for _, each in tried) for where, tried in powers.items()}
    return min(powers, key=lambda at: (-len(powers[at]), abs(least[at] - POWER), abs(at[2]), at), default=None)


def _assumed(rehearsals: Iterable[Rehearsal]) -> set[str]:
    return {words for done in rehearsals for words in (*done.assumptions, *done.data.values())}


def _chances(rehearsals: Collection[Rehearsal], powers: Tried) -> Chances | None:
    if not rehearsals:
        return None
    nulls = [(done, each) for done in rehearsals if (each := done.scenario_at(done.false_pass))]
    return Chances(rehearsals=len(rehearsals), false_pass=_least_kind(nulls, -1), power=_least_kind(powers, 1))


def _least_kind(tried: Tried, kinder: int) -> Chance | None:
    if not tried:
        return None
    ranked = sorted(tried, key=lambda pair: (kinder * pair[1].passed, -pair[0].replicates))
    done, each = ranked[0]
    low, high = each.intervals["pass"]
    return Chance(
        share=each.passed,
        low=low,
        high=high,
        replicates=done.replicates,
        kindest=ranked[-1][1].passed,
        rehearsals=len(tried),
        analysis=done.analysis,
        scale=done.scale,
        effect=each.effect,
        size=each.size,
    )
