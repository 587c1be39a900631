"""The answer of a rehearsal: how often a spec gave each verdict on simulated data."""

from typing import TYPE_CHECKING

from pydantic import ConfigDict, Field

from prespec.records.base import Part, Record, Sha256, frame_of

if TYPE_CHECKING:
    import pandas as pd

POWER = 0.8
"""The share of PASS for which the smallest effect and size are found."""
MISHAPS = {
    "missing": "{:.0%} of values missing",
    "dropout": "{:.0%} drop out",
    "lost_coverage": "{:.0%} of features lost",
    "stray_label": "{:.0f} with a stray label",
}
"""Each in words, given its severity."""


class Binding(Part):
    kind: str = Field(description="`gate` or `criterion`.")
    name: str = Field(description="The gate's name, or the rule.")
    share: float = Field(description="Of all replicates, those in which it failed or was unknown.")
    alone: float = Field(description="Those in which nothing else did.")


class Scenario(Part):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    effect: float = Field(description="The planted effect, on the rehearsal's scale.")
    size: int = Field(description="Units in the smallest arm, or in all where a unit has every arm.")
    mishap: str | None = Field(description="What went wrong with the data, if anything.")
    severity: float | None = Field(description="The mishap's share, or its number of units.")
    passed: float = Field(alias="pass", description="The share of replicates that gave PASS.")
    fail: float = Field(description="The share that gave FAIL.")
    inconclusive: float = Field(description="The share that gave INCONCLUSIVE.")
    intervals: dict[str, tuple[float, float]] = Field(description="Wilson's 95% interval for each of those shares.")
    reasons: dict[str, float] = Field(description="The share that was INCONCLUSIVE for each reason.")
    binding: tuple[Binding, ...] = Field(description="What stood in the way of PASS, commonest first.")
    secondary: dict[str, float] = Field(description="The share in which each secondary claim was reached and held.")

    @property
    def shares(self) -> dict[str, float]:
        return {"pass": self.passed, "fail": self.fail, "inconclusive": self.inconclusive}


class Point(Part):
    effect: float = Field(description="The effect.")
    size: int = Field(description="The sample size.")
    share: float = Field(description="The share of PASS there.")


class Rehearsal(Record):
    """How often a spec gives each verdict. It holds no data."""

    schema_name = "rehearsal"

    name: str = Field(description="The spec's name.")
    lock: Sha256 = Field(description="The digest of the spec that was rehearsed: that of its lock, made or not.")
    plan: Sha256 | None = Field(
        None, description="Once attached, the digest that the spec would have without `amends` and `post_hoc`."
    )
    analysis: str = Field(description="The analysis in which the effect was planted.")
    scale: str = Field(description="What an effect means.")
    no_effect: float = Field(description="The effect that is none, such as 0, or 1 for a ratio.")
    size: int = Field(description="The planned sample size.")
    unit: str = Field(description="What a size counts, in words.")
    replicates: int = Field(description="Simulated audits in each scenario.")
    data: dict[str, Sha256] = Field(description="The digest of each file that gave a layout.")
    assumptions: tuple[str, ...] = Field(description="What the simulation took for granted.")
    scenarios: tuple[Scenario, ...] = Field(description="Each combination of effect, size and mishap that was tried.")
    reached: dict[str, bool] = Field(description="Whether each verdict came up in any scenario.")
    false_pass: Point | None = Field(description="PASS at no effect, or at the rule's margin. Null if not tried.")
    power: Point | None = Field(description="PASS at the effect that is planned for, if there is one.")
    smallest_effect: Point | None = Field(description="Where PASS reaches 80%, if the effects tried bracket that.")
    smallest_size: Point | None = Field(description="Likewise among the sizes tried.")
    versions: dict[str, str] = Field(description="The platform, and the versions of Python and the libraries.")

    @property
    def curve(self) -> list[Scenario]:
        """The scenarios at the planned size in which nothing went wrong."""
        return [each for each in self.scenarios if each.size == self.size and not each.mishap]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each scenario."""
        columns = ("effect", "size", "mishap", "severity", "pass", "pass_low", "pass_high", "fail", "inconclusive")
        ends = (dict(zip(("pass_low", "pass_high"), each.intervals["pass"], strict=True)) for each in self.scenarios)
        return frame_of((each.model_dump() | end for each, end in zip(self.scenarios, ends, strict=True)), columns)

    def _repr_html_(self) -> str:
        from prespec.records.display import shown

        points = ("false_pass", "power", "smallest_effect", "smallest_size", "assumptions")
        rows = self.to_frame().astype(object).where(lambda cells: cells.notna(), None).to_dict("records")
        opening = {"rehearsal of": self.name, "effect": self.scale, "size": self.unit, "replicates": self.replicates}
        return shown(opening, rows, {name.replace("_", " "): getattr(self, name) for name in points})

    def scenario_at(self, point: Point | None) -> Scenario | None:
        found = (each for each in self.curve if point and (each.effect, each.passed) == (point.effect, point.share))
        return next(found, None)
