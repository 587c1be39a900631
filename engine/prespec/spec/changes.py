"""What changed between two specs, and whether PASS got easier.

`easier` means that any data which passed before still pass, and `harder` the reverse, as far as that one change goes.
`neutral` means both. Whatever is not proved is `unknown`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic.fields import FieldInfo

from prespec.analyses.base import Analysis
from prespec.errors import Diagnostic, Place, dotted, joined
from prespec.gates.base import Gate
from prespec.records.base import Part
from prespec.spec.comparing import Found, differences
from prespec.spec.input_changes import input_changes
from prespec.spec.loading import Draft, Frozen
from prespec.spec.plan import Plan
from prespec.spec.rule_changes import decision_changes, moved, proved
from prespec.spec.step_changes import step_changes
from prespec.syntax.direction import Direction, Easier, Moves, Neutral
from prespec.syntax.model import Model

WORST_FIRST: tuple[Direction, ...] = ("easier", "unknown", "harder", "neutral")
OVERALL: dict[Direction, str] = {
    "easier": "PASS got easier.",
    "unknown": "PASS may have got easier.",
    "harder": "PASS got harder.",
    "neutral": "PASS is as hard as before.",
}


class Change(Part):
    path: str
    direction: Direction
    sentence: str
    """Plain text, which quotes the spec."""
    line: int | None
    """In the new spec's file, where there is one."""


def changes(old: Frozen, new: Frozen) -> list[Change]:
    """Worst first. Empty if the two mean the same."""
    found = [*_spec_changes(old.plan, new.plan), *decision_changes(old.plan, new.plan), *input_changes(old, new)]
    return [
        Change(
            path=dotted(change.place),
            direction=change.direction,
            sentence=change.sentence,
            line=new.source.locate(Diagnostic("", "", change.place)).line if isinstance(new, Draft) else None,
        )
        for change in sorted(found, key=lambda change: WORST_FIRST.index(change.direction))
    ]


def overall(found: Iterable[Change]) -> Direction:
    """What the changes do to PASS together. A secondary claim has no part in that."""
    return _together(change.direction for change in found if not change.path.startswith("decision.secondary"))


def _together(each: Iterable[Direction]) -> Direction:
    """Changes that pull both ways prove nothing."""
    directions = set(each) - {"neutral"}
    return directions.pop() if len(directions) == 1 else "unknown" if directions else "neutral"


def _spec_changes(old: Plan, new: Plan) -> Iterator[Found]:
    renamed = _renamed_gates(old, new)
    for was, now in renamed.items():
        yield Found(("gates", now), "neutral", f"Gate {was} renamed to {now}")
    kept = sorted(old.spec.gates.keys() & new.spec.gates.keys())
    yield from (_gate_change(old, new, name) for name in kept if old.spec.gates[name] != new.spec.gates[name])
    restated = dict(_restated_changes(old, new))
    yield from filter(None, restated.values())
    if old.spec.priors != new.spec.priors and not any(restated.values()):
        yield Found(("priors",), "neutral", "The priors are written differently, and no analysis's prior changed by it")
    steps = list(step_changes(old.spec, new.spec))
    yield from steps
    handled: set[Place] = {
        *(step.place for step in steps),
        ("decision",),
        ("priors",),
        *restated,
        *(("gates", name) for name in (*kept, *renamed, *renamed.values())),
    }
    for place, before, after in differences(old.spec, new.spec):
        if any(place[:length] in handled for length in (1, 2, 3, 5)):
            continue
        whole = isinstance(before, Model) or isinstance(after, Model)
        found = _part_change(place, before, after) if whole else _option_change(old, new, place, before, after)
        if any(isinstance(mark, Neutral) for _, field in _declarations(new.spec, place) for mark in field.metadata):
            found = replace(found, direction="neutral")
        yield _in_context(found, old, new, before, after)


def _restated_changes(old: Plan, new: Plan) -> Iterator[tuple[Place, Found | None]]:
    """Each option that is compared in canonical form, with its change if it has one."""
    for name in sorted(old.spec.analyses.keys() & new.spec.analyses.keys()):
        was, now = old.spec.analyses[name].restated(), new.spec.analyses[name].restated()
        for option in sorted(was.keys() & now.keys()):
            place, pair = ("analyses", name, option), (was[option], now[option])
            gone, come = ("; ".join(line for line in one if line not in other) for one, other in (pair, pair[::-1]))
            sentence = f"The {option} of analysis {name} changed from {gone or 'nothing'} to {come or 'nothing'}"
            yield place, Found(place, "unknown", sentence) if gone or come else None


def _gate_change(old: Plan, new: Plan, name: str) -> Found:
    """A gate is one demand, so it is one change, however many of its options moved."""
    was, now, place = old.spec.gates[name], new.spec.gates[name], ("gates", name)
    differing = list(differences(was, now, place)) if type(was) is type(now) else []
    options = [_option_change(old, new, *difference) for difference in differing]
    direction = _together(option.direction for option in options) if options else "unknown"
    if was.implies(now) or now.implies(was):
        direction = proved(was.implies(now), now.implies(was))
    if len(options) == 1 and all(isinstance(value, int | float) for value in differing[0][1:]):
        return replace(options[0], direction=direction)
    return Found(place, direction, f'Gate {name} changed from "{was.describe()}" to "{now.describe()}"')


