"""Plant an area under the ROC curve, or a lead over a comparator, in markers that are normal with one SD.

Cases then lie `sqrt(2) * ndtri(area)` SDs from references (Hanley, 1988). Who is a case is the same in every replicate.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.diagnostic.options import Diagnostic
from prespec.analyses.planting import Needs, Planter, Scale, Setting
from prespec.analyses.variation import (
    LOGISTIC_SD,
    Groupings,
    Noise,
    Pilot,
    assume_sd,
    assume_share,
    mean_of,
    means_by,
    sd_within,
    usual_mean,
    usual_sd,
)
from prespec.errors import UsageError
from prespec.gates.base import Panels
from prespec.stats.endpoints.delong import delong
from prespec.tables.declarations import Dataset
from prespec.tables.table import Coded, Mask, Numbers, Table, Values, present


def needs(options: Diagnostic, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    for source in sorted(options.reads()):
        help = "name the analysis that should have the effect as `rehearsal.analysis`"
        raise UsageError(f"no effect can be planted in a marker that `{source}` computes", help)
    counted = isinstance(assumed.n, dict) and not assumed.n.keys().isdisjoint(_labels(options))
    return (
        Needs(options.truth, _labels(options))
        if counted or dataset.declared[options.truth].role != "outcome"
        else Needs()
    )


@dataclass(frozen=True)
class _Measured:
    sign: int
    sd: float
    anchor: float
    midway: bool = False
    """Whether `anchor` lies midway between the two classes. Otherwise it is the references' mean."""
    areas = (0.0, 1.0)

    def values(self, area: float, case: Mask, noise: Numbers) -> Numbers:
        apart = math.sqrt(2) * ndtri(min(max(area, 1e-9), 1 - 1e-9))
        return np.asarray(self.anchor + self.sign * self.sd * (noise + apart * (case - self.midway / 2)))


@dataclass(frozen=True)
class _YesOrNo:
    """Its area is the mean of its sensitivity and specificity. With no specificity given, the two are equal."""

    sign: int
    specificity: float | None = None

    @property
    def areas(self) -> tuple[float, float]:
        return (0, 1) if self.specificity is None else (self.specificity / 2, (1 + self.specificity) / 2)

    def values(self, area: float, case: Mask, noise: Numbers) -> Numbers:
        specificity = area if self.specificity is None else self.specificity
        cuts = ndtri(np.clip([specificity, 1 - (2 * area - specificity)], 0, 1))
        return np.asarray((noise > cuts[case.astype(np.intp)]) == (self.sign > 0), float)


class AreaPlanter(Planter):
    def __init__(self, options: Diagnostic, setting: Setting) -> None:
        needs(options, setting.dataset, setting.panels, setting.assumed)
        self.options, table, name = options, setting.table, options.marker
        seen_case, seen_reference = _classes(options, table.columns[options.truth])
        self.fixed = _truth(options, setting, seen_case, seen_reference)
        self.outcomes = (*options.markers.values(), *self.fixed)
        self.seen = np.where(seen_case | seen_reference, 0, np.nan)
        self.classes, column = seen_case.astype(np.intp), setting.dataset.declared[name]
        seen, sign = table.numbers(name) + self.seen, _sign(options.direction)
        means, boolean = means_by(seen, self.classes), column.type == "boolean"
        pilot = Pilot(self.classes, seen - means, means * (1 - means) if boolean else 1)
        self.groupings = Groupings(setting, pilot)
        own = self.groupings.left_of(sd_within(seen, self.classes) ** 2)
        self.sd = (
            LOGISTIC_SD if boolean else assume_sd(setting, name, _usual_sd(options, setting, name), math.sqrt(own))
        )
        self.groupings.assume("log odds" if boolean else f"units of {name}", self.sd)
        self.total = math.hypot(self.sd, self.groupings.sd())
        self.noise = Noise(
            setting,
            lambda units: (
                pilot.latent_correlation(units, self.sd)
                if boolean
                else 1 - sd_within(pilot.residuals, units) ** 2 / own
            ),
        )
        self.marker = _marker(options, setting, self.total, mean_of(seen[seen_reference]))
        low, high = self.marker.areas
        self.scale, self.start = Scale(f"AUROC of {name}", 0.15, 0.5, low, high, statistic="auc"), 0.0
        if options.comparator:
            self._compare(options.comparator, setting, sign * pilot.residuals)

    def _compare(self, name: str, setting: Setting, residuals: Numbers) -> None:
        options, column = self.options, setting.dataset.declared[name]
        seen, sign = setting.table.numbers(name) + self.seen, _sign(options.comparator_direction)
        sd = _usual_sd(options, setting, name)
        self.comparator = _YesOrNo(sign) if column.type == "boolean" else _Measured(sign, sd, usual_mean(column, sd))
        cases, references = (sign * seen[present(seen) & (self.classes == one)] for one in (1, 0))
        piloted = delong(cases, references).value if min(len(cases), len(references)) > 1 else math.nan
        self.area = assume_share(setting, f"the AUROC of {name}", name, 0.75, piloted)
        others = sign * (seen - means_by(seen, self.classes)) + 0 * residuals
        spread = math.sqrt(mean_of(others**2) * mean_of(residuals**2 + 0 * others))
        piloted = min(max(mean_of(others * residuals) / spread, -0.99), 0.99) if spread > 0 else math.nan
        words = f"the correlation between {options.marker} and {name} within a class, signed by their directions,"
        self.correlation = setting.assume(words, setting.assumed.correlation, 0.5, piloted)
        if any(reference.statistic == "difference" for reference in setting.read):
            low, high = (round(end - self.area, 12) for end in self.marker.areas)
            words = f"difference in AUROC, {options.marker} minus {name}"
            self.scale, self.start = Scale(words, 0.05, 0, low, high, statistic="difference"), self.area
            if not low <= 0 <= high:
                raise UsageError(f"with that specificity, `{options.marker}` cannot have the AUROC of `{name}`")

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        options, own, shared = self.options, self.noise.draw(rng), self.groupings.draw(rng)
        case, _ = _classes(options, self.fixed.get(options.truth, rows.columns[options.truth]))
        drawn = {options.marker: self.marker.values(self.start + effect, case, (self.sd * own + shared) / self.total)}
        if options.comparator:
            own = self.correlation * own + math.sqrt(1 - self.correlation**2) * self.noise.draw(rng)
            drawn[options.comparator] = self.comparator.values(self.area, case, (self.sd * own + shared) / self.total)
        return {**drawn, **self.fixed}


