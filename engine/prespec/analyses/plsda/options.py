"""The options and statistics of a multiblock PLS-DA."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from prespec.analyses.base import COUNT, SHARE, Offer, OnOneDataset
from prespec.errors import counted
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate, Panels
from prespec.records.results import GateResult
from prespec.syntax.model import Share, Slug, Text
from prespec.syntax.proving import Range
from prespec.tables.scope import LABEL, NUMERIC, Scope

if TYPE_CHECKING:
    from prespec.tables.view import View

PER_COMPONENT = {
    "block_correlation": ("correlation between blocks", Range(-1, 1)),
    "class_correlation": ("correlation with the classes", Range(-1, 1)),
    "explained": ("share of variance explained", SHARE),
}


class Plsda(OnOneDataset):
    """Multiblock PLS-DA: scores features by how closely they follow the classes in every block of matched samples."""

    kind: Literal["plsda"] = Field(description="The analysis's kind.")
    components: int = Field(2, ge=1, le=50, description="How many components are fitted.")
    link: Share = Field(
        0.1, description="The weight of agreement between two blocks, where agreement with the classes weighs 1."
    )
    panel: Slug | None = Field(None, description="A panel whose features' scores are recorded, for rules to read.")
    feature: Text = Field("", description="The column of feature names. By default the only one with that role.")
    sample: Text = Field("", description="The column of sample names. By default the only `id`.")
    block: Text = Field("", description="The column of block names, such as assays. By default the only `design`.")
    group: Text = Field("", description="The column of classes. By default the only treatment.")
    outcome: Text = Field("", description="The column of measurements. By default the only outcome.")

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        dataset = scope.dataset(self.dataset or None)
        columns = {
            "feature": scope.column(dataset, self.feature or None, "feature", role="feature", types=LABEL),
            "sample": scope.column(dataset, self.sample or None, "sample", role="id", types=LABEL),
            "block": scope.column(dataset, self.block or None, "block", role="design", types=LABEL),
            "group": scope.column(dataset, self.group or None, "group", role="treatment", types=LABEL),
            "outcome": scope.column(dataset, self.outcome or None, "outcome", role="outcome", types=NUMERIC),
        }
        scope.settle()
        if len(set(columns.values())) < len(columns):
            scope.refuse("S103", "`feature`, `sample`, `block` and `group` must be four different columns")
        for option in ("block", "group"):
            if len(scope.datasets[dataset].declared[columns[option]].levels or ()) == 1:
                message = f"this needs at least 2 labels in `{columns[option]}`, and only one is declared"
                scope.report("S301", message, help="add the others to its `levels`")
        if self.panel:
            scope.panel(self.panel, "panel")
        return self.model_copy(update={"dataset": dataset, **columns})

    def describe(self) -> Iterable[str]:
        yield f"A multiblock PLS-DA of {self.outcome} in dataset {self.dataset}, with the classes of {self.group}."
        yield f"Each {self.block} is a block. Only the features common to all blocks are used, each standardised."
        yield (
            f"The fit has {counted(self.components, 'component')}. Agreement between two blocks weighs {self.link:g}, "
            "and agreement of a block with the classes 1."
        )
        yield (
            "Within a block, features are ranked by the length of their loadings. A feature's score is the geometric "
            "mean of its ranks as shares, so that 1 is the strongest in every block."
        )
        yield "The fit sees the classes and is not cross-validated, so its correlations can be high by chance alone."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {
            f"n_{what}": Offer(f"number of {what} analysed", {"value": COUNT}, headline=what in ("samples", "features"))
            for what in ("samples", "features", "blocks", "classes")
        }
        for number in range(1, self.components + 1):
            for name, (words, limits) in PER_COMPONENT.items():
                label = f"{words}, component {number}"
                offers[f"{name}[{number}]"] = Offer(label, {"value": limits}, headline=number == 1)
        return offers | {f"score[{name}]": Offer(f"score of {name}", {"value": SHARE}) for name in self.named(panels)}

    def named(self, panels: Panels) -> tuple[str, ...]:
        """The features whose scores are recorded."""
        return panels[self.panel].features if self.panel else ()

    def integrity(self) -> list[Integrity]:
        key = (self.block, self.feature, self.sample)
        return [Integrity(dataset=self.dataset, keys=(key,), labelled_once=((self.sample, self.group),))]

    def gates(self) -> dict[str, Gate]:
        return {"matched_blocks": MatchedBlocks(dataset=self.dataset, analysis=self)}


class MatchedBlocks(Gate):
    """The blocks form one complete array, large enough to fit."""

    analysis: Plsda

    def describe(self) -> str:
        analysis = self.analysis
        among = f", among them all of panel {analysis.panel}" if analysis.panel else ""
        return (
            f"There are at least 2 blocks, 2 classes, {analysis.components + 1} samples and "
            f"{max(2, analysis.components)} features common to all blocks{among}; every sample has a class, "
            "and a value of each common feature in each block"
        )

    def judge(self, view: "View", panels: Panels) -> GateResult:
        from prespec.analyses.plsda.layout import layout

        analysis = self.analysis
        laid = layout(analysis, view.table)
        counts = laid.counts
        least = {"blocks": 2, "classes": 2, "samples": analysis.components + 1, "features": max(2, analysis.components)}
        faults = [
            f"too few {'common ' * (what == 'features')}{what}: {counts[what]:,} of the {need} needed"
            for what, need in least.items()
            if counts[what] < need
        ]
        if unlabelled := view.empty([analysis.group]):
            faults.append(f"{analysis.group} is empty in {counted(unlabelled, 'row')}")
        if view.distinct([analysis.block, analysis.sample]) < counts["blocks"] * counts["samples"]:
            faults.append("the blocks do not hold the same samples")
        elif (gaps := counts["blocks"] * counts["samples"] * counts["features"] - len(laid.rows)) > 0:
            faults.append(f"the common features lack {counted(gaps, 'value')}")
        if absent := set(analysis.named(panels)).difference(laid.features):
            faults.append(f"some block lacks {counted(len(absent), 'feature')} of panel {analysis.panel}")
        return GateResult(passed=not faults, summary="; ".join(faults) or "the blocks match", counts=counts)
