"""Which analysis a rehearsal plants its effect in, and what the decision reads of it."""

from collections.abc import Iterable, Iterator

from prespec.analyses.derived import Derived
from prespec.errors import UsageError, listed
from prespec.spec.plan import Plan
from prespec.spec.resolving import rule_lists
from prespec.syntax.nodes import Reference


def plantable(plan: Plan) -> dict[str, str]:
    """The analyses that can plant an effect, each with its dataset."""
    analyses = sorted(plan.spec.analyses.items())
    return {name: each.dataset for name, each in analyses if each.has_module("planting") and hasattr(each, "dataset")}


def read_of(plan: Plan, analysis: str) -> tuple[Reference, ...]:
    return tuple(reference for reference in _read(plan) if reference.analysis == analysis)


def primary_of(plan: Plan) -> str:
    able, stated = plantable(plan), plan.spec.rehearsal and plan.spec.rehearsal.analysis
    name = stated or next((reference.analysis for reference in _read(plan) if reference.analysis in able), None)
    if name not in able:
        which = f"analysis `{name}`" if name else "what the decision reads"
        help = f"name one of {listed(able)} as `rehearsal.analysis`" if able else "use `explore` on stand-in data"
        raise UsageError(f"no effect can be planted in {which}: that kind cannot be rehearsed", help)
    for other in plan.spec.rehearsal.also.keys() - (able.keys() - {name}) if plan.spec.rehearsal else ():
        raise UsageError(f"`rehearsal.also` cannot plant an effect of its own in `{other}`")
    return name


def _read(plan: Plan) -> Iterator[Reference]:
    def behind(references: Iterable[Reference]) -> Iterator[Reference]:
        for reference in references:
            analysis = plan.spec.analyses[reference.analysis]
            yield from behind(analysis.sources()[reference.statistic]) if isinstance(analysis, Derived) else [reference]

    for rules in rule_lists(plan.spec.decision).values() if plan.spec.decision else ():
        yield from behind(reference for rule in rules for reference in rule.references)
