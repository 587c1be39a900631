"""The options and statistics of a comparison of two proportions."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from prespec.analyses.base import COUNT, NOT_NEGATIVE, SHARE, Offer
from prespec.analyses.comparisons import Comparison
from prespec.analyses.endpoints import IF_MISSING
from prespec.errors import joined, percent
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate, Panels
from prespec.syntax.model import LabelSet, Text, invalid
from prespec.syntax.proving import Range
from prespec.tables.declarations import ColumnType
from prespec.tables.scope import Scope

Handling = Literal["drop"] | bool
_YES_OR_NO: tuple[ColumnType, ...] = ("boolean",)


def _handling(given: Any, at: str | None = None) -> Handling:
    try:
        return "drop" if given == "drop" else TypeAdapter(bool).validate_python(given)
    except ValidationError:
        help = "`drop` leaves missing outcomes out, `true` counts them as events, and `false` as non-events"
        raise invalid("this must be `drop`, `true` or `false`", help, at=at) from None


def _handlings(given: Any) -> Handling | dict[str, Handling]:
    return {arm: _handling(one, arm) for arm, one in given.items()} if isinstance(given, dict) else _handling(given)


class Proportions(Comparison):
    """Compares the risk of a yes-or-no outcome between two arms, with or without strata."""

    kind: Literal["proportions"] = Field(description="The analysis's kind.")
    if_missing: Annotated[Handling | dict[Text, Handling], BeforeValidator(_handlings)] = Field(
        description="`drop` leaves out rows with no outcome, `true` counts them as events, and `false` as non-events. "
        f"Give one for both arms, or one for each, as in `{{active: true, control: false}}`. {IF_MISSING}"
    )
    strata: LabelSet = Field(
        (),
        description="Columns whose combinations are strata. The difference, the ratios and the chi-square test are "
        "then Mantel and Haenszel's. An empty cell fails the `integrity` gate.",
    )
    interval: Literal["miettinen_nurminen", "newcombe", "sato"] = Field(
        "miettinen_nurminen",
        description="The interval of the difference. `newcombe` takes no `strata`, and `sato` needs them.",
    )
    risk_interval: Literal["wilson", "clopper_pearson"] = Field(
        "wilson", description="The interval of each arm's own risk."
    )
    fisher_two_sided: Literal["no_more_likely", "doubled"] = Field(
        "no_more_likely",
        description="Fisher's two-sided p sums the tables no more likely than the one seen, or doubles a tail.",
    )
    continuity: bool = Field(False, description="Whether the chi-square test is corrected for continuity.")

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        armed = self.with_arms(scope)
        outcome = scope.column(armed.dataset, self.outcome or None, "outcome", role="outcome", types=_YES_OR_NO)
        for name in self.strata:
            scope.column(armed.dataset, name, "strata", role="design", types=("label", "boolean", "integer"))
        if armed.group in self.strata:
            scope.report("S301", f"no stratum of `{armed.group}` can hold both arms", "strata")
        if self.interval == ("newcombe" if self.strata else "sato"):
            message = "Newcombe's interval takes no `strata`" if self.strata else "Sato's interval needs `strata`"
            scope.report("S301", message, "interval", help="`miettinen_nurminen` serves with strata and without")
        if abs(self.null_value) >= 1:
            message = "a difference of risks lies between -1 and 1"
            scope.report("S301", message, "null_value", help="for 10 percentage points, write 0.1")
        if isinstance(self.if_missing, dict) and self.if_missing.keys() != set(self.both):
            message = f"`if_missing` must name just the two arms, `{self.case}` and `{self.reference}`"
            scope.report("S101", message, "if_missing")
        return armed.model_copy(update={"outcome": outcome})

    def handling(self, arm: str) -> Handling:
        return self.if_missing[arm] if isinstance(self.if_missing, dict) else self.if_missing

    def integrity(self) -> list[Integrity]:
        return [Integrity(dataset=self.dataset, filled=self.strata)] if self.strata else []

    def allows_for(self) -> dict[str, set[str]]:
        return {self.dataset: {self.group, *self.strata}}

    def describe(self) -> Iterable[str]:
        within = f", within strata of {joined(self.strata)}" if self.strata else ""
        yield f"The risk of {self.outcome} in {self.case} against {self.reference}, in dataset {self.dataset}{within}."
        weights = ", with Mantel-Haenszel weights" if self.strata else ""
        yield f"The difference is {self.case} minus {self.reference}{weights}. {_INTERVALS[self.interval]}"
        yield f"That test is of a difference of {self.null_value:.15g}; all others are of no effect."
        correction = f"{'with' if self.continuity else 'without'} a continuity correction"
        if self.strata:
            yield (
                "The risk ratio and odds ratio are Mantel and Haenszel's, with Wald intervals on the log scale "
                "(Greenland-Robins, and Robins-Breslow-Greenland). A stratum with one arm has no weight."
            )
            yield f"The chi-square test is the Cochran-Mantel-Haenszel test, {correction}, and has no direction."
        else:
            yield (
                "The risk ratio has Katz's interval, the odds ratio Woolf's, and the conditional odds ratio an exact "
                "one. Nothing is added to a cell of zero."
            )
            yield f"The chi-square test is Pearson's, {correction}, and has no direction."
            if self.alternative == "two_sided":
                yield f"Fisher's exact test {_FISHER[self.fisher_two_sided]}."
            else:
                yield "Fisher's exact test is one-sided."
        yield self.sides_in_words()
        method = "Wilson" if self.risk_interval == "wilson" else "Clopper-Pearson"
        yield f"Each arm's own risk is unadjusted, with a two-sided {percent(self.level)} {method} interval."
        case, reference = (_HANDLINGS[self.handling(arm)] for arm in self.both)
        by_arm = f" in {self.case}, and {reference} in {self.reference}" if case != reference else ""
        yield f"A row with no outcome is {case}{by_arm}."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        def contrast(label: str, fields: Mapping[str, Range], headline: bool = False) -> Offer:
            return Offer(label, fields, headline, contrasts=(self.group,))

        adjusted = "stratified " if self.strata else ""
        difference = self.effect(Range(-1, 1), se=self.interval == "sato")
        offers = {
            "difference": contrast(f"{adjusted}risk difference", difference, True),
            "risk_ratio": contrast(f"{adjusted}risk ratio", self.effect(NOT_NEGATIVE), True),
            "odds_ratio": contrast(f"{adjusted}odds ratio", self.effect(NOT_NEGATIVE), True),
            "chi_square": contrast(f"{adjusted}chi-square", {"value": NOT_NEGATIVE, "df": COUNT, "p": SHARE}),
        }
        if not self.strata:
            offers["odds_ratio_conditional"] = contrast("conditional odds ratio", self.effect(NOT_NEGATIVE, p=False))
            offers["fisher"] = contrast("p of Fisher's exact test", {"value": SHARE, "p": SHARE})
        return (
            offers
            | self.per_arm("risk", "risk in", dict.fromkeys(("value", "low", "high"), SHARE), headline=True)
            | self.per_arm("events", "events in", {"value": COUNT})
            | self.per_arm("missing", "missing outcomes in", {"value": COUNT})
            | self.sizes()
        )


_INTERVALS = {
    "miettinen_nurminen": "Its interval and test are Miettinen and Nurminen's score method.",
    "newcombe": "Its interval is Newcombe's, from Wilson's limits, and its test Miettinen and Nurminen's score test.",
    "sato": "Its interval and test are Wald's, with Sato's variance.",
}
_FISHER = {"no_more_likely": "sums the tables no more likely than the one seen", "doubled": "doubles the smaller tail"}
_HANDLINGS: dict[Handling, str] = {"drop": "left out", True: "counted as an event", False: "counted as a non-event"}