planter = AreaPlanter


def _labels(options: Diagnostic) -> tuple[str, str]:
    return options.case or "true", options.reference or "false"


def _sign(direction: str | None) -> int:
    return -1 if direction == "lower" else 1


def _classes(options: Diagnostic, truth: Values) -> tuple[Mask, Mask]:
    position = truth.positions_in(_labels(options)) if isinstance(truth, Coded) else 1 - truth
    return position == 0, position == 1


def _truth(options: Diagnostic, setting: Setting, case: Mask, reference: Mask) -> dict[str, Values]:
    """Nothing unless it is an outcome. Two analyses of one truth must agree on it, so no replicate draws it."""
    name, seen = options.truth, setting.table.columns[options.truth]
    if setting.dataset.declared[name].role != "outcome":
        return {}
    if case.any() and reference.any() and (name not in setting.assumed.baseline or isinstance(setting.assumed.n, dict)):
        return {name: seen}
    share = assume_share(setting, f"the share of cases in {name}", name, 0.5, math.nan)
    case = np.random.default_rng(0).permutation(len(case)) < round(share * len(case))
    return {
        name: Coded.of(_labels(options))[1 - case.astype(np.intp)] if isinstance(seen, Coded) else case.astype(float)
    }


def _usual_sd(options: Diagnostic, setting: Setting, name: str) -> float:
    """Wide enough that rounding to whole numbers makes few ties."""
    column = setting.dataset.declared[name]
    cut = abs(options.threshold or 0) * (name == options.marker)
    sd = cut / 5 or usual_sd(column)
    return max(sd, 10) if column.type == "integer" else sd


def _marker(options: Diagnostic, setting: Setting, sd: float, piloted: float) -> _Measured | _YesOrNo:
    name, sign = options.marker, _sign(options.direction)
    column, stated = setting.dataset.declared[name], setting.assumed.baseline.get(name)
    boolean = column.type == "boolean"
    if (
        options.threshold is not None
        and stated is None
        and not (0 < piloted < 1 if boolean else math.isfinite(piloted))
    ):
        setting.told.append(f"The sensitivity and specificity of {name} are equal, by default.")
        return _YesOrNo(sign) if boolean else _Measured(sign, sd, options.threshold, midway=True)
    if boolean:
        share = assume_share(setting, f"the share of references with {name}", name, 0.5, piloted)
        return _YesOrNo(sign, 1 - share if sign > 0 else share)
    return _Measured(
        sign, sd, setting.assume(f"the mean of {name} in references", stated, usual_mean(column, sd), piloted)
    )
