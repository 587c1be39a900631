"""The options and statistics of a candidate ranking."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from prespec.analyses.base import COUNT, SHARE, Analysis, Offer
from prespec.analyses.ranking.gates import Filled, Layers
from prespec.errors import joined, listed
from prespec.gates.automatic import Integrity
from prespec.gates.base import Gate, Panels
from prespec.stats.ranking.settings import (
    COMPONENTS,
    FRONT_COMPONENTS,
    METHODS,
    WEIGHT_PROFILES,
    MissingRule,
    Relation,
    check_choice,
    complete_weights,
    front_components_of,
)
from prespec.syntax.model import Identifier, LabelSet, PositiveCount, Text, as_validator
from prespec.syntax.proving import Range
from prespec.tables.declarations import ColumnType
from prespec.tables.scope import LABEL, NUMERIC, Scope

KEYS = {
    "effects": ("feature", "cohort", "modality", "contrast"),
    "detection": ("feature", "cohort"),
    "source": ("feature",),
    "truth": ("feature",),
}
VALUES: dict[str, tuple[str, tuple[ColumnType, ...]]] = {
    "effects": ("estimate", NUMERIC),
    "detection": ("detected", ("boolean",)),
    "source": ("source_score", NUMERIC),
    "truth": ("truth", ("boolean",)),
}
_RELATIONS = {
    "concordant": "is expected to agree with the other modalities",
    "inverse": "is expected to oppose the other modalities",
    "agnostic": "may agree with the other modalities or oppose them",
    "exclude": "takes no part in concordance",
}


def _profile(given: Any) -> Any:
    if isinstance(given, str):
        check_choice("weight profile", given, tuple(WEIGHT_PROFILES))
        return dict(WEIGHT_PROFILES[given])
    return given


def _front(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(front_components_of(names)))


Weights = Annotated[
    dict[Text, Annotated[float, Field(ge=0)]],
    BeforeValidator(as_validator(_profile), json_schema_input_type=dict[str, float] | str),
    AfterValidator(as_validator(complete_weights)),
]


class Ranking(Analysis):
    """Ranks features by a geometric score of eight components, and writes a panel for a later audit to freeze."""

    kind: Literal["ranking"] = Field(description="The analysis's kind.")
    effects: Identifier = Field(
        "",
        description="The dataset of effects: `feature`, `cohort`, `modality`, `contrast`, `estimate` and, optionally, "
        "`std_error`. May be left out where there is one.",
    )
    detection: Identifier | None = Field(None, description="A dataset of `feature`, `cohort` and a boolean `detected`.")
    source: Identifier | None = Field(None, description="A dataset of `feature` and a `source_score` from 0 to 1.")
    truth: Identifier | None = Field(
        None, description="A dataset of `feature` and a boolean `truth`, to judge the methods by."
    )
    target_modality: Text | None = Field(
        None, description="Where the marker will be measured. By default the one named like plasma, serum or blood."
    )
    target_relation: Relation = Field(
        "concordant", description="How the target modality is expected to relate to the others."
    )
    contrast_pairs: dict[Text, Text] = Field(
        default_factory=dict,
        description="For concordance only: the tissue contrast that each contrast of the target modality stands for.",
    )
    weights: Weights = Field(
        default_factory=dict,
        validate_default=True,
        description=f"Weights by component, each in place of its default; or one of {listed(WEIGHT_PROFILES)}.",
    )
    missing_components: MissingRule = Field(
        "zero",
        description="`zero` counts a component that a feature lacks as 0, if any feature has it. `skip` leaves it out, "
        "which lets absent evidence outrank bad evidence.",
    )
    fronts: bool = Field(True, description="Whether to compute Pareto fronts.")
    front_components: Annotated[LabelSet, AfterValidator(as_validator(_front))] = Field(
        _front(FRONT_COMPONENTS), description="The components that the fronts compare."
    )
    top_k: PositiveCount = Field(50, description="The size of the panel, and the cut for recall and for stability.")
    panel_order: Literal["score", "front"] = Field(
        "score", description="Fill the panel by score, or by front and then score."
    )
    leave_one_cohort_out: bool = Field(False, description="Rank again without each cohort in turn.")
    comparators: bool = Field(False, description="Also score the features by seven simpler methods.")
    weight_profiles: bool = Field(
        False, description="Also score them under each weight profile, and without each component."
    )

    @property
    def inputs(self) -> dict[str, str]:
        """The dataset given for each part."""
        return {part: name for part in KEYS if (name := getattr(self, part))}

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(METHODS) if self.comparators else (METHODS[-1],)

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        resolved = self.model_copy(update={"effects": scope.dataset(self.effects or None, "effects")})
        for part, name in resolved.inputs.items():
            declared, (value, types) = scope.datasets[scope.dataset(name, part)].declared, VALUES[part]
            for key in KEYS[part]:
                scope.column(name, key, part, role="feature" if key == "feature" else "design", types=LABEL)
            scope.column(name, value, part, role="outcome" if part == "effects" else None, types=types)
            if part == "effects" and "std_error" in declared:
                scope.column(name, "std_error", part, types=NUMERIC)
            if part == "effects" and scope.datasets[name].with_role("outcome") not in (
                [],
                [value],
                [value, "std_error"],
            ):
                scope.report("S103", f"`{name}` may have no outcome but `{value}` and `std_error`", part)
        scope.settle()
        if self.source:
            low, high = scope.datasets[self.source].declared["source_score"].range or (0, 1)
            if low is None or high is None or low < 0 or high > 1:
                scope.report("S103", "the `range` of `source_score` must lie within 0 and 1", "source")
        if self.target_modality:
            scope.label(resolved.effects, "modality", self.target_modality, "target_modality")
        if self.panel_order == "front" and not self.fronts:
            scope.report(
                "S301", "the panel cannot be filled by front without fronts", "panel_order", help="set `fronts: true`"
            )
        present = {"observability": self.detection, "source": self.source}
        if not any(weight for component, weight in self.weights.items() if present.get(component, True)):
            scope.report("S301", "every component that has a weight lacks its dataset", "weights")
        return resolved

    def describe(self) -> Iterable[str]:
        yield f"A ranking of the features in dataset {self.effects}, by a weighted geometric mean of eight components."
        yield f"The weights are {joined(f'{name} {self.weights[name]:.3g}' for name in COMPONENTS)}."
        yield (
            "A component that a feature lacks counts as 0, if any feature has it."
            if self.missing_components == "zero"
            else "A component that a feature lacks is left out, so absent evidence can outrank bad evidence."
        )
        target = self.target_modality or "the one named like plasma, serum or blood"
        yield f"The target modality, {target}, {_RELATIONS[self.target_relation]}."
        if self.contrast_pairs:
            pairs = (f"{own} is paired with {other}" for own, other in sorted(self.contrast_pairs.items()))
            yield f"For concordance, {joined(pairs)}."
        if self.fronts:
            yield f"Pareto fronts compare {joined(self.front_components)}."
        order = "score" if self.panel_order == "score" else "front and then score"
        yield f"The panel is the best {self.top_k} features that have a direction, by {order}."
        yield "The feature in place i has the weight 1/log2(i + 1)."
        if self.leave_one_cohort_out:
            yield "The ranking is redone without each cohort in turn. A feature that vanishes takes the last rank."
        if self.truth:
            yield f"AUROC, average precision and recall against dataset {self.truth} judge {joined(self.methods)}."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        offers = {
            "features": Offer("number of features ranked", {"value": COUNT}, headline=True),
            "candidates": Offer("number of features with a direction", {"value": COUNT}),
            "panel_size": Offer("number of features in the panel", {"value": COUNT}, headline=True),
        }
        if self.fronts:
            offers["first_front"] = Offer("number of features on the first front", {"value": COUNT}, headline=True)
        if self.leave_one_cohort_out:
            offers["stability"] = Offer(
                f"share of folds that keep a panel feature in the top {self.top_k}", {"value": SHARE}, headline=True
            )
            offers["worst_rank"] = Offer("worst rank of a panel feature in any fold", {"value": COUNT})
        metrics = {"auroc": "AUROC", "auprc": "average precision", "recall": f"top-{self.top_k} recall"}
        for method in self.methods if self.truth else ():
            for metric, words in metrics.items():
                offers[f"{metric}[{method}]"] = Offer(
                    f"{words} of {method}", {"value": SHARE}, headline=method == METHODS[-1]
                )
        return offers

    def integrity(self) -> list[Integrity]:
        return [Integrity(dataset=name, keys=(KEYS[part],)) for part, name in self.inputs.items()]

    def ranges(self) -> dict[tuple[str, str], Range]:
        return {(self.source, "source_score"): SHARE} if self.source else {}

    def named_labels(self) -> dict[tuple[str, str], tuple[str, ...]]:
        return {
            (self.effects, "modality"): (self.target_modality,) if self.target_modality else (),
            (self.effects, "contrast"): (*self.contrast_pairs, *self.contrast_pairs.values()),
        }

    def read_by_name(self) -> set[tuple[str, str]]:
        joined_on = {(name, "feature") for name in self.inputs.values() if len(self.inputs) > 1}
        return {(self.effects, "modality"), (self.effects, "contrast"), *joined_on}

    def gates(self) -> dict[str, Gate]:
        layers = Layers(
            dataset=self.effects,
            target=self.target_modality,
            pairs=self.contrast_pairs,
            cohorts=2 if self.leave_one_cohort_out else 1,
        )
        return {"layers": layers} | ({"detected": Filled(dataset=self.detection)} if self.detection else {})
