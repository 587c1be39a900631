"""A spec restated in plain words, for a report or a review. All of it is text, with no markup of any kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prespec.analyses.estimands import Estimand
from prespec.errors import counted, joined
from prespec.spec.document import Decision
from prespec.spec.plan import Plan
from prespec.spec.step_wording import population_in_words, steps_in_words
from prespec.syntax.nodes import And, Comparison, Node, Not, Number, Or, Quantity, Reference, Rule, Signed, written
from prespec.tables.declarations import Dataset

_RELATIONS = {"<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least", "==": "equals", "!=": "is not"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_FIELDS = {
    "value": "{}",
    "low": "lower limit of the {}",
    "high": "upper limit of the {}",
    "se": "standard error of the {}",
    "df": "degrees of freedom of the {}",
    "p": "p-value of the {}",
    "mc_error": "Monte Carlo error of the {}",
}


@dataclass(frozen=True)
class Section:
    title: str
    sentences: tuple[str, ...]


def plan_in_words(plan: Plan) -> list[Section]:
    """What the spec commits to, with the decision first."""
    spec = plan.spec
    sections = [
        Section("Decision", tuple(_decision(plan, spec.decision))),
        Section("Estimand", _estimand(spec.estimand)),
        *(
            Section(f"Analysis {name}", (*analysis.describe(), *_estimand(analysis.estimand)))
            for name, analysis in sorted(spec.analyses.items())
        ),
        Section("Gates", tuple(f"{gate.describe()} ({name})." for name, gate in plan.gates.items())),
        *(Section(f"Dataset {name}", tuple(_dataset(dataset))) for name, dataset in sorted(spec.datasets.items())),
        *(Section(f"Population {name}", (population_in_words(one),)) for name, one in sorted(spec.populations.items())),
        Section("Frozen with the spec", tuple(_frozen(plan))),
        Section("Protocol", tuple(_protocol(plan))),
    ]
    return [section for section in sections if section.sentences]


def reference_in_words(plan: Plan, reference: Reference) -> str:
    """Such as `p-value of the AUROC`. The analysis is named where there are several."""
    words = _FIELDS[reference.field].format(plan.offer(reference).label)
    return f"{words} in {reference.analysis}" if len(plan.spec.analyses) > 1 else words


def rules_in_words(plan: Plan, rules: Sequence[Rule]) -> str:
    return "; and ".join(rule_in_words(plan, rule, among_others=len(rules) > 1) for rule in rules)


def rule_in_words(plan: Plan, rule: Rule, *, among_others: bool = False) -> str:
    """Such as `the AUROC is at least 0.70`. Arithmetic is left as it was written."""

    def words(node: Node, within: bool = False) -> str:
        match node:
            case Reference():
                return f"the {reference_in_words(plan, node)}" + " holds" * plan.offer(node).boolean
            case Comparison():
                links = [threshold_last(*link) for link in node.links()]
                text = " and ".join(f"{words(left)} {_RELATIONS[sign]} {words(right)}" for left, sign, right in links)
                return f"({text})" if within and len(links) > 1 else text
            case And() | Or():
                text = f" {type(node).__name__.lower()} ".join(words(part, True) for part in node.operands)
                return f"({text})" if within else text
            case Not():
                return f"it is false that {words(node.operand, True)}"
        return written(node)

    return words(rule.root, among_others and isinstance(rule.root, Or))


def threshold_last(left: Quantity, sign: str, right: Quantity) -> tuple[Quantity, str, Quantity]:
    """`0.7 <= x` as `x >= 0.7`."""
    return (
        (right, _MIRRORED[sign], left)
        if constant(left) is not None and constant(right) is None
        else (left, sign, right)
    )


def constant(node: Node) -> float | None:
    """The value of a plain number, with or without a minus sign."""
    if isinstance(node, Signed) and node.operator == "-" and isinstance(node.operand, Number):
        return -float(node.operand.spelling)
    return float(node.spelling) if isinstance(node, Number) else None


def _decision(plan: Plan, decision: Decision | None) -> Iterator[str]:
    if decision is None:
        yield "There is no decision rule, so this spec can be explored but not locked."
        return
    yield f"PASS if {rules_in_words(plan, decision.pass_if)}."
    if decision.fail_if:
        yield f"Otherwise FAIL if {rules_in_words(plan, decision.fail_if)}."
        yield "INCONCLUSIVE if neither is met, if a gate fails, or if a statistic that is needed cannot be estimated."
    else:
        yield "FAIL if that is not met."
        yield "INCONCLUSIVE if a gate fails, or if a statistic that is needed cannot be estimated."
    for name, rules in sorted(decision.secondary.items()):
        yield f"Only after PASS, the secondary claim {name} holds if {rules_in_words(plan, rules)}."


def _estimand(estimand: Estimand | None) -> tuple[str, ...]:
    return tuple(estimand.describe()) if estimand else ()


def _dataset(dataset: Dataset) -> Iterator[str]:
    pin = f"pinned to {dataset.sha256}" if dataset.sha256 else "not pinned, so any file of this shape can be run"
    if dataset.sealed:
        yield f"The file {dataset.path} is sealed until the run. It is {pin}."
    else:
        yield f"The file {dataset.path} is open: its declared columns are frozen with the spec, and may have been seen."
    by_role: dict[str, list[str]] = {}
    for name, column in dataset.as_read.declared.items():
        by_role.setdefault(column.role, []).append(name)
    yield "Columns read: " + "; ".join(f"{role} {joined(names, 12)}" for role, names in sorted(by_role.items())) + "."
    yield from steps_in_words(dataset)
    if dataset.long:
        yield "A row with no outcome counts as not measured, and is dropped."


def _frozen(plan: Plan) -> Iterator[str]:
    for name, panel in sorted(plan.panels.items()):
        signed = [
            f"{feature} ({'up' if sign > 0 else 'down'})"
            for feature, sign in zip(panel.features, panel.directions, strict=True)
        ]
        weights = " with weights" * (panel.weights is not None)
        yield f"Panel {name} has {counted(len(signed), 'feature')}{weights}: {joined(signed, 10)}."
    for _, document in sorted(plan.spec.documents.items()):
        yield f"The document {document.path}."


def _protocol(plan: Plan) -> Iterator[str]:
    spec = plan.spec
    if spec.post_hoc:
        yield f"It is declared post hoc, so its result is not prespecified: {spec.post_hoc}"
    elif not spec.sealed:
        yield "No dataset is sealed, so its result is not prespecified."
    if spec.amends:
        yield f"It amends the lock {spec.amends.lock}: {spec.amends.reason}"
    yield (
        f"The git remote {spec.witness} witnesses its one run."
        if spec.witness
        else "It names no witness, so it runs once per checkout."
    )
    yield f"Random draws come from the seed {spec.seed}."
