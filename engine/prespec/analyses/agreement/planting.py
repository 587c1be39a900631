"""Plant a correlation between score and target, alike within clusters and between them, with no bias."""

import math
from collections.abc import Mapping

import numpy as np

from prespec.analyses.agreement.options import Agreement
from prespec.analyses.assumptions import Assumptions
from prespec.analyses.model_planting import standardised
from prespec.analyses.planting import Needs, Planter, Scale, Setting
from prespec.analyses.variation import assume_sd, mean_of, sd_within, units_of, usual_mean, usual_sd
from prespec.errors import UsageError
from prespec.gates.base import Panels
from prespec.tables.declarations import Dataset
from prespec.tables.table import Numbers, Table, Values


def needs(options: Agreement, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    ids = [name for name in options.cluster if dataset.declared[name].role == "id"]
    required = (*(options.cluster if not ids else ()), *filter(None, [options.order]))
    return Needs(unit=next(iter([*ids, *options.cluster]), None), required=required)


class AgreementPlanter(Planter):
    """A score that is an outcome is drawn too. Any other is taken as it comes, and the target is put on its scale."""

    def __init__(self, options: Agreement, setting: Setting) -> None:
        (_, _, score), (source, _, target) = options.score.partition("."), options.target.partition(".")
        outcomes, table = setting.dataset.with_role("outcome"), setting.table
        if options.other or source != options.dataset or target not in outcomes:
            message = "a correlation can be planted only in a target that is an outcome of the score's own dataset"
            raise UsageError(message, "to rehearse it, `join` the two datasets")
        self.setting, self.reference = setting, options.score
        drawn = options.score == f"{options.dataset}.{score}" and score in outcomes
        self.outcomes = (target, score) if drawn else (target,)
        self.scale = Scale(
            f"correlation of {options.score} with {options.target}", 0.3, 0, -1, 1, statistic="pearson_r"
        )
        self.clusters = units_of(table, options.cluster)
        seen, alike, column = table.numbers(target), np.zeros(len(table), np.intp), setting.dataset.declared[target]
        self.shared = 0.0
        if options.cluster:
            piloted = float(np.clip(1 - (sd_within(seen, self.clusters) / sd_within(seen, alike)) ** 2, 0, 0.99))
            self.shared = setting.assume(
                "the correlation within a cluster", setting.assumed.correlation, 0.5, setting.shared(piloted)
            )
        if self.shared < 0:
            raise UsageError("`rehearsal.correlation` within a cluster cannot be negative")
        if drawn:
            self.sd = assume_sd(setting, target, usual_sd(column), sd_within(seen, alike))
            stated = setting.assumed.baseline.get(target)
            self.mean = setting.assume(f"the mean of {target}", stated, usual_mean(column, self.sd), mean_of(seen))
        setting.told.append("Score and target have one mean and one SD, so their concordance is their correlation.")

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        first, second = self._normal(rng), math.sqrt(1 - effect**2) * self._normal(rng)
        if len(self.outcomes) == 2:
            values = (self.mean + self.sd * each for each in (effect * first + second, first))
            return dict(zip(self.outcomes, values, strict=True))
        score = self.setting.column(self.reference, rows)
        spread = float(np.nan_to_num(sd_within(score, np.zeros(len(rows), np.intp)), nan=1))
        return {self.outcomes[0]: np.nan_to_num(mean_of(score)) + spread * (effect * standardised(score) + second)}

    def _normal(self, rng: np.random.Generator) -> Numbers:
        common = rng.standard_normal(self.clusters.max() + 1)[self.clusters]
        return np.asarray(
            math.sqrt(self.shared) * common + math.sqrt(1 - self.shared) * rng.standard_normal(len(common))
        )


planter = AgreementPlanter
