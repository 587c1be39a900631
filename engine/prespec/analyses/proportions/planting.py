"""Plant a risk difference. Each arm has its risk on average over any clusters and strata, which differ in log odds."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.planting import Needs, Planter, Scale, Setting
from prespec.analyses.proportions.options import Proportions
from prespec.analyses.variation import (
    LOGISTIC_SD,
    Blurred,
    Groupings,
    Noise,
    Pilot,
    as_logistic,
    assume_share,
    mean_of,
    means_by,
)
from prespec.gates.base import Panels
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import group_codes
from prespec.tables.table import Table, Values


def needs(options: Proportions, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    return Needs(options.group, options.both)


class RiskPlanter(Planter):
    def __init__(self, options: Proportions, setting: Setting) -> None:
        name, table = options.outcome, setting.table
        self.outcomes, (self.case, reference), seen = (name,), options.arms(table), table.numbers(name)
        words = f"the risk of {name} in {options.reference}"
        self.risk = assume_share(setting, words, name, 0.5, mean_of(seen[reference]))
        words = f"risk difference, {options.case} minus {options.reference}"
        self.scale = Scale(words, 0.1, low=-self.risk, high=round(1 - self.risk, 12), statistic="difference")
        risks = means_by(seen, arms := group_codes(table, [options.group]))
        pilot = Pilot(arms, seen - risks, risks * (1 - risks))
        self.groupings = Groupings(setting, pilot, options.strata)
        self.groupings.assume("log odds", LOGISTIC_SD)
        self.noise = Noise(setting, lambda units: pilot.latent_correlation(units, LOGISTIC_SD))
        self.law = Blurred(expit, self.groupings.sd())

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        latent = as_logistic(self.noise.draw(rng)) + self.groupings.draw(rng)
        return {self.outcomes[0]: (self.law.below(latent) < self.risk + effect * self.case).astype(float)}


planter = RiskPlanter
