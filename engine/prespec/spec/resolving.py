"""Check the parts of a spec against each other, and write out what was left implied."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import islice

from prespec.analyses.base import Analysis
from prespec.errors import Diagnostic, Place, listed, suggestion
from prespec.gates.group_counts import GroupCounts
from prespec.spec.document import Decision, Spec
from prespec.spec.limits import MOST_MISTAKES
from prespec.spec.plan import Plan
from prespec.spec.repeats import ignored_repeats
from prespec.syntax.nodes import Reference, Rule
from prespec.syntax.proving import can_fail, can_hold
from prespec.tables.catalogue import Catalogue
from prespec.tables.panels import FrozenPanel
from prespec.tables.scope import Scope, UnresolvedError


def resolve(spec: Spec, panels: Mapping[str, FrozenPanel]) -> tuple[Plan, list[Diagnostic]]:
    """The plan is usable only if no diagnostic is an error. Resolving a resolved spec changes nothing.

    The spec must have passed `resolve_preparation`.
    """
    catalogue = Catalogue(spec.datasets, spec.populations)
    gates, analyses = {}, dict[str, Analysis]()
    whole, found = Scope(catalogue.prepared, panels, spec.priors, analyses, main=catalogue.main), list[Diagnostic]()
    for name, gate in spec.gates.items():
        if _enough(found):
            break
        scope = whole.at("gates", name)
        with suppress(UnresolvedError):
            resolved = gate.resolve(scope)
            scope.settle()  # an analysis that relied on a mistaken gate would only repeat its mistake
            gates[name] = resolved
        found += scope.mistakes
    for name in spec.run_order:
        if _enough(found):
            break
        scope = whole.at("analyses", name)
        with suppress(UnresolvedError):
            analyses[name] = spec.analyses[name].resolve(scope, gates)
        found += scope.mistakes
    datasets = dict(spec.datasets)
    for analysis in analyses.values():
        for (dataset, column), bounds in analysis.ranges().items():
            if catalogue.is_as_read(dataset, column):
                datasets[dataset] = datasets[dataset].with_range(column, bounds)
    plan = Plan(spec.model_copy(update={"datasets": datasets, "gates": gates, "analyses": analyses}), panels)
    found += _rival_counts(plan.spec)
    found += _same_but_for_case(spec)
    found += ignored_repeats({} if any(each.severity == "error" for each in found) else analyses, catalogue)
    if spec.rehearsal is not None:
        spec.rehearsal.check(scope := whole.at("rehearsal"), list(spec.analyses))
        found += scope.mistakes
    if spec.decision is not None:
        unresolved = spec.analyses.keys() - analyses.keys()
        for place, rules in rule_lists(spec.decision).items():
            if _enough(found):
                break
            misnamed = list(islice(_misnamed(plan, place, rules, unresolved), MOST_MISTAKES))
            judged = not any(reference.analysis in unresolved for rule in rules for reference in rule.references)
            found += misnamed or (_foregone(plan, place, rules) if judged else ())
    return plan, found


def _enough(found: Sequence[Diagnostic]) -> bool:
    return len(found) >= MOST_MISTAKES and sum(each.severity == "error" for each in found) >= MOST_MISTAKES


def _same_but_for_case(spec: Spec) -> Iterator[Diagnostic]:
    """Row-level tables are saved under their analysis's name, and Windows and macOS would take two for one file."""
    first: dict[str, str] = {}
    for name in spec.analyses:
        if (other := first.setdefault(name.casefold(), name)) != name:
            message = f"`{name}` and `{other}` differ only in letter case, so their tables could overwrite each other"
            yield Diagnostic("S015", message, ("analyses", name), "rename one", at_key=True)


def rule_lists(decision: Decision) -> dict[Place, Sequence[Rule]]:
    lists: dict[Place, Sequence[Rule]] = {("decision", "pass_if"): decision.pass_if}
    if decision.fail_if:
        lists["decision", "fail_if"] = decision.fail_if
    return lists | {("decision", "secondary", name): rules for name, rules in sorted(decision.secondary.items())}


def _rival_counts(spec: Spec) -> Iterator[Diagnostic]:
    counting = [(name, gate) for name, gate in sorted(spec.gates.items()) if isinstance(gate, GroupCounts)]
    for position, (second, other) in enumerate(counting):
        rivals = (name for name, one in counting[:position] if one.contradicts(other) or other.contradicts(one))
        if first := next(rivals, None):
            message = f"no data can pass both this gate and `{first}`"
            yield Diagnostic("S301", message, ("gates", second), "make their counts agree")


def _misnamed(plan: Plan, place: Place, rules: Sequence[Rule], unresolved: Set[str]) -> Iterator[Diagnostic]:
    for position, rule in enumerate(rules):
        for reference in rule.references:
            if reference.analysis not in unresolved and (fault := _fault(plan, rule, reference, unresolved)):
                yield Diagnostic("S110", fault[0], (*place, position), fault[1], offset=reference.offset)


def _fault(plan: Plan, rule: Rule, reference: Reference, unresolved: Set[str]) -> tuple[str, str] | None:
    names = {*plan.offers, *unresolved}
    if not reference.analysis:
        return f"`{reference}` does not name its analysis", f"write `{min(names)}.{reference}`"
    if (offers := plan.offers.get(reference.analysis)) is None:
        return f"there is no analysis `{reference.analysis}`", suggestion(reference.analysis, names)
    if (offer := offers.get(reference.statistic)) is None:
        return f"`{reference.analysis}` has no statistic `{reference.statistic}`", suggestion(
            reference.statistic, offers
        )
    if reference.field not in offer.fields:
        return (
            f"`{reference.analysis}.{reference.statistic}` has no `{reference.field}`",
            f"it has {listed(offer.fields)}",
        )
    if offer.boolean and reference in rule.quantities:
        return f"`{reference}` is true or false, not a number", f"write `{reference}` or `not {reference}` alone"
    if not offer.boolean and reference in rule.flags:
        return f"`{reference}` is a number, not true or false", "compare it with a threshold"
    return None


def _foregone(plan: Plan, place: Place, rules: Sequence[Rule]) -> list[Diagnostic]:
    """Rules whose answer is known before any data."""
    ranges = {reference: plan.range(reference) for rule in rules for reference in rule.references}
    found = []
    for position, rule in enumerate(rules):
        why = "; ".join(_bounds(plan, reference) for reference in rule.references) or None
        if not can_hold([rule], ranges):
            found.append(Diagnostic("S302", "this rule can never hold", (*place, position), why))
        elif not can_fail([rule], ranges):
            found.append(
                Diagnostic("S303", "this rule holds whatever the data show", (*place, position), why, "warning")
            )
    if not any(diagnostic.severity == "error" for diagnostic in found) and not can_hold(rules, ranges):
        found.append(
            Diagnostic(
                "S302", "these rules can never all hold", place, "correct the thresholds that conflict", at_key=True
            )
        )
    return found


def _bounds(plan: Plan, reference: Reference) -> str:
    known = plan.range(reference)
    return (
        plan.offer(reference).why.get(reference.field) or f"`{reference}` lies between {known.low:g} and {known.high:g}"
    )
