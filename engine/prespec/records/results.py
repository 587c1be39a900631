"""The result of an audit. It holds statistics, counts and digests, and never a row of sealed data."""

import math
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from prespec.records.base import Part, Record, Sha256, frame_of

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["PASS", "FAIL", "INCONCLUSIVE"]
Reason = Literal["gate", "not_estimable", "undecided", "abandoned"]
REASONS: dict[Reason, str] = {
    "gate": "a gate failed, so no analysis was started",
    "not_estimable": "a statistic that the decision needs could not be estimated",
    "undecided": "neither the rule for PASS nor the rule for FAIL was met",
    "abandoned": "the run was begun, never finished, and closed",
}


def figure(value: float | bool | None, against: str = "") -> str:
    """A value for people: four digits, or more where it would read as equal to a number in the rule `against`."""
    if value is None or isinstance(value, bool):
        return {None: "undefined", True: "true", False: "false"}[value]
    if abs(value) < 1e15 and (value == int(value) or abs(value) >= 1e4) and not against:
        return f"{value:,.0f}"
    thresholds = {float(number) for number in re.findall(r"(?<![\w.])\d*\.?\d+(?:[eE][-+]?\d+)?", against)}
    shown = (f"{value:.{digits}g}" for digits in range(4, 18))
    return next(text for text in shown if float(text) == value or abs(float(text)) not in thresholds)


def _plain(number: Any) -> Any:
    """NaN and the infinities are undefined, which JSON writes as null."""
    number = number.item() if hasattr(number, "item") else number
    return None if isinstance(number, float) and not math.isfinite(number) else number


Number = Annotated[int | float | None, BeforeValidator(_plain)]
Value = Annotated[bool | int | float | None, BeforeValidator(_plain)]


class Statistic(Part):
    """A field that this statistic does not have is left out. One that could not be estimated is null."""

    value: Value = Field(description="The estimate, count or truth.")
    low: Number = Field(None, description="The interval's lower end.")
    high: Number = Field(None, description="The interval's upper end.")
    se: Number = Field(None, description="The standard error.")
    df: Number = Field(None, description="Degrees of freedom; for an F, the denominator's.")
    p: Number = Field(None, description="The p-value.")
    mc_error: Number = Field(
        None, description="The Monte Carlo standard error of `p`, or of `value` if there is no `p`."
    )

    @model_serializer(mode="wrap")
    def _only_its_own_fields(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: number for name, number in dump(self).items() if name in self.model_fields_set}


class GateResult(Part):
    passed: bool = Field(description="Whether its demand was met.")
    summary: str = Field("", description="What was found, in words.")
    counts: dict[str, int] = Field(default_factory=dict, description="What was counted.")


class AnalysisResult(Part):
    kind: str = Field(description="The analysis's kind.")
    statistics: dict[str, Statistic] = Field(description="Every statistic that a rule could read.")
    headline: tuple[str, ...] = Field(description="The statistics to show first.")
    details: dict[str, Any] = Field(description="What else the kind records, such as the selected panel.")
    notes: tuple[str, ...] = Field(description="Sentences that a reader of the statistics needs.")


class Criterion(Part):
    rule: str = Field(description="The rule, as locked.")
    holds: bool | None = Field(description="Null if a statistic that it needs is undefined or was not computed.")
    values: dict[str, Value] = Field(description="The values that it read.")
    near_threshold: bool = Field(description="Whether two Monte Carlo standard errors could have changed `holds`.")


class SecondaryClaim(Part):
    holds: bool | None = Field(description="Whether all its rules hold.")
    criteria: tuple[Criterion, ...] = Field(description="Its rules.")


class OtherLock(Part):
    lock: Sha256 = Field(description="Its digest.")
    name: str = Field(description="Its spec's name.")
    state: str = Field(description="`locked`, `retired`, `claimed`, or its verdict.")


class Contact(Part):
    event: Sha256 = Field(description="The ledger event.")
    command: str = Field(description="The command that touched the data.")
    name: str = Field(description="The name of the spec it was given.")
    time: str = Field(description="When, by that machine's clock.")
    related: bool = Field(description="Whether it concerns this audit's data or name.")


