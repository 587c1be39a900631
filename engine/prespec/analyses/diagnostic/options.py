"""The options and statistics of a diagnostic accuracy study."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from prespec.analyses.base import COUNT, NOT_NEGATIVE, SHARE, Offer
from prespec.analyses.chaining import origin
from prespec.analyses.endpoints import IF_MISSING, Endpoint, Spelt
from prespec.analyses.formulas import MEASURED
from prespec.gates.base import Gate, Panels
from prespec.syntax.direction import Moves
from prespec.syntax.model import Text
from prespec.syntax.proving import Range
from prespec.tables.scope import Scope

if TYPE_CHECKING:
    from prespec.tables.view import View

SHARES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
    "accuracy": "share called correctly",
}
RATIOS = {"lr_positive": "positive likelihood ratio", "lr_negative": "negative likelihood ratio"}
CELLS = ("true_positives", "false_negatives", "false_positives", "true_negatives")

_AT_THE_CUT_OFF = Moves(
    dict.fromkeys(
        (*SHARES, *RATIOS, *CELLS, *(f"{name}.{end}" for name in SHARES | RATIOS for end in ("low", "high"))), 0
    )
)
_IF_MISSING = {
    "drop": "Rows that lack the truth or a marker are left out and counted.",
    "negative": "A missing marker counts as negative, and ranks as less like a case than any value.",
    "positive": "A missing marker counts as positive, and ranks as more like a case than any value.",
    "wrong": "A missing marker counts as a wrong call, and takes the worst rank for its row.",
}


class _Spelt(Spelt):
    """No gate sees the labels of an outcome. Its `levels` hold them instead."""

    def _faults(self, view: "View") -> Iterator[str]:
        if all(view.dataset.declared[name].role != "outcome" for name in self.labels):
            yield from super()._faults(view)


class Diagnostic(Endpoint):
    """The area under a marker's ROC curve, its accuracy at a frozen cut-off, and its lead over a second marker."""

    kind: Literal["diagnostic"] = Field(description="The analysis's kind.")
    truth: Text = Field(description="The column that says who has the condition: a boolean, or labels.")
    case: Text | None = Field(None, description="If `truth` holds labels, the one that has the condition.")
    reference: Text | None = Field(None, description="And the one that does not. Rows with any other are left out.")
    marker: Text = Field(description="A column, or one that an analysis provides, such as `index.composite`.")
    direction: Literal["higher", "lower"] = Field(
        description="Which values of the marker speak for a case. It is never chosen from the data."
    )
    threshold: Annotated[float | None, _AT_THE_CUT_OFF] = Field(
        None, description="The cut-off, in the marker's prepared units. A boolean marker needs none."
    )
    at_threshold: Literal["positive", "negative"] = Field("positive", description="The call for a value equal to it.")
    comparator: Text | None = Field(None, description="A second marker of the same rows, whose area is subtracted.")
    comparator_direction: Literal["higher", "lower"] | None = Field(
        None, description="The comparator's `direction`. By default the marker's."
    )
    interval: Literal["clopper_pearson", "wilson"] = Field(
        "clopper_pearson", description="The interval of sensitivity, specificity and the other shares."
    )
    auc_interval: Literal["wald", "logit"] = Field(
        "wald", description="The scale of an area's interval and test. `logit` covers better near 1 in small samples."
    )
    if_missing: Literal["drop", "negative", "positive", "wrong"] = Field(
        description=f"For a row with no marker: leave it out, or count it as negative, positive or wrong. {IF_MISSING}"
    )

    @property
    def markers(self) -> dict[str, str]:
        """By the option that names each."""
        return {"marker": self.marker} | ({"comparator": self.comparator} if self.comparator else {})

    @property
    def _labels(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.case, self.reference)))

    def reads(self) -> set[str]:
        return {name.partition(".")[0] for name in self.markers.values() if "." in name}

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        scope.column(dataset, self.truth, "truth", types=("boolean", "label"))
        scope.settle()
        self._check_labels(scope, dataset)
        for option, name in self.markers.items():
            self._check_marker(scope, dataset, option, name)
        if self.comparator == self.marker:
            scope.report("S301", "a marker cannot be compared with itself", "comparator")
        if self.comparator_direction and not self.comparator:
            scope.report("S102", "there is no `comparator` to have this direction", "comparator_direction")
        column = scope.datasets[dataset].declared.get(self.marker)
        boolean = column is not None and column.type == "boolean"
        if boolean and self.threshold not in (None, 0.5):
            scope.report("S301", f"`{self.marker}` is a boolean, so it has no cut-off", "threshold", help="remove it")
        scope.settle()
        implied = {
            "dataset": dataset,
            "threshold": 0.5 if boolean else self.threshold,
            "comparator_direction": self.comparator and (self.comparator_direction or self.direction),
        }
        return self.model_copy(update=implied)

    def _check_labels(self, scope: Scope, dataset: str) -> None:
        truth, given = scope.datasets[dataset].declared[self.truth], {"case": self.case, "reference": self.reference}
        if truth.type == "boolean":
            for option in filter(given.get, given):
                scope.report("S301", f"`{self.truth}` is a boolean, and true is a case", option, help="remove this")
        elif self.case is None or self.reference is None:
            message = f"`{self.truth}` holds labels, so `case` and `reference` must say which is which"
            scope.report("S102", message, "truth", help="or declare it with `type: boolean`")
        elif self.case == self.reference:
            scope.report("S301", "a group cannot be compared with itself", "reference")
        elif truth.role == "outcome" and not truth.levels:
            message = f"the outcome `{self.truth}` needs `levels`, or no gate could catch a misspelt label"
            scope.report("S102", message, "truth", help="declare them with the column")
        else:
            scope.label(dataset, self.truth, self.case, "case")
            scope.label(dataset, self.truth, self.reference, "reference")

    def _check_marker(self, scope: Scope, dataset: str, option: str, name: str) -> None:
        declared = scope.datasets[dataset].declared
        if name in declared or "." not in name:
            # Unless one of the two is an outcome, nothing keeps their association unseen.
            role: Literal["outcome"] | None = None if declared[self.truth].role == "outcome" else "outcome"
            made_from = frozenset([scope.column(dataset, name, option, role=role, types=MEASURED)])
        elif (source := origin(scope, name, option)).dataset != dataset:
            message = f"`{name}` follows the rows of `{source.dataset}`, and this analysis reads `{dataset}`"
            scope.refuse("S301", message, option, help="give both the same `dataset`")
        else:
            made_from = source.made_from
        if self.truth in made_from:
            scope.report("S103", f"the truth `{self.truth}` also enters the {option}", option)

    def gates(self) -> dict[str, Gate]:
        return {"labels": _Spelt(dataset=self.dataset, labels={self.truth: self._labels})} if self._labels else {}

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {(self.dataset, self.truth): self._labels} if self._labels else {}

    def allows_for(self) -> dict[str, set[str]]:
        return {self.dataset: set()}

    def describe(self) -> Iterable[str]:
        truth = (
            f"{self.case} from {self.reference} in {self.truth}" if self._labels else f"whether {self.truth} is true"
        )
        yield f"How well {self.marker} tells {truth}, in dataset {self.dataset}."
        yield (
            f"{self.direction.capitalize()} values speak for a case, and the area under the ROC curve is never "
            "flipped. Ties count a half. Its interval, and its test against one half, use DeLong's error on the "
            f"{'logit' if self.auc_interval == 'logit' else 'plain'} scale."
        )
        if self.comparator:
            yield (
                f"The area of {self.comparator}, whose {self.comparator_direction} values speak for a case, is "
                "subtracted from it, with DeLong's paired test on the same rows."
            )
        if self.threshold is not None:
            side = "at or " * (self.at_threshold == "positive") + ("above" if self.direction == "higher" else "below")
            method = "Wilson" if self.interval == "wilson" else "exact Clopper-Pearson"
            yield (
                f"A row is called positive if its marker is {side} {self.threshold:.15g}. Shares have {method} "
                "intervals, and likelihood ratios normal ones on the log scale. Predictive values hold only at this "
                "study's share of cases."
            )
        yield self.sides_in_words()
        if self.threshold is not None and self.alternative != "two_sided":
            yield "Each share and each likelihood ratio has only that limit too."
        yield _IF_MISSING[self.if_missing] + " Rows that lack the truth are left out and counted." * (
            self.if_missing != "drop"
        )

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        area, truth, count = self.effect(SHARE, se=True), (self.truth,), {"value": COUNT}
        offers = {"auc": Offer("AUROC", area, headline=True, contrasts=truth)}
        if self.comparator:
            offers["comparator_auc"] = Offer(f"AUROC of {self.comparator}", area, contrasts=truth)
            difference = self.effect(Range(-1, 1), se=True)
            offers["difference"] = Offer("difference in AUROC", difference, headline=True, contrasts=truth)
        if self.threshold is not None:
            for name, words in (SHARES | RATIOS).items():
                fields = self.effect(SHARE if name in SHARES else NOT_NEGATIVE, p=False)
                offers[name] = Offer(words, fields, headline=name in ("sensitivity", "specificity"))
            offers |= {name: Offer(f"number of {name.replace('_', ' ')}", count) for name in CELLS}
        return offers | {
            "n_case": Offer("number of cases analysed", count, headline=True, contrasts=truth),
            "n_reference": Offer("number of references analysed", count, headline=True, contrasts=truth),
        }
