"""Put a report's chapters in order: the verdict and its reason, the findings, and then what they rest on."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from prespec.analyses.drawing import Design, Picture, plan_figures, printed
from prespec.audit.replaying import Replay
from prespec.errors import counted, joined
from prespec.records.base import short
from prespec.records.results import REASONS, Result, figure
from prespec.reporting import findings, provenance, rehearsals
from prespec.reporting.content import Block, Chapter, Commands, Gallery, Grid, Heading, Mark, Page, Tone
from prespec.reporting.criteria import sentence
from prespec.reporting.subject import Subject
from prespec.spec.plan import Plan
from prespec.spec.wording import plan_in_words

if TYPE_CHECKING:
    from prespec.audit.evaluating import Evaluation
    from prespec.tables.table import Table

_UNDECIDED = {
    "draft": ("Draft", "This plan is not locked, and can still change. There are no results."),
    "locked": ("Locked, not yet run", "This plan is frozen. There are no results yet."),
    "retired": ("Retired", "An amendment replaced this lock before it was run."),
    "claimed": ("Claimed, no verdict yet", "Its one run has begun, and is either under way or was interrupted."),
    "detached": ("Locked", "This lock is away from its project's ledger, so whether it was run is not known."),
}
_TONES: dict[str, Tone] = {"PASS": "yes", "FAIL": "no", "INCONCLUSIVE": "open"}


def compose(subject: Subject, again: Replay | None, layouts: Mapping[str, "Table"]) -> Page:
    plan, run, warning = subject.frozen.plan, subject.run, subject.not_prespecified
    chapters: dict[str, Iterable[Block]] = {}
    rehearsal = rehearsals.chapter(subject.rehearsals)
    if run:
        result = run.result
        assert result.verdict is not None
        state, reason = Mark(result.verdict, _TONES[result.verdict]), _reason(result)
        chapters |= _found(plan, result, again.evaluation if again else None)
        chapters["Rows, from read to analysed"] = provenance.flow(plan, run.recipe)
        chapters["History"] = provenance.history(subject)
        chapters["The plan, as locked"] = _plan(plan)
        chapters["Rehearsal"] = rehearsal
    else:
        title, reason = _UNDECIDED[subject.state]
        state = Mark(title, "open")
        chapters |= {"The plan": _plan(plan, layouts), "Rehearsal": rehearsal, "History": provenance.history(subject)}
    chapters["Verification"] = provenance.verification(subject, again)
    chapters["Frozen panels"] = _panels(plan)
    standing = " ".join(_standing(subject, prespecified=not warning))
    filled = _filled(chapters)
    return Page(plan.spec.name, plan.spec.question, state, reason, standing, warning and sentence(warning), filled)


def compose_exploration(plan: Plan, evaluation: "Evaluation") -> Page:
    result = evaluation.result
    reason = (
        f"The rule would give {result.verdict}. {_reason(result)}" if result.verdict else "There is no decision rule."
    )
    warning = "This is an exploration of open or stand-in data. It is not the audit, and no record stands behind it."
    chapters = _filled(_found(plan, result, evaluation) | {"The plan": _plan(plan), "Frozen panels": _panels(plan)})
    return Page(plan.spec.name, plan.spec.question, Mark("Exploratory", "open"), reason, "", warning, chapters)


def _found(plan: Plan, result: Result, evaluation: "Evaluation | None") -> dict[str, Iterable[Block]]:
    opening = [("Decision", findings.decision(plan, result)), ("Gates", findings.gates(plan, result))]
    chapters: dict[str, Iterable[Block]] = dict(reversed(opening) if result.reason == "gate" else opening)
    return chapters | {
        f"Results of {name}": findings.analysis(plan, name, found, evaluation)
        for name, found in result.analyses.items()
    }


def _filled(chapters: dict[str, Iterable[Block]]) -> tuple[Chapter, ...]:
    written = (Chapter(title, tuple(blocks)) for title, blocks in chapters.items())
    return tuple(chapter for chapter in written if chapter.blocks)


def _reason(result: Result) -> str:
    if result.reason:
        failed = joined(name for name, gate in result.gates.items() if not gate.passed)
        reason = sentence(REASONS[result.reason]) + f" Failed: {failed}." * bool(failed)
    elif result.verdict == "PASS":
        reason = "Every gate passed, and every criterion for PASS was met."
    else:
        missed = sum(criterion.holds is not True for criterion in result.criteria)
        reason = (
            f"Every gate passed and the analysis ran. Criteria for PASS not met: {missed} of {len(result.criteria)}."
        )
        reason += " The rule for FAIL was met." * bool(result.fail_criteria)
    near = any(criterion.near_threshold for criterion in (*result.criteria, *result.fail_criteria))
    return reason + " A criterion lies within Monte Carlo error of its threshold." * near


def _standing(subject: Subject, *, prespecified: bool) -> Iterator[str]:
    if subject.run and prespecified:
        yield "Prespecified: locked before any recorded opening of its data."
    if subject.lock:
        yield f"Lock {short(subject.lock)}."
    if later := subject.ledger.retired_by.get(subject.lock or ""):
        yield f"Since amended by lock {short(later.lock)}."
    if subject.run:
        past = subject.run.result.history
        counts = {
            "amendment": len(past.amendments),
            "look": sum(look.related for look in past.looks),
            "opening": sum(opening.related for opening in past.openings),
            "other lock": len(past.other_locks),
        }
        if earlier := joined(counted(count, noun) for noun, count in counts.items() if count):
            yield f"On record before the run: {earlier}."
        if subject.run.result.resumed:
            yield "The run was interrupted, and resumed on the same data."


def _plan(plan: Plan, layouts: Mapping[str, "Table"] | None = None) -> Iterator[Block]:
    """Its figures are drawn only before the run, when there are `layouts`, however few."""
    for section in plan_in_words(plan):
        yield Heading(section.title)
        name = section.title.removeprefix("Analysis ")
        if name == section.title:
            yield from section.sentences
            continue
        analysis = plan.spec.analyses[name]
        lines = tuple(printed(analysis).expandtabs(2).splitlines())
        yield from (words for words in section.sentences if words not in map(str.strip, lines))
        if lines:
            yield Commands(lines)
        if layouts is not None:
            drawn = plan_figures(analysis, Design(layouts, plan.datasets, plan.files_of(name)))
            if pictures := tuple(part for part in drawn if isinstance(part, Picture)):
                yield Gallery(pictures)
            yield from (part for part in drawn if isinstance(part, str))


def _panels(plan: Plan) -> Iterator[Block]:
    for name, panel in sorted(plan.panels.items()):
        columns = {
            "Feature": panel.features,
            "Position": [f"{position + 1}" for position in range(len(panel.features))],
            "Direction": ["up" if sign > 0 else "down" for sign in panel.directions],
        }
        if panel.weights:
            columns["Weight"] = [figure(weight) for weight in panel.weights]
        rows = tuple(zip(*columns.values(), strict=True))
        yield Grid(f"Frozen panel {name}", tuple(columns), rows, numeric=True, narrow=True)
