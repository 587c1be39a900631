"""How the populations, and the steps of preparation that have options of their own, changed. Each is one change."""

from collections.abc import Iterator, Sequence

from prespec.errors import Place
from prespec.spec import step_wording as words
from prespec.spec.comparing import Found
from prespec.spec.document import Spec
from prespec.spec.rule_changes import proved
from prespec.syntax.direction import Direction
from prespec.tables.declarations import Dataset
from prespec.tables.steps import Join


def step_changes(old: Spec, new: Spec) -> Iterator[Found]:
    for name in sorted(old.populations.keys() | new.populations.keys()):
        was, now = (
            f"{one.dataset} where {one.where}" if one else None
            for one in (old.populations.get(name), new.populations.get(name))
        )
        if was != now:  # by itself, a population brings only its `integrity` gate
            direction: Direction = "unknown" if was and now else "harder" if now else "easier"
            yield _found(("populations", name), direction, f"Population {name}", was, now)
    for name in sorted(old.datasets.keys() & new.datasets.keys()):
        before, after = old.datasets[name], new.datasets[name]
        steps = _steps(before), _steps(after)
        for place in sorted(steps[0].keys() & steps[1].keys()):
            if (was := steps[0][place]) != (now := steps[1][place]):
                within = (_within(before.join, after.join), _within(after.join, before.join))
                direction = proved(*within) if place == ("join",) else "unknown"
                yield _found(("datasets", name, *place), direction, f"In dataset {name}, `{place[-1]}`", was, now)


def _steps(dataset: Dataset) -> dict[tuple[str, ...], str | None]:
    steps: dict[tuple[str, ...], str | None] = {
        ("wide",): words.wide_in_words(dataset.wide) if dataset.wide else None,
        ("join",): " ".join(map(words.join_in_words, dataset.join)),
    }
    for section in ("columns", "column_sets"):
        for name, column in getattr(dataset, section).items():
            steps[section, name, "pool"] = column.pool and words.pool_in_words(name, column.pool)
            steps[section, name, "centre"] = column.centre and words.centre_in_words(name, column.centre)
    return steps


def _within(strict: Sequence[Join], lax: Sequence[Join]) -> bool:
    """Whether all data that pass the first joins pass the second, and give the same rows."""
    return len(strict) == len(lax) and all(
        (one.dataset, one.on) == (other.dataset, other.on)
        and one.if_unmatched in ("fail", other.if_unmatched)
        and one.if_unused in ("fail", other.if_unused)
        for one, other in zip(strict, lax, strict=True)
    )


def _found(place: Place, direction: Direction, subject: str, was: str | None, now: str | None) -> Found:
    was, now = ((text or "").removesuffix(".") for text in (was, now))
    how = f'changed from "{was}" to "{now}"' if was and now else f"added: {now}" if now else f"removed: {was}"
    return Found(place, direction, f"{subject} {how}")
