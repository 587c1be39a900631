"""The options and statistics of a frozen panel audit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import comb
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from prespec.analyses.base import ANY, COUNT, NOT_NEGATIVE, SHARE, Offer, OnOneDataset
from prespec.errors import joined, listed, suggestion
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate, Panels
from prespec.gates.group_counts import GroupCounts
from prespec.records.results import GateResult
from prespec.syntax.direction import Moves
from prespec.syntax.model import LabelSet, PositiveCount, Probability, Replicates, Slug, Text
from prespec.syntax.proving import Range
from prespec.tables.declarations import Dataset
from prespec.tables.scope import LABEL, NUMERIC, Scope

if TYPE_CHECKING:
    from prespec.tables.view import View


class PanelAudit(OnOneDataset):
    """Scores each sample on a frozen panel, and tests whether cases score above references."""

    kind: Literal["panel"] = Field(description="The analysis's kind.")
    panel: Slug = Field(description="The ranked panel, with weights.")
    candidates: Slug = Field(
        "", description="Every frozen feature; together they set the variance prior. By default the panel itself."
    )
    case: Text = Field(description="The group expected to score higher.")
    reference: Text = Field(description="The group it is compared with.")
    groups: LabelSet = Field(
        (),
        description="The groups that take part in eligibility, filling and scaling. By default all the declared "
        "levels, else the labels that a `group_counts` gate expects.",
    )
    size: PositiveCount = Field(10, description="How many eligible features are scored, taken in panel order.")
    min_detections_per_group: PositiveCount = Field(
        14, description="A feature is eligible if it has this many values in every group."
    )
    permutations: Annotated[Replicates, Moves({"auc.p": 0, "auc.mc_error": 0})] = Field(
        2000, description="Label shuffles for the one-sided p-value of the AUROC."
    )
    bootstrap: Annotated[Replicates, Moves({"auc.low": 0, "auc.high": 0})] = Field(
        1000, description="Resamples, within each group, for the AUROC's interval."
    )
    level: Annotated[Probability, Moves({"auc.low": -1, "auc.high": 1})] = Field(
        0.95, description="The level of the AUROC's two-sided percentile interval."
    )
    replication_p: Annotated[Probability, Moves({"replications": 1})] = Field(
        0.05, description="A feature replicates if it moves in its frozen direction with a two-sided p below this."
    )
    feature: Text = Field("", description="The column of feature names. By default the only one with that role.")
    sample: Text = Field("", description="The column of sample names. By default the only `id`.")
    group: Text = Field("", description="The column of group labels. By default the only treatment.")
    outcome: Text = Field("", description="The column of measurements. By default the only outcome.")

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        resolved = self.model_copy(
            update={
                "dataset": dataset,
                "candidates": self.candidates or self.panel,
                "feature": scope.column(dataset, self.feature or None, "feature", role="feature", types=LABEL),
                "sample": scope.column(dataset, self.sample or None, "sample", role="id", types=LABEL),
                "group": scope.column(dataset, self.group or None, "group", role="treatment", types=LABEL),
                "outcome": scope.column(dataset, self.outcome or None, "outcome", role="outcome", types=NUMERIC),
            }
        )
        scope.settle()
        if len({resolved.feature, resolved.sample, resolved.group}) < 3:
            scope.refuse("S103", "`feature`, `sample` and `group` must be three different columns")
        expected = resolved._expected(gates)
        groups = self.groups or scope.datasets[dataset].declared[resolved.group].levels or ()
        groups = groups or tuple(label for label, count in expected.items() if count)
        resolved = resolved.model_copy(update={"groups": tuple(sorted(groups))})
        resolved._check_groups(scope, expected)
        resolved._check_panel(scope)
        return resolved

    def _expected(self, gates: Mapping[str, Gate]) -> dict[str, int]:
        """Samples per group, where a gate fixes them."""
        counting = (self.dataset, self.group, self.sample)
        return {
            label: count
            for _, gate in sorted(gates.items())
            if isinstance(gate, GroupCounts) and (gate.dataset, gate.column, gate.unit) == counting
            for label, count in gate.expect.items()
        }

    def _check_groups(self, scope: Scope, expected: Mapping[str, int]) -> None:
        if not self.groups:
            help = f"declare them, as in `{self.group}: {{role: treatment, levels: [{self.case}, {self.reference}]}}`"
            scope.report(
                "S102", f"the groups of `{self.group}` are not known, and each takes part in scaling", help=help
            )
            return
        for option, label in (("case", self.case), ("reference", self.reference)):
            if label not in self.groups:
                scope.report("S101", f"`{label}` is not one of the groups", option, help=suggestion(label, self.groups))
        if self.case == self.reference:
            scope.report("S301", "a group cannot be compared with itself", "reference")
        for label in self.groups:
            scope.label(self.dataset, self.group, label, "groups")
        if scope.mistakes or not expected:
            return
        if absent := [group for group in self.groups if not expected.get(group)]:
            message = f"no feature can be eligible: a gate expects no sample in {listed(absent)}"
            scope.report("S301", message, "groups", help="add it to the expected counts, or leave it out of `groups`")
        elif small := [group for group in self.groups if expected[group] < self.min_detections_per_group]:
            scope.report(
                "S301",
                f"no feature can be eligible: it needs {self.min_detections_per_group} values in every group, "
                f"but {expected[small[0]]} samples are expected in `{small[0]}`",
                "min_detections_per_group",
                help="lower `min_detections_per_group`, or correct the expected counts",
            )

    def _check_panel(self, scope: Scope) -> None:
        panel, candidates = scope.panel(self.panel, "panel"), scope.panel(self.candidates, "candidates")
        if panel.weights is None:
            message = f"panel `{self.panel}` has no `rank_weight` column, so it cannot be scored"
            scope.report("S202", message, "panel", help="add that column; write 1 in each row for equal weights")
        if self.size > len(panel.features):
            message = f"{self.size} features can never be selected from the {len(panel.features)} of `{self.panel}`"
            scope.report("S301", message, "size", help="lower `size`, or freeze more features")
        frozen = dict(zip(candidates.features, candidates.directions, strict=True))
        if outside := [name for name in panel.features if name not in frozen]:
            scope.report("S202", f"`{self.candidates}` lacks the panel's {listed(outside)}", "candidates")
        if opposed := [
            name for name, sign in zip(panel.features, panel.directions, strict=True) if frozen.get(name) == -sign
        ]:
            message = f"`{self.panel}` and `{self.candidates}` disagree on the direction of {listed(opposed)}"
            scope.report("S202", message, "candidates")

    def describe(self) -> Iterable[str]:
        yield f"A frozen panel audit of {self.outcome} in dataset {self.dataset}: {self.case} against {self.reference}."
        yield (
            f"The first {self.size} features of panel {self.panel} that have at least {self.min_detections_per_group} "
            f"values in each of {joined(self.groups)} are selected."
        )
        yield (
            "Each has its gaps filled with its median and is standardised, over the samples of all those groups. "
            "A sample's score is their weighted mean, with the frozen weights and directions."
        )
        yield (
            f"The AUROC of the score takes {self.case} as positive and is never flipped. Its one-sided p-value comes "
            f"from {self.permutations:,} permutations of the labels, and its {self.level * 100:g}% percentile interval "
            f"from {self.bootstrap:,} bootstrap resamples within groups."
        )
        yield (
            f"A selected feature replicates if it moves in its frozen direction with a two-sided p below "
            f"{self.replication_p:g}, uncorrected for multiplicity, in a robust moderated t-test whose variance prior "
            f"comes from the features of panel {self.candidates}."
        )

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        expected = self._expected(gates)
        cases, references = expected.get(self.case), expected.get(self.reference)
        least_p = 1 / (self.permutations + 1)
        why_p = f"with {self.permutations:,} permutations, p is at least 1/{self.permutations + 1:,}"
        most, why_most = self.size, f"only the {self.size} selected features can replicate"
        if cases and references:
            # A p-value under half the exact one's floor needs a fluke of odds below a million to one.
            if cases + references < 100 and 100 * (ways := comb(cases + references, cases)) <= self.permutations:
                least_p = 0.5 / ways
                why_p = (
                    f"groups of {cases} and {references} can be labelled in {ways} ways, so p is near 1/{ways} at best"
                )
            if min(cases, references) < 3:
                most, why_most = 0, "a feature needs 3 values in each of the two groups to be tested"
        auc = {"value": SHARE, "low": SHARE, "high": SHARE, "p": Range(least_p, 1), "mc_error": NOT_NEGATIVE}
        effect = {"value": ANY, "se": NOT_NEGATIVE, "df": NOT_NEGATIVE, "p": SHARE}
        offers = {
            "auc": Offer("AUROC", auc, headline=True, why={"p": why_p}),
            "replications": Offer(
                "number of features replicated", {"value": Range(0, most, True)}, headline=True, why={"value": why_most}
            ),
            "n_case": Offer("number of cases scored", {"value": Range(0, cases, True) if cases else COUNT}),
            "n_reference": Offer(
                "number of references scored", {"value": Range(0, references, True) if references else COUNT}
            ),
            "n_unscored": Offer("number of cases and references with no score", {"value": COUNT}),
            **{f"effect[{name}]": Offer(f"effect of {name}", effect) for name in panels[self.panel].features},
        }
        return {name: replace(offer, contrasts=(self.group,)) for name, offer in offers.items()}

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {(self.dataset, self.group): self.groups}

    def integrity(self) -> list[Integrity]:
        key = (self.feature, self.sample)
        return [Integrity(dataset=self.dataset, keys=(key,), labelled_once=((self.sample, self.group),))]

    def gates(self) -> dict[str, Gate]:
        return {"complete_panel": CompletePanel(dataset=self.dataset, audit=self)}


class CompletePanel(Gate):
    """Enough panel features are eligible to fill the selected panel."""

    audit: PanelAudit

    def blind(self, dataset: Dataset) -> bool:
        return False

    def describe(self) -> str:
        audit = self.audit
        return (
            f"At least {audit.size} features of panel {audit.panel} have {audit.min_detections_per_group} "
            f"values or more in each of {', '.join(audit.groups)}"
        )

    def judge(self, view: "View", panels: Panels) -> GateResult:
        from prespec.analyses.panel.matrix import eligible

        return GateResult(passed=eligible(self.audit, view.table, panels[self.audit.panel].features) >= self.audit.size)
