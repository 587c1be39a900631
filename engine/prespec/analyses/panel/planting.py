"""Plant a panel's effect: each feature of the panel moves that many standard deviations in its frozen direction."""

import math
from collections.abc import Mapping

import numpy as np

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.panel.options import PanelAudit
from prespec.analyses.planting import Needs, Planter, Scale, Setting
from prespec.analyses.variation import means_by
from prespec.errors import UsageError
from prespec.gates.base import Panels
from prespec.tables.declarations import Dataset
from prespec.tables.table import Numbers, Table, Values


def needs(options: PanelAudit, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    features = tuple(sorted({feature for panel in panels.values() for feature in panel.features}))
    return Needs(options.group, options.groups, options.sample, {options.feature: features})


class PanelPlanter(Planter):
    """Features share one factor for each sample, signed by their frozen directions, so that the score feels it."""

    def __init__(self, options: PanelAudit, setting: Setting) -> None:
        table, panel, name = setting.table, setting.panels[options.panel], options.outcome
        self.outcomes = (name,)
        self.scale = Scale(f"shift of each panel feature in {options.case}, in SDs and in its frozen direction", 0.5)
        features, self.samples = table.labels(options.feature), table.labels(options.sample)
        signs = np.array([*panel.directions, 0])[features.positions_in(panel.features)]
        groups = table.labels(options.group)
        self.signs, self.shifts = signs, signs * (groups.positions_in([options.case]) == 0)
        self.level, self.spread, standard = _by_feature(table.numbers(name), features.codes + 1, groups.codes + 1)
        if np.isnan(standard).all():
            self.level[:] = setting.assume(f"the mean of {name}", setting.assumed.baseline.get(name), 0)
            self.spread[:] = setting.assume(f"the SD of {name}", setting.assumed.sd.get(name), 1)
        else:
            setting.told.append("Each feature has its mean and SD from the data given.")
        piloted = _mean_correlation(np.where(signs, standard * signs, np.nan), self.samples.codes + 1)
        words = "the correlation between panel features, signed by their directions,"
        self.shared = setting.assume(words, setting.assumed.correlation, 0, piloted)
        if self.shared < 0:
            raise UsageError("a panel's `rehearsal.correlation` cannot be negative", "it is signed by the directions")
        self.own = np.sqrt(1 - self.shared * np.abs(signs))

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        common = rng.standard_normal(len(self.samples.levels))[self.samples.codes]
        noise = self.own * rng.standard_normal(len(rows)) + math.sqrt(self.shared) * self.signs * common
        return {self.outcomes[0]: self.level + self.spread * (noise + effect * self.shifts)}


planter = PanelPlanter


def _by_feature(values: Numbers, features: np.ndarray, groups: np.ndarray) -> tuple[Numbers, Numbers, Numbers]:
    """For each row: its feature's mean, its SD within groups, and the row's standardised residual."""
    known, cells = ~np.isnan(values), features.astype(np.int64) * (groups.max() + 1) + groups
    with np.errstate(all="ignore"):
        residuals, sizes = values - means_by(values, cells), np.bincount(cells, known)[cells]
        freedom = np.where(known, (sizes - 1) / sizes, np.nan)
        spread = np.sqrt(means_by(residuals**2, features) / means_by(freedom, features))
        standard = residuals / spread
    return np.nan_to_num(means_by(values, features)), np.where(spread > 0, spread, 1), standard


def _mean_correlation(standard: Numbers, samples: np.ndarray) -> float:
    known = ~np.isnan(standard)
    values = np.where(known, standard, 0)
    counts, sums = np.bincount(samples, known), np.bincount(samples, values)
    if not (pairs := counts @ (counts - 1)):
        return math.nan
    squares = values @ values
    return float(np.clip((sums @ sums - squares) / pairs / (squares / known.sum()), 0, 0.99))
