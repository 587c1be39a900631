"""Each rule with what it read, and each comparison of a statistic with a number drawn against that number."""

import math
from collections.abc import Iterator, Sequence

from prespec.analyses.drawing import BLUE, INK, PALE, Picture, canvas, label, picture, styled
from prespec.errors import percent
from prespec.records.results import Criterion, Result, figure
from prespec.reporting.content import Judged, Mark
from prespec.spec.plan import Plan
from prespec.spec.wording import constant, reference_in_words, rule_in_words, threshold_last
from prespec.syntax.nodes import And, Comparison, Node, Not, Or, Reference, Rule, written

_NEAR = "Within Monte Carlo error of its threshold: another seed could have changed this. The verdict stands as locked."
_MOST_PICTURES = 6
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_SIGNS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}


def sentence(text: str) -> str:
    """A name such as `primary.auc` keeps its case."""
    first = text[:1] if "." in text.partition(" ")[0].rstrip(".") else text[:1].upper()
    return first + text[1:] + "." * (not text.endswith((".", "?", "!")))


def judged(
    plan: Plan, result: Result, rules: Sequence[Rule], criteria: Sequence[Criterion], *, wanted: bool = True
) -> Iterator[Judged]:
    """`wanted` is false for the rules of `fail_if`, where holding is bad news."""
    for rule, criterion in zip(rules, criteria, strict=True):
        mark = Mark("unknown" if result.analyses else "not judged", "open")
        if criterion.holds is not None:
            tone = "no" if criterion.holds != wanted else "yes" if wanted else "open"
            mark = Mark("met" if criterion.holds else "not met", tone)  # type: ignore[arg-type]
        found = tuple(_found(plan, result, reference, str(rule)) for reference in rule.references if result.analyses)
        with styled():
            links = list(_links(rule.root))[:_MOST_PICTURES] if result.analyses else []
            pictures = tuple(filter(None, (_drawn(plan, result, *link) for link in links)))
        words = sentence(rule_in_words(plan, rule))
        yield Judged(mark, words, criterion.rule, found, _NEAR * criterion.near_threshold, pictures)


def _read(result: Result, reference: Reference, *fields: str) -> list[float | None]:
    statistic = result.analyses[reference.analysis].statistics.get(reference.statistic)
    return [getattr(statistic, field, None) for field in fields]


def _found(plan: Plan, result: Result, reference: Reference, rule: str) -> str:
    read, value, low, high, p, error = _read(
        result, reference, reference.field, "value", "low", "high", "p", "mc_error"
    )
    text = f"{reference_in_words(plan, reference)}: {figure(read, rule)}"
    if reference.field in ("value", "low", "high") and None not in (low, high):
        estimate = f"estimate {figure(value)}, " * (reference.field != "value")
        level = getattr(plan.spec.analyses[reference.analysis], "level", None)
        share = f"{percent(level)} " if isinstance(level, float) else ""
        text += f" ({estimate}{share}interval {figure(low, rule)} to {figure(high, rule)})"
    if error is not None and reference.field == ("value" if p is None else "p"):
        text += f" (Monte Carlo SE {error:.2g})"
    return sentence(text)


def _links(node: Node) -> Iterator[tuple[Reference, str, float, str]]:
    match node:
        case And() | Or():
            for operand in node.operands:
                yield from _links(operand)
        case Not():
            yield from ((left, _NEGATED[sign], at, spelt) for left, sign, at, spelt in _links(node.operand))
        case Comparison():
            for left, sign, right in (threshold_last(*link) for link in node.links()):
                if isinstance(left, Reference) and (threshold := constant(right)) is not None:
                    yield left, sign, threshold, written(right)


def _drawn(plan: Plan, result: Result, reference: Reference, sign: str, threshold: float, spelt: str) -> Picture | None:
    read, value, low, high = _read(result, reference, reference.field, "value", "low", "high")
    if read is None or isinstance(read, bool):
        return None
    interval = (
        [low, high] if reference.field in ("value", "low", "high") and low is not None and high is not None else []
    )
    points, bounds = [read, threshold, *interval], plan.range(reference)
    if max(map(abs, points)) > 1e300:
        return None
    log = reference.field == "p" and min(points) > 0
    axes, shown = canvas(1.15), figure(read, spelt)
    if log:
        read, threshold = math.log10(read), math.log10(threshold)
        first, last = math.floor(min(read, threshold)), 0.0
        powers = range(0, first - 1, -max(1, math.ceil(-first / 5)))
        axes.set_xticks(powers, [f"{10.0**power:g}" for power in powers])
        start, end = float(min(first, -1)), last
    else:
        pad = 0.3 * (max(points) - min(points) or abs(threshold) or 1)
        start, end = min(*points, max(bounds.low, min(points) - pad)), max(*points, min(bounds.high, max(points) + pad))
        axes.locator_params(axis="x", nbins=5, integer=bounds.whole)
    margin = 0.04 * (end - start) or 1
    start, end = start - margin, end + margin
    if sign[0] in "<>":
        axes.axvspan(threshold, end if sign[0] == ">" else start, color=PALE, lw=0)
    axes.axvline(threshold, color=INK, lw=1.2, ls="--")
    if interval:
        axes.plot(interval, [0, 0], "|-", color=BLUE, lw=2, ms=9, mew=1.5)
        if value is not None and reference.field != "value":
            axes.plot(value, 0, "o", color=BLUE, mfc="white", ms=6)
    axes.plot(read, 0, "D", color=BLUE, mec="white", ms=8)
    demand = label(f"{_SIGNS.get(sign, sign)} {spelt}")
    for at, height, text, colour in ((threshold, 1.12, demand, INK), (read, 0.25, shown, BLUE)):
        share = (at - start) / (end - start)
        axes.text(at, height, text, color=colour, ha="left" if share < 0.08 else "right" if share > 0.92 else "center")
    words = reference_in_words(plan, reference)
    axis = words.removeprefix("lower limit of the ").removeprefix("upper limit of the ")
    axes.set(xlim=(start, end), ylim=(-0.5, 1), yticks=[], xlabel=label(axis, 44) + " (log scale)" * log)
    axes.spines["left"].set_visible(False)
    return picture(axes, words, "", f"The {words} is {shown}, against the threshold {demand}.")
