"""The chapters on what a run found. Every number in them is read from the record."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prespec.analyses.base import OnOneDataset
from prespec.analyses.drawing import Evidence, Rows, exhibits
from prespec.records.results import AnalysisResult, Result, figure
from prespec.reporting.content import Block, Cell, Code, Gallery, Grid, Heading, Mark
from prespec.reporting.criteria import judged, sentence
from prespec.spec.margins import margins
from prespec.spec.plan import Plan
from prespec.spec.step_wording import scales_in_words
from prespec.spec.wording import rules_in_words

if TYPE_CHECKING:
    from prespec.audit.evaluating import Evaluation

_FIELDS = {"value": "Value", "low": "Lower", "high": "Upper", "se": "SE", "df": "df", "p": "p", "mc_error": "MC error"}


def decision(plan: Plan, result: Result) -> Iterator[Block]:
    rules = plan.spec.decision
    if rules is None:
        return
    yield "PASS needs every one of these."
    passing = list(judged(plan, result, rules.pass_if, result.criteria))
    yield from passing
    if any(criterion.pictures for criterion in passing):
        yield (
            "The diamond is the value that the rule reads, and the dashed line its threshold; the comparison is true "
            "in the shaded part. A bar is the interval, and a ring the estimate where the rule reads a limit."
        )
    if rules.fail_if:
        yield Heading("Otherwise FAIL, if all of these are met")
        yield from judged(plan, result, rules.fail_if, result.fail_criteria, wanted=False)
    for name, claimed in sorted(rules.secondary.items()):
        if claim := result.secondary.get(name):
            state = {True: "holds", False: "does not hold", None: "unknown"}[claim.holds]
            yield Heading(f"Secondary claim {name}: {state}")
            yield from judged(plan, result, claimed, claim.criteria)
        else:
            yield Heading(f"Secondary claim {name}: not judged")
            yield f"It is judged only after PASS, and asks that {rules_in_words(plan, claimed)}."


def gates(plan: Plan, result: Result) -> Iterator[Block]:
    rows: list[tuple[Cell, ...]] = []
    for name, gate in plan.gates.items():
        if found := result.gates.get(name):
            mark = Mark("passed", "yes") if found.passed else Mark("failed", "no")
            finding = found.summary or "only pass or fail is recorded, since the counts could show the effect"
            rows.append((Code(name), mark, sentence(gate.describe()), finding))
    if rows:
        yield "Preconditions, judged without any outcome's value. If one fails, no analysis starts."
        yield Grid("", ("Gate", "Result", "Demand", "Finding"), tuple(rows))


def analysis(plan: Plan, name: str, result: AnalysisResult, evaluation: "Evaluation | None") -> Iterator[Block]:
    options, rows = plan.spec.analyses[name], None
    if evaluation:
        tables = {dataset: prepared.table for dataset, prepared in evaluation.prepared.items()}
        rows = Rows(evaluation.computed[name], tables)
    shown = exhibits(options, Evidence(result, plan.panels, plan.datasets, rows, margins(plan, name)))
    method = list(options.describe())
    files = plan.catalogue.files(options.dataset) if isinstance(options, OnOneDataset) else []
    yield " ".join([method[0], *scales_in_words((plan.spec.datasets[file] for file in files), " ".join(method))])
    covered = frozenset[str]().union(*(listing.covers for listing in shown.listings))
    offers = plan.offers[name]
    if rest := {key: result.statistics[key] for key in offers if key in result.statistics and key not in covered}:
        fields = [field for field in _FIELDS if any(field in found.model_fields_set for found in rest.values())]
        lines = tuple(
            (offers[key].label, *(figure(getattr(found, f)) if f in found.model_fields_set else "" for f in fields))
            for key, found in rest.items()
        )
        note = "Lower and upper are the interval's limits; the plan gives its level and method." * ("low" in fields)
        of_p = {"p" in found.model_fields_set for found in rest.values() if "mc_error" in found.model_fields_set}
        titles = _FIELDS | {"mc_error": "MC error" + " of p" * all(of_p)}
        note += " The MC error is that of p where there is one, and otherwise of the value." * (len(of_p) > 1)
        yield Grid(
            "Statistics",
            ("Statistic", *(titles[field] for field in fields)),
            lines,
            note.strip(),
            numeric=True,
            stacked=len(fields) > 2,
        )
    yield from (f"Note: {note}" for note in result.notes)
    grids = [Grid(table.title, table.header, table.rows, table.note, numeric=True) for table in shown.listings]
    yield from (grid for grid in grids if grid.short)
    if shown.pictures:
        yield Gallery(shown.pictures)
    if shown.row_level and evaluation and not evaluation.result.exploratory:
        yield f"The data were replayed, and agreed with the record, to draw {shown.row_level}."
    elif shown.row_level and not evaluation:
        yield f"Not drawn: {shown.row_level}. They need the data: see the last command under Verification."
    yield from (grid for grid in grids if not grid.short)