class Amendment(Part):
    lock: Sha256 = Field(description="The new lock.")
    amends: Sha256 = Field(description="The lock that it retired.")
    reason: str = Field(description="The reason given.")


class History(Part):
    """What the ledger held when the run was claimed."""

    other_locks: tuple[OtherLock, ...] = Field((), description="Every other lock of the project, run or not.")
    looks: tuple[Contact, ...] = Field((), description="Earlier contacts with sealed data that showed no result.")
    openings: tuple[Contact, ...] = Field((), description="Earlier contacts that could show a result.")
    amendments: tuple[Amendment, ...] = Field((), description="The amendments that led to this lock, oldest first.")


class Result(Record):
    """The answer of one run, or of an exploration."""

    schema_name = "result"

    name: str = Field(description="The spec's name.")
    question: str | None = Field(description="The spec's question.")
    verdict: Verdict | None = Field(description="Null only when a spec with no decision is explored.")
    reason: Reason | None = Field(description="Why the verdict is INCONCLUSIVE.")
    lock: Sha256 | None = Field(None, description="The lock that was run. Null for an exploration.")
    prespecified: bool = Field(
        False, description="Whether the lock is provably earlier than every opening of its data."
    )
    not_prespecified_because: str | None = Field(None, description="The reason, where it is not.")
    exploratory: bool = Field(False, description="True for the answer of `explore`, which is never recorded.")
    resumed: bool = Field(False, description="Whether the run was interrupted and taken up again.")
    gates: dict[str, GateResult] = Field(description="Every gate, the automatic ones first.")
    analyses: dict[str, AnalysisResult] = Field(description="Empty if a gate failed.")
    criteria: tuple[Criterion, ...] = Field(description="The rules of `pass_if`.")
    fail_criteria: tuple[Criterion, ...] = Field(description="The rules of `fail_if`.")
    secondary: dict[str, SecondaryClaim] = Field(description="The secondary claims, judged only after PASS.")
    history: History = Field(default_factory=History, description="What came before, and what else was locked.")

    def to_frame(self) -> "pd.DataFrame":
        """A row for each statistic. A field that it lacks, or that is undefined, is NaN."""
        fields = list(Statistic.model_fields)
        return frame_of(self._statistics(), ["analysis", "statistic", *fields]).astype(dict.fromkeys(fields, float))

    def _statistics(self, *, headline: bool = False) -> list[dict[str, Any]]:
        return [
            {"analysis": name, "statistic": key, **statistic.model_dump()}
            for name, analysis in self.analyses.items()
            for key, statistic in analysis.statistics.items()
            if key in analysis.headline or not headline
        ]

    def _repr_html_(self) -> str:
        from prespec.records.display import shown

        def judged(role: str, criteria: tuple[Criterion, ...]) -> list[dict[str, str]]:
            return [
                {"for": role, "rule": one.rule, "holds": figure(one.holds).replace("undefined", "unknown")}
                | {"read": ", ".join(figure(value, one.rule) for value in one.values.values())}
                | {"note": "within Monte Carlo error" * one.near_threshold}
                for one in criteria
            ]

        standing = "prespecified" if self.prespecified else f"NOT PRESPECIFIED: {self.not_prespecified_because}"
        failed = [f"{name}: {gate.summary or 'failed'}" for name, gate in self.gates.items() if not gate.passed]
        verdict = ": ".join(filter(None, [self.verdict, self.reason and REASONS[self.reason]]))
        claims = [row for name, claim in self.secondary.items() for row in judged(name, claim.criteria)]
        return shown(
            {
                self.name: self.question or " ",
                "verdict": verdict,
                "standing": standing,
                "gates": failed or "all passed",
            },
            [*judged("PASS", self.criteria), *judged("FAIL", self.fail_criteria), *claims],
            [row | {"value": figure(row["value"])} for row in self._statistics(headline=True)],
            [f"{name}: {note}" for name, analysis in self.analyses.items() for note in analysis.notes],
        )

    @property
    def exit_code(self) -> int:
        return {"FAIL": 10, "INCONCLUSIVE": 11}.get(self.verdict or "", 0)
