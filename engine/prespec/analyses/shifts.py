"""Plant a shift in a normal outcome, for `means` and `ranks`: between arms, within pairs, or between two columns."""

import math
from collections.abc import Mapping

import numpy as np

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.measurements import Measurements
from prespec.analyses.planting import Needs, Planter, Scale, Setting
from prespec.analyses.variation import (
    ENDS,
    Groupings,
    Noise,
    Pilot,
    assume_sd,
    mean_of,
    means_by,
    sd_within,
    usual_mean,
    usual_sd,
)
from prespec.gates.base import Panels
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import group_codes
from prespec.tables.table import Table, Values


def needs(options: Measurements, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    if options.paired_columns:
        return Needs()
    if not options.paired_by:
        return Needs(options.group, options.both)
    arms = dataset.declared[options.group].levels or options.both
    return Needs(options.group, options.both, options.paired_by[0], {options.group: arms})


def planter(options: Measurements, setting: Setting) -> Planter:
    return (_Columns if options.paired_columns else _Arms)(options, setting)


class _Arms(Planter):
    def __init__(self, options: Measurements, setting: Setting) -> None:
        name, table = options.outcome, setting.table
        self.outcomes, (self.case, reference), seen = (name,), options.arms(table), table.numbers(name)
        arms = group_codes(table, [options.group])
        pilot = Pilot(arms, seen - means_by(seen, arms))
        self.groupings = Groupings(setting, pilot)
        total = sd_within(seen, arms) ** 2
        own = self.groupings.left_of(total)
        self.sd = assume_sd(setting, name, usual_sd(setting.dataset.declared[name]), math.sqrt(own))
        self.mean = _mean(setting, name, f" in {options.reference}", self.sd, mean_of(seen[reference]))
        self.groupings.assume(f"units of {name}", self.sd)
        # From the spread within units, since that is all that a paired test sees.
        self.noise = Noise(
            setting, lambda units: 1 - sd_within(pilot.residuals, units) ** 2 / own, options.paired_by, self.case
        )
        self.scale = _scale(options, f" in {name}", self.sd)

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        noise = self.sd * self.noise.draw(rng) + self.groupings.draw(rng)
        return {self.outcomes[0]: self.mean + effect * self.case + noise}


class _Columns(Planter):
    """The difference is drawn. A column that is no outcome keeps its values, since other analyses may rest on them."""

    def __init__(self, options: Measurements, setting: Setting) -> None:
        table, assumed, self.both = setting.table, setting.assumed, options.both
        self.outcomes = tuple(name for name in self.both if name in setting.dataset.with_role("outcome"))
        name, (case, reference) = self.outcomes[-1], map(table.numbers, self.both)
        alike, differences = np.zeros(len(table), np.intp), case - reference
        pilot = Pilot(alike, differences - mean_of(differences))
        self.groupings = Groupings(setting, pilot)
        other = options.case if name == options.reference else options.reference
        default, piloted = usual_sd(setting.dataset.declared[name]), sd_within(table.numbers(name), alike)
        self.sd = assume_sd(setting, name, default, piloted, assumed.sd.get(other))
        other_sd, own = assumed.sd.get(other, self.sd), self.groupings.left_of(sd_within(differences, alike) ** 2)
        piloted = float(np.clip(1 - own / (2 * piloted**2), -0.999, 0.999))
        words = f"the correlation between {options.case} and {options.reference}"
        correlation = setting.assume(words, assumed.correlation, 0.5, piloted)
        self.slope, self.rest = correlation * other_sd / self.sd, other_sd * math.sqrt(1 - correlation**2)
        self.spread = math.hypot((self.slope - 1) * self.sd, self.rest)
        if len(self.outcomes) == 2:
            self.mean = _mean(setting, name, "", self.sd, mean_of(reference))
        self.groupings.assume("units of the difference", self.spread)
        self.scale = _scale(options, "", self.sd)

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        (case, reference), (first, second) = self.both, rng.standard_normal((2, len(rows)))
        difference = effect + (self.slope - 1) * self.sd * first + self.rest * second + self.groupings.draw(rng)
        if reference not in self.outcomes:
            return {case: rows.numbers(reference) + difference}
        if case not in self.outcomes:
            return {reference: rows.numbers(case) - difference}
        return {reference: (start := self.mean + self.sd * first), case: start + difference}


def _mean(setting: Setting, name: str, where: str, sd: float, piloted: float) -> float:
    column = setting.dataset.declared[name]
    mean = setting.assume(
        f"the mean of {name}{where}", setting.assumed.baseline.get(name), usual_mean(column, sd), piloted
    )
    low, high = ENDS.get(column.transform or "", (-math.inf, math.inf))
    if not low <= mean - 2 * sd <= mean + 2 * sd <= high:
        setting.told.append(f"Values of {name} that its transform cannot give are cut off, which shrinks the effect.")
    return mean


def _scale(options: Measurements, of: str, sd: float) -> Scale:
    return Scale(f"difference{of}, {options.case} minus {options.reference}", sd / 2, statistic="difference")