def _renamed_gates(old: Plan, new: Plan) -> dict[str, str]:
    added = {name: gate for name, gate in sorted(new.spec.gates.items()) if name not in old.spec.gates}
    renamed = {}
    for name, gate in sorted(old.spec.gates.items()):
        if name not in new.spec.gates and (twin := next((n for n, other in added.items() if other == gate), None)):
            renamed[name] = twin
            del added[twin]
    return renamed


def _part_change(place: Place, before: Model | None, after: Model | None) -> Found:
    """A gate, an analysis, a column or the like that is new, is gone, or is of another kind."""
    part, verb = (after, "replaced" if before else "added") if after else (before, "removed")
    name = _owner(place)
    demand: Direction = {"added": "harder", "removed": "easier", "replaced": "unknown"}[verb]  # type: ignore[assignment]
    if isinstance(part, Gate):
        return Found(place, demand, f"Gate {place[-1]} {verb}: {part.describe()}")
    if isinstance(part, Analysis):
        # The rules that read it are judged apart, so by itself it brings only its gates.
        gated = verb == "replaced" or part.gates() or part.integrity() or part.ceilings()
        return Found(
            place,
            demand if gated else "neutral",
            f"Analysis {place[-1]} {verb}: {next(iter(part.describe())).rstrip('.')}",
        )
    if place == ("amends",):
        return Found(place, "neutral", f"Amendment {verb}: {_shown(part)}")
    return Found(
        place,
        "neutral" if place[0] == "documents" else "unknown",
        f"{name[0].upper()}{name[1:]} {verb}: {_shown(part)}",
    )


def _option_change(old: Plan, new: Plan, place: Place, before: Any, after: Any) -> Found:
    *_, (owner, field) = _declarations(new.spec, place)
    numbers = all(isinstance(value, int | float) and not isinstance(value, bool) for value in (before, after))
    option = " for ".join(map(str, place[len(owner) :]))
    subject = f"{option} of {_owner(owner)}" if owner else option.capitalize() if option != "post_hoc" else option
    if before in (None, ()) or after in (None, ()):
        sentence = (
            f"{subject} set to {_shown(after)}"
            if before in (None, ())
            else f"{subject} removed; it was {_shown(before)}"
        )
    else:
        verb = "changed" if not numbers or place == ("seed",) else "raised" if after > before else "lowered"
        sentence = f"{subject} {verb} from {_shown(before)} to {_shown(after)}"

    direction: Direction = "unknown"
    for declared in field.metadata:
        if isinstance(declared, Neutral):
            direction = "neutral"
        elif isinstance(declared, Easier) and None in (before, after):
            direction = "easier" if after is None else "harder"
        elif isinstance(declared, Easier) and numbers and declared.when != "absent":
            direction = "easier" if (after < before) == (declared.when == "lower") else "harder"
        elif isinstance(declared, Moves) and numbers:
            rise = 1 if after > before else -1
            direction = moved(
                old, new, {f"{place[1]}.{name}": sign * rise for name, sign in declared.statistics.items()}
            )
    return Found(place, direction, sentence)


def _in_context(found: Found, old: Plan, new: Plan, before: Any, after: Any) -> Found:
    """What an option cannot declare by itself."""
    match found.place:
        case ("datasets", str(name), "path"):
            pair = old.spec.datasets[name], new.spec.datasets[name]
            same_pin = pair[0].sha256 is not None and pair[0].sha256 == pair[1].sha256
            if same_pin or not (pair[0].sealed or pair[1].sealed):  # the contents are held, or compared
                return replace(found, direction="neutral")
        case ("datasets", _, "access"):
            return replace(found, sentence=found.sentence + ", so its outcomes may have been seen" * (after == "open"))
    return found


def _declarations(spec: Model, place: Place) -> Iterator[tuple[Place, FieldInfo]]:
    """The place of each model on the way to `place`, and its field that leads there."""
    part: Any = spec
    for length, step in enumerate(place):
        if isinstance(part, Model):
            name, field = next((n, f) for n, f in type(part).model_fields.items() if (f.alias or n) == step)
            part = getattr(part, name)
            yield place[:length], field
        else:
            part = part.get(step)


def _owner(place: Place) -> str:
    nouns = {"analyses": "analysis", "amends": "the amendment"}
    words = [str(part) for part in place]
    pairs = [
        " ".join([nouns.get(words[at], words[at].removesuffix("s").replace("_", " ")), *words[at + 1 : at + 2]])
        for at in range(0, len(place), 2)
    ]
    return " in ".join(reversed(pairs))


def _shown(value: Any) -> str:
    if isinstance(value, Model):
        given = {name: part for name, part in value.model_dump(mode="json", exclude_defaults=True).items() if part}
        for name in given.keys() & {"centre", "pool", "wide", "join"}:
            given[name] = getattr(value, name) if name == "join" else [getattr(value, name)]
        return ", ".join(f"{name} {_shown(part)}" for name, part in given.items())
    if isinstance(value, dict | Sequence) and not isinstance(value, str):
        return f"[{joined(map(_shown, value), 20, last='')}]"
    return "open" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
