"""From statistics to a verdict. Pure, and free of anything numerical, so that `verify` can redo it.

PASS if `pass_if` holds. Else FAIL if all of `fail_if` holds (by default, if `pass_if` is false). Else INCONCLUSIVE:
`not_estimable` if either list is unknown, and `undecided` otherwise.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from prespec.records.results import AnalysisResult, Criterion, GateResult, Reason, Result, SecondaryClaim, Verdict
from prespec.spec.document import Spec
from prespec.syntax.logic import all_of, could_flip, judge
from prespec.syntax.nodes import Reference, Rule

NEAR = 2
"""A criterion is flagged if this many Monte Carlo standard errors could change it."""


def decide(
    spec: Spec,
    gates: Mapping[str, GateResult],
    analyses: Mapping[str, AnalysisResult],
    mc_errors: Mapping[Reference, float] | None = None,
) -> Result:
    margins = {reference: NEAR * error for reference, error in (mc_errors or {}).items() if error > 0}

    def criteria(rules: Sequence[Rule] | None) -> tuple[Criterion, ...]:
        return tuple(_criterion(rule, analyses, margins) for rule in rules or ())

    decision = spec.decision
    passing, failing = (criteria(decision.pass_if), criteria(decision.fail_if)) if decision else ((), ())
    verdict: Verdict | None = None
    reason: Reason | None = None
    if not all(gate.passed for gate in gates.values()):
        verdict, reason = "INCONCLUSIVE", "gate"
    elif decision is not None:
        verdict, reason = _verdict(passing, failing)
    claims = (
        {name: criteria(rules) for name, rules in sorted(decision.secondary.items())}
        if decision and verdict == "PASS"
        else {}
    )
    return Result(
        name=spec.name,
        question=spec.question,
        verdict=verdict,
        reason=reason,
        gates=dict(gates),
        analyses=dict(analyses),
        criteria=passing,
        fail_criteria=failing,
        secondary={name: SecondaryClaim(holds=_all(judged), criteria=judged) for name, judged in claims.items()},
    )


def _all(criteria: Sequence[Criterion]) -> bool | None:
    return all_of(criterion.holds for criterion in criteria)


def _verdict(passing: Sequence[Criterion], failing: Sequence[Criterion]) -> tuple[Verdict, Reason | None]:
    passes = _all(passing)
    fails = _all(failing) if failing else None if passes is None else not passes
    if passes:
        return "PASS", None
    if fails:
        return "FAIL", None
    return "INCONCLUSIVE", "not_estimable" if None in (passes, fails) else "undecided"


def _criterion(rule: Rule, analyses: Mapping[str, AnalysisResult], margins: Mapping[Reference, float]) -> Criterion:
    def value(reference: Reference) -> Any:
        statistics = analyses[reference.analysis].statistics if reference.analysis in analyses else {}
        return getattr(statistics.get(reference.statistic), reference.field, None)

    values = {reference: value(reference) for reference in rule.references}
    return Criterion(
        rule=str(rule),
        holds=judge(rule, values) if analyses else None,
        values={str(reference): number for reference, number in values.items()},
        near_threshold=not margins.keys().isdisjoint(values) and could_flip(rule, values, margins),
    )
