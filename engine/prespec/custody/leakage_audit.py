"""Grade what a clone shows of the real table, by column and by row. A finding never holds a label or a value."""

from collections.abc import Iterator, Mapping

import numpy as np

from prespec.custody.actions import Action, Handling
from prespec.custody.drawing import Drawn
from prespec.records.base import Part
from prespec.stats.cloning.leakage import Grade, found_anywhere, row_match, same_row
from prespec.tables.table import Coded, Numbers, Values, present


class Finding(Part):
    column: str | None
    grade: Grade
    reason: str


class ColumnAudit(Part):
    role: str
    action: Action
    levels: int | None
    rarest: int | None
    """The clone's rows in its rarest level."""
    missing: float
    same_row: float | None
    """For redrawn numbers, the share equal to the real one in the same row."""
    found_anywhere: float | None
    """And the share equal to a value that occurs once in the real column."""
    grade: Grade


class LeakageAudit(Part):
    columns: dict[str, ColumnAudit]
    unique_missing_patterns: float
    """The share of the clone's rows whose pattern of empty cells no other row has."""
    findings: tuple[Finding, ...]

    @property
    def high(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.grade == "high"]


def audit_leakage(drawn: Drawn, handlings: Mapping[str, Handling], rng: np.random.Generator) -> LeakageAudit:
    clone, columns, findings = drawn.clone.take(drawn.written), {}, []
    for name, how in handlings.items():
        real, cells, written = drawn.real.columns[name], drawn.clone.columns[name], clone.columns[name]
        grade, reason = next(_concerns(how, real, cells), ("low", ""))
        if reason:
            findings.append(Finding(column=name, grade=grade, reason=reason))
        counts = written.counts() if isinstance(written, Coded) else None
        numbers = how.redrawn and counts is None
        columns[name] = ColumnAudit(
            role=how.column.role,
            action=how.action,
            levels=None if counts is None else len(counts),
            rarest=min(counts.values()) if counts else None,
            missing=float((~present(written)).sum() / max(len(clone), 1)),
            same_row=same_row(_numbers(real), _numbers(cells)).share if numbers else None,
            found_anywhere=found_anywhere(_numbers(real), _numbers(cells)).share if numbers else None,
            grade=grade,
        )
    findings += [Finding(column=None, grade=g, reason=why) for g, why in _rows(drawn, handlings, rng) if g != "low"]
    patterns = np.packbits(np.column_stack([present(values) for values in clone.columns.values()]), axis=1)
    alone = np.unique(np.ascontiguousarray(patterns).view(f"V{patterns.shape[1]}"), return_counts=True)[1] == 1
    return LeakageAudit(
        columns=columns, unique_missing_patterns=float(alone.sum() / max(len(clone), 1)), findings=tuple(findings)
    )


def _concerns(how: Handling, real: Values, clone: Values) -> Iterator[tuple[Grade, str]]:
    """The gravest first."""
    if how.action == "drop":
        return
    role, counts = how.column.role, real.counts() if isinstance(real, Coded) else None
    private = {label: rows for label, rows in (counts or {}).items() if label not in how.public}
    visible = not how.aliased and (counts is None or bool(private))
    numbers = how.redrawn and counts is None
    personal = how.personal and visible and how.column.type != "boolean"
    if personal and not (numbers and how.measured):
        yield "high", "its name suggests personal data, and it is not dropped or aliased"
    if role == "treatment" and visible and private:
        yield "high", "treatment labels that the spec does not declare are visible"
    if numbers and _copied(_numbers(real), _numbers(clone), role):
        yield "high", "it is all but a copy of the real column"
    if role == "covariate" and 1 in private.values():
        yield "high" if visible else "medium", "a label occurs in one row only"
    if role == "outcome" and how.action == "keep":
        yield "high", "the real outcome is kept"
    if numbers and (grade := found_anywhere(_numbers(real), _numbers(clone)).grade(0.1, 0.5)) != "low":
        yield grade, "real values appear in it, more often than by chance"
    if personal:
        yield "medium", "its name suggests personal data, and its level and spread are shown"
    if how.redrawn:
        same = same_row(_numbers(real), _numbers(clone))
        if same.beyond(
            same.n * (0.1 if counts or how.column.type == "boolean" else 0.01 if role == "outcome" else 0.05)
        ):
            yield "medium", "cells equal the real ones in the same row, more often than by chance"
    if how.action == "keep" and role != "design" and (visible or how.measured):
        yield "medium", "it is kept as it is"
    if not how.layout and not how.measured and (visible or how.action == "alias"):
        yield "medium", "its real values are shown, in other rows" if visible else "it shows which rows share a value"


def _copied(real: Numbers, clone: Numbers, role: str) -> bool:
    """An outcome with two values can follow from the effects that were asked for."""
    same = same_row(real, clone)
    return same.share >= 0.9 and same.beyond(0) and (role != "outcome" or len(np.unique(real[present(real)])) > 2)


def _rows(drawn: Drawn, handlings: Mapping[str, Handling], rng: np.random.Generator) -> Iterator[tuple[Grade, str]]:
    def columns(names: list[str]) -> tuple[dict[str, Numbers], dict[str, Numbers]]:
        return (
            {name: _numbers(drawn.real.columns[name]) for name in names},
            {name: _numbers(drawn.clone.columns[name]) for name in names},
        )

    content = [name for name, how in handlings.items() if how.redrawn or (how.measured and how.action == "keep")]
    if content:
        match = row_match(*columns(content), drawn.strata, rng)
        yield match.in_place.grade(), "whole rows equal the real ones, in place"
        yield match.anywhere.grade(), "whole rows equal real ones elsewhere in the table"
    if len(labels := [name for name in content if handlings[name].coded and not handlings[name].aliased]) > 1:
        both = row_match(*columns(labels), None, rng).unique_in_both
        grade: Grade = "high" if both.beyond(3) else "medium" if both.beyond(1, 3) else "low"
        yield grade, "combinations of visible labels single out the same rows as in the real table"


def _numbers(values: Values) -> Numbers:
    return np.where(values.codes < 0, np.nan, values.codes) if isinstance(values, Coded) else values
