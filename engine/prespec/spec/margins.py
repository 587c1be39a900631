"""The margins of a decision: the numbers that its rules hold the ends of an interval to, whatever the kind."""

from collections.abc import Iterator, Sequence

from prespec.spec.plan import Plan
from prespec.spec.resolving import rule_lists
from prespec.spec.wording import constant, threshold_last
from prespec.syntax.nodes import And, Comparison, Node, Not, Or, Reference, Rule


def margins(plan: Plan, analysis: str, only: Sequence[Rule] = ()) -> dict[str, tuple[float, ...]]:
    """By statistic, in these rules or in all."""
    found: dict[str, set[float]] = {}
    lists = [only] if only or not plan.spec.decision else list(rule_lists(plan.spec.decision).values())
    for comparison in (each for rules in lists for rule in rules for each in _comparisons(rule.root)):
        for end, _, other in (threshold_last(*link) for link in comparison.links()):
            limit = isinstance(end, Reference) and end.analysis == analysis and end.field in ("low", "high")
            if limit and (margin := constant(other)) is not None:
                found.setdefault(end.statistic, set()).add(margin)  # type: ignore[union-attr]
    return {statistic: tuple(sorted(each)) for statistic, each in found.items()}


def _comparisons(node: Node) -> Iterator[Comparison]:
    if isinstance(node, Comparison):
        yield node
    elif isinstance(node, And | Or | Not):
        for operand in (node.operand,) if isinstance(node, Not) else node.operands:
            yield from _comparisons(operand)
