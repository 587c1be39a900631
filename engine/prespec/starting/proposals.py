"""Choose an analysis and a rule that suit the proposed roles. The choice rests on the layout, never on an outcome."""

from collections.abc import Mapping
from dataclasses import dataclass

from prespec.starting.quoting import mapping, scalar, sequence
from prespec.starting.roles import Guess, Roles, words
from prespec.syntax.nodes import Reference
from prespec.syntax.terms import Variable

ANALYSIS = "primary"
_COORDINATES = ("row", "col", "column", "range")


@dataclass(frozen=True)
class Proposal:
    why: str
    options: Mapping[str, str]
    """The analysis's keys, as YAML."""
    statistic: str

    @property
    def rule(self) -> str:
        return f"{Reference(ANALYSIS, self.statistic, 'p')} <= 0.05"


@dataclass(frozen=True)
class Layout:
    blocks: list[Guess]
    """Groups of rows within which the treatment varies."""
    units: list[Guess]
    """Groups of rows that are not independent: one subject's, or those that were given a treatment together."""


def layout_of(roles: Roles) -> Layout:
    treatment = roles.treatment.seen
    groups = [
        guess
        for guess in roles.columns
        if guess.role in ("design", "id") and len(guess.seen.counts) > 1 and guess.seen.repeats and treatment.cells
    ]
    crossed = [guess for guess in groups if guess.role == "design" and treatment.varies_within(guess.seen)]
    units = [one for one in groups if one not in crossed and len(one.seen.counts) > len(treatment.counts)]
    crossed = [guess for guess in crossed if not words(guess.name).startswith("plot")]
    blocks = [guess for guess in crossed if words(guess.name) not in _COORDINATES] or crossed
    blocks.sort(key=lambda guess: words(guess.name).startswith(("rep", "block")))
    return Layout(blocks, sorted(units, key=lambda guess: len(guess.seen.counts)))


def analysis_for(roles: Roles, layout: Layout, named: Mapping[Guess, str]) -> Proposal:
    """`named` gives the name by which a formula can refer to each column."""
    outcome, treatment = roles.outcome, roles.treatment
    drop = {"if_missing": "drop"}
    arms = {"group": scalar(treatment.name)}
    arms |= {key: scalar(label) for key, label in zip(("reference", "case"), treatment.levels, strict=False)}
    if roles.time and treatment.levels and not layout.units:
        columns = {"time": scalar(roles.time.name), "event": scalar(outcome.name)}
        strata = {"strata": sequence(block.name for block in layout.blocks)} if layout.blocks else {}
        why = "a time to an event, compared between two arms" + "; the others are left out" * (
            len(treatment.levels) > 2
        )
        return Proposal(why, {"kind": "survival", **columns, **arms, **strata, **drop}, "hazard_ratio")
    others = [guess for guess in roles.columns if guess.role == "treatment" and guess is not treatment and guess.levels]
    if len(treatment.levels) == 2 and not (layout.blocks or layout.units or others):
        kind, noun = ("proportions", "a yes-or-no") if outcome.type else ("means", "a measured")
        options = {"kind": kind, "outcome": scalar(outcome.name), **arms, **drop}
        return Proposal(f"{noun} outcome in two arms", options, "difference")

    def term(guess: Guess) -> str:
        return str(Variable(named[guess]))

    nested = words(layout.blocks[-1].name).startswith(("rep", "block")) if layout.blocks else False
    blocks = [term(block) for block in layout.blocks]
    # Block 1 at one site is not block 1 at another.
    terms = [" / ".join(blocks)] if nested else blocks
    formula = f"{term(outcome)} ~ {' + '.join([*terms, *map(term, others), term(treatment)])}"
    tested = f"[{named[treatment]}]"
    if outcome.type:
        cluster = {"cluster": scalar(layout.units[0].name)} if layout.units else {}
        options = {"kind": "regression", "formula": scalar(formula, alone=True), **cluster, **drop}
        return Proposal("a logistic model of a yes-or-no outcome", options, f"f{tested}")
    if layout.units:
        formula += "".join(f" + (1 | {term(unit)})" for unit in layout.units[:2])
        options = {"kind": "mixed", "formula": scalar(formula, alone=True), **drop}
        return Proposal("rows that share a subject or a cluster are not independent", options, f"f{tested}")
    why = "treatments in blocks" if blocks else "a measured outcome in several groups"
    if others:
        why += "; for whole plots and sub-plots, see the template `split-plot`"
    if len(blocks) > 1 and nested:  # terms are fitted by degree, so this tests the treatment after nested blocks too
        options = {"kind": "regression", "formula": scalar(formula, alone=True), **drop}
        return Proposal(why, options, f"f{tested}")
    return Proposal(why, {"kind": "anova", "formula": scalar(formula, alone=True)}, f"f{tested}")


def rehearsal_for(roles: Roles, layout: Layout) -> dict[str, str]:
    """The table's size as the keys of a `rehearsal` block, or none where its layout needs more than counts."""
    treatment = roles.treatment
    blocks = {block.name: len(block.seen.counts) for block in layout.blocks}
    if not treatment.levels or len(layout.units) > 1:
        return {}
    arms, rows = len(treatment.levels), len(treatment.seen.cells)
    if not layout.units:
        return {"n": str(rows // arms), **({"spread": mapping(blocks)} if blocks else {})}
    unit = layout.units[0]
    if unit.role == "id" and blocks and not treatment.seen.varies_within(unit.seen):
        visits = {one.name: blocks.pop(one.name) for one in layout.blocks if one.seen.varies_within(unit.seen)}
        parts = {key: mapping(part) for key, part in (("crossed", visits), ("spread", blocks)) if part}
        return {"n": str(len(unit.seen.counts) // arms), **parts}
    return {}
