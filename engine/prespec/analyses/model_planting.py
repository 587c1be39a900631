"""Plant a model's effect in a normal outcome, for `anova`, linear `regression` and `mixed`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from prespec.analyses.base import Inputs, OnOneDataset
from prespec.analyses.contrasts import Contrasted
from prespec.analyses.planting import Planter, Scale, Setting
from prespec.analyses.term_effects import pattern
from prespec.analyses.variation import (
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
from prespec.syntax.terms import Formula
from prespec.tables.ordering import group_codes
from prespec.tables.table import Numbers, Table, Values


def fitted_to_pilot(options: OnOneDataset, setting: Setting, response: str) -> dict[str, float]:
    """The analysis's own statistics on the pilot, of which only the variances may be used."""
    if np.isnan(setting.table.numbers(response)).all():
        return {}
    tables, datasets = {options.dataset: setting.table}, {options.dataset: setting.dataset}
    computed = options.compute(Inputs(tables, datasets, setting.panels, np.random.default_rng(0), setting.files))
    return {name: found.value for name, found in computed.statistics.items() if found.value is not None}


def arms_of(formula: Formula, setting: Setting) -> np.ndarray:
    treatments = [one.name for one in formula.predictors if one.name in setting.dataset.with_role("treatment")]
    return group_codes(setting.table, treatments)


def expected_of(formula: Formula, setting: Setting) -> Numbers:
    """A pilot's mean in each arm, and at each visit where the model lets the effect vary and there are rows enough."""
    treatments, designs = setting.dataset.with_role("treatment"), setting.dataset.with_role("design")
    terms = [{variable.name for variable in term.variables} for term in formula.terms]
    varying = {name for term in terms if term.intersection(treatments) for name in term}
    cells = group_codes(setting.table, sorted(varying.intersection([*treatments, *designs])))
    by = cells if len(cells) >= 3 * (cells.max() + 1) else arms_of(formula, setting)
    return means_by(setting.table.numbers(formula.response.name), by)


def noise_of(formula: Formula, setting: Setting, pilot: Pilot, modelled: Collection[str] = ()) -> Noise:
    """Rows of one `id` are correlated, unless the model has a term for it."""
    ids = {*modelled, *(one.name for one in formula.predictors)}.intersection(setting.dataset.with_role("id"))
    setting = replace(
        setting, assumed=setting.assumed.model_copy(update={"sd": setting.assumed.sd | dict.fromkeys(ids, 0)})
    )
    total = sd_within(pilot.residuals, pilot.arms) ** 2
    return Noise(setting, lambda units: 1 - sd_within(pilot.residuals, units) ** 2 / total)


class NormalPlanter(Planter):
    """`variance` is the model's residual one in the pilot. `modelled` columns vary by a subclass's own draws."""

    def __init__(
        self, options: OnOneDataset, formula: Formula, setting: Setting, variance: float, modelled: Collection[str] = ()
    ) -> None:
        name, declared = formula.response.name, setting.dataset.declared
        self.outcomes, seen, arms = (name,), setting.table.numbers(name), arms_of(formula, setting)
        self.pattern = pattern(formula, setting, options if isinstance(options, Contrasted) else None)
        pilot = Pilot(arms, seen * math.nan if modelled else seen - expected_of(formula, setting))
        self.groupings = Groupings(setting, pilot)
        self.sd = assume_sd(setting, name, usual_sd(declared[name]), math.sqrt(self.groupings.left_of(variance)))
        level = usual_mean(declared[name], self.sd)
        piloted = mean_of(seen[self.pattern.unmoved(setting)])
        self.mean = setting.assume(f"the mean of {name}", setting.assumed.baseline.get(name), level, piloted)
        self.groupings.assume(f"units of {name}", self.sd)
        self.noise, self.correlation = noise_of(formula, setting, pilot, modelled), 0.0
        slopes = (one.name for one in formula.predictors if declared[one.name].numeric and not one.factor)
        self.covariates = [
            one for one in slopes if declared[one].role == "covariate" and one not in self.pattern.scores
        ]
        if self.covariates:
            words = f"the correlation of {name} with its covariates"
            self.correlation = setting.assume(words, setting.assumed.correlation, 0)
        target, words = self.pattern.target, f"difference in {name} {self.pattern.words}"
        self.scale = Scale(words, self.pattern.step * self.sd / 2, statistic=target.name if target else None)

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        noise = math.sqrt(1 - self.correlation**2) * self.noise.draw(rng)
        if self.correlation:
            noise += self.correlation * standardised(
                np.sum([standardised(rows.numbers(one)) for one in self.covariates], 0)
            )
        shared = self.groupings.draw(rng) + self.random(rows, rng)
        return {self.outcomes[0]: self.mean + effect * self.pattern.of(rows) + self.sd * noise + shared}

    def random(self, rows: Table, rng: np.random.Generator) -> Numbers | float:
        return 0


def standardised(values: Numbers) -> Numbers:
    centred = np.nan_to_num(values - mean_of(values))
    return np.asarray(centred / (centred.std() or 1))
