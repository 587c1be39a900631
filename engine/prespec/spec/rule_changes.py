"""How a decision changed. It reasons on what the rules mean, so another order or spelling is no change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from prespec.analyses.derived import Derived
from prespec.errors import Place
from prespec.spec.comparing import Found
from prespec.spec.plan import Plan
from prespec.spec.resolving import rule_lists
from prespec.spec.wording import constant, reference_in_words, rule_in_words, rules_in_words, threshold_last
from prespec.syntax.direction import Direction
from prespec.syntax.nodes import And, Comparison, Reference, Rule, Truth, written
from prespec.syntax.proving import Range, implies
from prespec.syntax.rules import parse_rule

MOST_COMPARED = 200
"""With more changed rules than this, each is not proved apart, and all are `unknown`."""

Ranges = Mapping[Reference, Range]


def decision_changes(old: Plan, new: Plan) -> Iterator[Found]:
    before, after = old.spec.decision, new.spec.decision
    if before is None or after is None:
        if before is not after:
            yield Found(("decision",), "unknown", f"Decision {'removed' if after is None else 'added'}")
        return
    was, now = rule_lists(before), rule_lists(after)
    for place in {**was, **now}:
        if place not in was or place not in now:
            plan, rules, verb = (new, now[place], "added") if place in now else (old, was[place], "removed")
            yield _for_list(Found(place, "unknown", f"Rules {verb}: {rules_in_words(plan, rules)}"))
        else:
            yield from map(_for_list, _list_changes(old, new, place, was[place], now[place]))


def _for_list(found: Found) -> Found:
    if found.place[1] == "fail_if":
        reach = {"easier": "; FAIL is easier to reach", "harder": "; FAIL is harder to reach"}.get(found.direction, "")
        return Found(found.place, "neutral", f"{found.sentence} (in fail_if, which has no part in PASS{reach})")
    if found.place[1] == "secondary":
        return replace(found, sentence=f"{found.sentence} (in the secondary claim {found.place[2]})")
    return found


def proved(still_passes: bool, passed_before: bool) -> Direction:
    """From what is proved: that all which passed still passes, and that all which passes now did before."""
    return ("neutral" if passed_before else "easier") if still_passes else "harder" if passed_before else "unknown"


def _ranges(old: Plan, new: Plan, rules: Sequence[Rule]) -> Ranges:
    """What holds of each reference under both specs."""
    ranges = {}
    for reference in {reference for rule in rules for reference in rule.references}:
        offers = (plan.offers.get(reference.analysis, {}).get(reference.statistic) for plan in (old, new))
        known = [offer.fields[reference.field] for offer in offers if offer and reference.field in offer.fields]
        if known:
            ranges[reference] = Range(
                min(r.low for r in known), max(r.high for r in known), all(r.whole for r in known)
            )
    return ranges


def _list_changes(old: Plan, new: Plan, place: Place, was: Sequence[Rule], now: Sequence[Rule]) -> Iterator[Found]:
    ranges = _ranges(old, new, [*was, *now])
    if implies(was, now, ranges) and implies(now, was, ranges):
        return
    before, after = _demands(was), _demands(now)
    gone, come = [rule for rule in before if rule not in after], [rule for rule in after if rule not in before]
    if len(gone) + len(come) > MOST_COMPARED:
        yield Found(place, "unknown", f"{len(gone):,} rules removed and {len(come):,} added")
        return
    for first, second in _paired(gone, come):
        if first and second and implies([first], [second], ranges) and implies([second], [first], ranges):
            continue
        direction = proved(not second or implies(was, [second], ranges), not first or implies(now, [first], ranges))
        yield Found((*place, after[second]) if second else place, direction, _sentence(old, new, first, second))


def _demands(rules: Sequence[Rule]) -> dict[Rule, int]:
    """Each thing that must hold, with the position of its rule. `a and b`, and `a < x < b`, are two."""

    def split(node: Truth) -> Iterator[Truth]:
        if isinstance(node, And):
            for operand in node.operands:
                yield from split(operand)
        elif isinstance(node, Comparison):
            for left, sign, right in (threshold_last(*link) for link in node.links()):
                yield Comparison((left, right), (sign,))
        else:
            yield node

    return {Rule(demand): position for position, rule in enumerate(rules) for demand in split(rule.root)}


def _paired(gone: list[Rule], come: list[Rule]) -> Iterator[tuple[Rule | None, Rule | None]]:
    """Match each old rule with the new one that is most like it."""

    def likeness(pair: tuple[Rule, Rule]) -> tuple[bool, bool, bool]:
        first, second = (set(rule.references) for rule in pair)
        signs = [rule.root.operators[0][0] if isinstance(rule.root, Comparison) else None for rule in pair]
        return first == second, bool(first & second), signs[0] == signs[1]

    for first, second in sorted(((first, second) for first in gone for second in come), key=likeness, reverse=True):
        if first in gone and second in come:
            gone.remove(first)
            come.remove(second)
            yield first, second
    yield from ((rule, None) for rule in gone)
    yield from ((None, rule) for rule in come)


def _sentence(old: Plan, new: Plan, first: Rule | None, second: Rule | None) -> str:
    if first is None or second is None:
        return f"Rule added: {rule_in_words(new, second)}" if second else f"Rule dropped: {rule_in_words(old, first)}"  # type: ignore[arg-type]
    match first.root, second.root:
        case Comparison((Reference() as read, was), signs), Comparison((same, now), others) if (read, signs) == (
            same,
            others,
        ):
            if (start := constant(was)) is not None and (end := constant(now)) is not None:
                name = reference_in_words(new, read)
                what = f"{name} threshold" if " " not in name else f"Threshold for the {name}"
                return f"{what} {'raised' if end > start else 'lowered'} from {written(was)} to {written(now)}"
    return f'Rule changed from "{first}" to "{second}"'


def moved(old: Plan, new: Plan, signs: Mapping[str, int]) -> Direction:
    """What it does to PASS when each named statistic moves up (1), down (-1) or either way (0). Its readers follow."""
    if new.spec.decision is None:
        return "unknown"
    moves = _carried(new, {reference: sign for name, sign in signs.items() for reference in _named(new, name)})
    found = set[Direction]()
    for place, rules in rule_lists(new.spec.decision).items():
        if not (read := [ref for ref in moves if any(ref in rule.references for rule in rules)]):
            continue
        if place[1] != "pass_if" or not all(moves[reference] for reference in read):
            found.add("unknown")
            continue
        twins = {reference: replace(reference, analysis=f"{reference.analysis}'") for reference in read}
        shifts = [Rule(Comparison((twins[ref], ref), (">=" if moves[ref] > 0 else "<=",))) for ref in read]
        later, ranges = [Rule(_renamed(rule.root, twins)) for rule in rules], _ranges(old, new, rules)
        ranges = {**ranges, **{twins[ref]: ranges[ref] for ref in read if ref in ranges}}
        found.add(proved(implies([*rules, *shifts], later, ranges), implies([*later, *shifts], rules, ranges)))
    return found.pop() if len(found) == 1 else "unknown" if found else "neutral"


def _carried(plan: Plan, direct: Mapping[Reference, int]) -> dict[Reference, int]:
    """These moves, and those that they cause in the analyses that read them."""
    moves = dict(direct)
    for name in plan.spec.run_order:
        analysis = plan.spec.analyses[name]
        if isinstance(analysis, Derived):
            for statistic, sources in analysis.sources().items():
                if signs := {moves[source] for source in sources if source in moves}:
                    moves[Reference(name, statistic)] = signs.pop() if len(signs) == 1 else 0
        elif not analysis.reads().isdisjoint(reference.analysis for reference in moves):
            offers = plan.offers[name].items()
            moves |= {Reference(name, key, field): 0 for key, offer in offers for field in offer.fields}
    return moves


def _named(plan: Plan, name: str) -> list[Reference]:
    """`fit.auc.low` is one field of one statistic, and `fit.*.low` that field of each that has it."""
    analysis, every, field = name.partition(".*.")
    if not every:
        return [parse_rule(f"{name} > 0").references[0]]
    return [Reference(analysis, key, field) for key, offer in plan.offers[analysis].items() if field in offer.fields]


def _renamed(node: Any, names: Mapping[Reference, Reference]) -> Any:
    if isinstance(node, Reference):
        return names.get(node, node)
    if isinstance(node, tuple):
        return tuple(_renamed(part, names) for part in node)
    if is_dataclass(node) and not isinstance(node, type):
        return replace(node, **{field.name: _renamed(getattr(node, field.name), names) for field in fields(node)})
    return node
