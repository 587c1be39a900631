"""Plant a hazard ratio in exponential times.

The ratio holds given the strata and covariates that the Cox model has, and on average over any groupings that it
ignores, so that it is what the model estimates.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import log_ndtr

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.planting import Needs, Planter, Scale, Setting
from prespec.analyses.survival.options import Survival
from prespec.analyses.variation import Blurred, Groupings, Noise, Pilot, assume_share, mean_of, means_by
from prespec.errors import UsageError, joined
from prespec.gates.base import Panels
from prespec.records.results import figure
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import group_codes
from prespec.tables.table import Numbers, Table, Values

_LOG_TIME_SD = math.pi / math.sqrt(6)


def needs(options: Survival, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    return Needs(options.group, (options.case, options.reference))


class HazardPlanter(Planter):
    def __init__(self, options: Survival, setting: Setting) -> None:
        table, self.outcomes = setting.table, (options.time, options.event)
        words = f"hazard ratio, {options.case} over {options.reference}"
        self.scale = Scale(words, 0.4, none=1, low=0, ratio=True, statistic="hazard_ratio")
        self.case, reference = options.arms(table)
        times, events = map(table.numbers, self.outcomes)
        times, events, arms = times + 0 * events, events + 0 * times, group_codes(table, [options.group])
        with np.errstate(all="ignore"):
            rates = means_by(events, arms) / means_by(times, arms)
            piloted = float(np.log(2) / mean_of(rates[reference]))
            pilot = Pilot(arms, events - rates * times, rates * times)
        needed = max((*options.times, options.horizon or 0))
        median = _median(options, setting, needed or 100, piloted)
        words = f"the share of {options.reference} with an event"
        if not (share := assume_share(setting, words, options.event, 0.7, mean_of(events[reference]))):
            raise UsageError(f"`rehearsal.baseline` of `{options.event}` must be above 0, or there are no events")
        self.groupings = Groupings(setting, pilot, options.strata)
        self.groupings.assume("log hazard", _LOG_TIME_SD)
        modelled = {*options.strata, *options.covariates}
        self.modelled = {key for key, parts in self.groupings.parts.items() if modelled.issuperset(parts)}
        self.ignored = self.groupings.parts.keys() - self.modelled
        self.noise = Noise(setting, lambda units: pilot.latent_correlation(units, _LOG_TIME_SD))
        self.covariates = [name for name in options.covariates if name not in options.factors]
        self.slope = _slope(setting, self.covariates)
        self.marginal = Blurred(_log_exponential, self.groupings.sd(self.ignored))
        law = Blurred(_log_exponential, math.hypot(self.groupings.sd(self.modelled), self.slope))
        self.unit = median / math.exp(law.quantile(0.5))
        self.end = self.unit * math.exp(law.quantile(share)) if share < 1 else math.inf
        self.loss, lost = 0.0, ""
        if self.end < needed:
            self.end = math.ceil(needed) if setting.dataset.declared[options.time].type == "integer" else needed
            self.loss = _loss(self.unit, law, self.end, share)
            lost = ", and rows are lost before then at a steady rate that keeps that share"
        if share < 1:
            setting.told.append(f"Follow-up ends at a {options.time} of {figure(self.end)}{lost}.")

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        waits = -log_ndtr(self.noise.draw(rng))
        if self.marginal.sd:
            waits = -np.log1p(-self.marginal.below(np.log(waits) + self.groupings.draw(rng, self.ignored)))
        shifts = self.groupings.draw(rng, self.modelled) - math.log(effect) * self.case
        if self.slope:
            shifts += self.slope * _standard(np.sum([_standard(rows.numbers(one)) for one in self.covariates], axis=0))
        times = self.unit * waits * np.exp(np.minimum(shifts, 300))
        ends = np.minimum(rng.exponential(1 / self.loss, len(rows)), self.end) if self.loss else self.end
        return dict(zip(self.outcomes, (np.minimum(times, ends), (times <= ends).astype(float)), strict=True))


planter = HazardPlanter


def _median(options: Survival, setting: Setting, default: float, piloted: float) -> float:
    words, stated = f"the median of {options.time} in {options.reference}", setting.assumed.baseline.get(options.time)
    if not (median := setting.assume(words, stated, default, piloted or math.nan)) > 0:
        raise UsageError(f"`rehearsal.baseline` of `{options.time}` is a median time, so it must be above 0")
    return median


def _slope(setting: Setting, covariates: list[str]) -> float:
    """In log time, for one SD of the covariates."""
    if not covariates:
        return 0
    correlation = setting.assume(
        f"the correlation of log time with {joined(covariates)}", setting.assumed.correlation, 0
    )
    return _LOG_TIME_SD * correlation / math.sqrt(1 - correlation**2)


def _loss(unit: float, law: Blurred, end: float, share: float) -> float:
    """The rate of loss to follow-up that leaves this share of events by the end."""
    most = float(law.below(np.log(end / unit)))
    times = unit * np.exp(law.quantile((np.arange(4000) + 0.5) / 4000 * most))
    low, high = math.log(1e-6 / end), math.log(1e9 / end)
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if most * np.exp(-math.exp(middle) * times).mean() > share else (low, middle)
    return math.exp(low)


def _log_exponential(values: Numbers) -> Numbers:
    return np.asarray(-np.expm1(-np.exp(np.minimum(values, 30))))


def _standard(values: Numbers) -> Numbers:
    centred = np.nan_to_num(values - mean_of(values))
    return np.asarray(centred / (centred.std() or 1))
