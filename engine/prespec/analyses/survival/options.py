"""The options and statistics of a time-to-event comparison."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from prespec.analyses.base import ANY, COUNT, NOT_NEGATIVE, SHARE, Offer
from prespec.analyses.endpoints import IF_MISSING, TwoArms
from prespec.analyses.formulas import BOOLEAN_LEVELS, Fits, coefficients_of
from prespec.errors import joined, percent
from prespec.gates.base import Gate, Panels
from prespec.syntax.model import Labels, LabelSet, Text, as_list, distinct
from prespec.syntax.proving import Range
from prespec.tables.scope import NUMERIC, Scope

Time = Annotated[float, Field(gt=0)]
Times = Annotated[
    tuple[Time, ...],
    BeforeValidator(as_list, json_schema_input_type=tuple[Time, ...] | Time),
    AfterValidator(distinct),
    AfterValidator(lambda times: tuple(sorted(times))),
]
_SIDES = {"two_sided": "two-sided", "greater": "one-sided, for more {}", "less": "one-sided, for less {}"}


def spelt(time: float) -> str:
    """A time as a statistic's key holds it."""
    return repr(time).removesuffix(".0")


class Survival(TwoArms):
    """The time to an event in two arms: Kaplan-Meier curves, the log-rank test, a Cox model and restricted means."""

    kind: Literal["survival"] = Field(description="The analysis's kind.")
    time: Text = Field(
        description="The outcome that holds the time to the event or to censoring. It may not be negative."
    )
    event: Text = Field(description="The boolean outcome that is true for an event, and false for a censored row.")
    strata: LabelSet = Field((), description="Columns whose combinations stratify the log-rank test and the Cox model.")
    covariates: LabelSet = Field((), description="Columns that the Cox model adjusts for.")
    factors: dict[Text, Labels] = Field(
        default_factory=dict,
        description="The levels of the covariates that are not numbers. It follows from `columns`.",
    )
    ties: Literal["efron", "breslow"] = Field(
        "efron", description="How the Cox model treats tied events. R's default is `efron`, and SAS's `breslow`."
    )
    interval: Literal["log_log", "log"] = Field(
        "log_log", description="The scale of a curve's limits. SAS's default is `log_log`, and R's `log`."
    )
    times: Times = Field((), description="The times at which survival is estimated and compared.")
    horizon: Time | None = Field(None, description="The time up to which the restricted mean is taken.")
    alternative: Literal["two_sided", "greater", "less"] = Field(
        "two_sided",
        description="The side of the log-rank test and of the Cox model's tests and intervals. It is about the hazard: "
        "`less` tests for a lower one in the case arm, and gives only an upper limit.",
    )
    survival_alternative: Literal["two_sided", "greater", "less"] | None = Field(
        None,
        description="The side of the differences in survival and restricted mean: `greater` tests for longer survival "
        "in the case arm. It must be stated if they are asked for and `alternative` is one-sided.",
    )
    if_missing: Literal["drop"] = Field(
        description=f"Rows that lack a column of this analysis are left out of all of it, and counted. {IF_MISSING}"
    )

    @property
    def terms(self) -> tuple[tuple[str, ...], ...]:
        return tuple((name,) for name in self.covariates)

    @property
    def coefficients(self) -> dict[str, tuple[str, ...]]:
        """Those that a rule may read, with their columns. The arm's comes first."""
        named = coefficients_of(self.terms, self.factors, {})
        return {f"{self.group}={self.case}": (self.group,)} | {name: term for name, term in named.items() if term}

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        armed = self.with_arms(scope)
        scope.column(armed.dataset, self.time, "time", role="outcome", types=NUMERIC)
        scope.column(armed.dataset, self.event, "event", role="outcome", types=["boolean"])
        for name in self.strata:
            scope.column(armed.dataset, name, "strata", role="design")
        for name in self.covariates:
            scope.column(armed.dataset, name, "covariates", role="covariate")
        scope.settle()
        armed._check_meaning(scope)
        columns = {name: scope.datasets[armed.dataset].declared[name] for name in self.covariates}
        factors = {
            name: BOOLEAN_LEVELS if of.type == "boolean" else of.levels or ()
            for name, of in columns.items()
            if not of.numeric
        }
        if self.factors and self.factors != factors:
            scope.report("S301", "these are not the declared levels", "factors", help="leave `factors` out")
        scope.settle()
        side = (self.survival_alternative or "two_sided") if self.times or self.horizon else None
        return armed.model_copy(update={"factors": factors, "survival_alternative": side})

    def _check_meaning(self, scope: Scope) -> None:
        for option, names in {"strata": self.strata, "covariates": self.covariates}.items():
            if self.group in names:
                scope.report("S301", f"`{self.group}` holds the arms, so it cannot be among the {option}", option)
        for name in self.covariates:
            if scope.datasets[self.dataset].declared[name].type == "date":
                scope.report("S103", f"`{name}` is a date, and a covariate needs numbers or labels", "covariates")
        for name in sorted(set(self.strata) & set(self.covariates)):
            scope.report("S301", f"`{name}` is a stratum, so it has no effect to fit", "covariates", help="keep one")
        time = scope.datasets[self.dataset].declared[self.time]
        if time.centre:
            scope.report("S301", f"centring `{self.time}` makes times negative", "time", help="remove its `centre`")
        if time.range and (time.range[0] is None or time.range[0] < 0):
            scope.report("S301", f"the `range` of `{self.time}` allows negative times", "time", help="start it at 0")
        if self.alternative != "two_sided" and (self.times or self.horizon) and not self.survival_alternative:
            message = "`alternative` is about the hazard, so the differences in survival need a side of their own"
            mirror = "greater" if self.alternative == "less" else "less"
            help = f"for the same claim, add `survival_alternative: {mirror}`: a lower hazard is longer survival"
            scope.report("S102", message, "alternative", help=help)

    def ranges(self) -> dict[tuple[str, str], Range]:
        return {(self.dataset, self.time): NOT_NEGATIVE}

    def gates(self) -> dict[str, Gate]:
        fits = Fits(dataset=self.dataset, terms=self.terms, factors=self.factors)
        return super().gates() | ({} if all(self.factors.values()) else {"size": fits})

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return super().named_labels() | {
            (self.dataset, name): levels for name, levels in self.factors.items() if levels
        }

    def allows_for(self) -> dict[str, set[str]]:
        return {self.dataset: {*self.strata, *self.covariates}}

    def describe(self) -> Iterable[str]:
        yield f"The time to an event in {self.case} against {self.reference}, in dataset {self.dataset}."
        yield f"The time is {self.time}, and a row is censored there unless {self.event} is true."
        yield "A row censored at the time of an event is still at risk for it."
        stratified = f", both stratified by {joined(self.strata)}" * bool(self.strata)
        yield f"The arms are compared by the log-rank test and by a Cox model{stratified}."
        adjusted = f"adjusts for {joined(self.covariates)}" if self.covariates else "has no covariates"
        yield (
            f"The Cox model {adjusted}, treats ties by {self.ties.capitalize()}'s method, and has Wald intervals and "
            f"tests. Its hazard ratio is {self.case} over {self.reference}."
        )
        yield f"Those tests and {percent(self.level)} intervals are {_SIDES[self.alternative].format('hazard')}."
        if self.alternative != "two_sided":
            yield "The score test of all the coefficients has no direction."
        times = f" and survival at {joined(map(spelt, self.times))}" * bool(self.times)
        yield (
            f"Each arm's median{times} {'come' if times else 'comes'} from its Kaplan-Meier curve, which ignores "
            f"strata and covariates. It has two-sided limits on the {self.interval.replace('_', '-')} scale, "
            "from Greenwood's variance."
        )
        if self.horizon:
            yield f"The restricted mean, with two-sided limits, is that curve's area up to {spelt(self.horizon)}."
        if self.survival_alternative:
            yield (
                f"Differences are {self.case} minus {self.reference}, with normal tests and intervals that are "
                f"{_SIDES[self.survival_alternative].format('survival')}. Beyond an arm's last follow-up they are "
                "undefined, unless its curve has reached 0."
            )
        yield "Rows that lack any of these columns are left out of every statistic, and counted."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        return self._hazards() | self._differences() | self._of_arm(self.case) | self._of_arm(self.reference)

    def _hazards(self) -> dict[str, Offer]:
        arms, test = (self.group,), {"value": NOT_NEGATIVE, "df": COUNT, "p": SHARE}
        offers = {
            "hazard_ratio": Offer("hazard ratio", self.effect(NOT_NEGATIVE), headline=True, contrasts=arms),
            "log_rank": Offer("log-rank chi-square", test, headline=True, contrasts=arms),
            "log_rank_z": Offer("log-rank z", {"value": ANY}, contrasts=arms),
            "log_rank_variance": Offer("log-rank variance", {"value": NOT_NEGATIVE}),
        }
        for name, columns in self.coefficients.items():
            offers[f"coef[{name}]"] = Offer(f"log hazard ratio for {name}", self.effect(se=True), contrasts=columns)
        return offers | {
            "score_test": Offer("Cox model's score chi-square", test, contrasts=(*arms, *self.covariates)),
            "log_likelihood": Offer("partial log-likelihood", {"value": Range(high=0)}),
            "log_likelihood_null": Offer("partial log-likelihood with no effects", {"value": Range(high=0)}),
        }

    def _differences(self) -> dict[str, Offer]:
        sided, arms, offers = self.model_copy(update={"alternative": self.survival_alternative}), (self.group,), {}
        if self.horizon:
            words = f"difference in restricted mean to {spelt(self.horizon)}"
            fields = sided.effect(se=True) | {"value": Range(-self.horizon, self.horizon)}
            offers["rmst_difference"] = Offer(words, fields, headline=True, contrasts=arms)
        for time in map(spelt, self.times):
            fields = sided.effect(se=True) | {"value": Range(-1, 1)}
            offers[f"survival_difference[{time}]"] = Offer(f"difference in survival at {time}", fields, contrasts=arms)
        return offers

    def _of_arm(self, arm: str) -> dict[str, Offer]:
        interval, count = ("value", "low", "high"), {"value": COUNT}
        offers = {
            f"n[{arm}]": Offer(f"number analysed in {arm}", count, headline=True, contrasts=()),
            f"events[{arm}]": Offer(f"number of events in {arm}", count, headline=True),
            f"expected[{arm}]": Offer(f"number of events expected in {arm}", {"value": NOT_NEGATIVE}),
            f"median[{arm}]": Offer(f"median time in {arm}", dict.fromkeys(interval, NOT_NEGATIVE)),
        }
        if self.horizon:
            fields = dict.fromkeys(interval, ANY) | {"value": Range(0, self.horizon), "se": NOT_NEGATIVE}
            offers[f"rmst[{arm}]"] = Offer(f"restricted mean to {spelt(self.horizon)} in {arm}", fields)
        for time in map(spelt, self.times):
            fields = dict.fromkeys(interval, SHARE) | {"se": NOT_NEGATIVE}
            offers[f"survival[{arm}:{time}]"] = Offer(f"survival at {time} in {arm}", fields)
            offers[f"at_risk[{arm}:{time}]"] = Offer(f"number at risk at {time} in {arm}", count)
        return offers
