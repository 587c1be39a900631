"""Plant a difference, an odds ratio or a rate ratio. A ratio holds within each cluster, given the covariates."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import logit, ndtr

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.model_planting import NormalPlanter, arms_of, expected_of, fitted_to_pilot, noise_of
from prespec.analyses.planting import Needs, Planter, Scale, Setting
from prespec.analyses.regression.options import Regression
from prespec.analyses.term_effects import formula_needs, pattern
from prespec.analyses.variation import (
    LOGISTIC_SD,
    Groupings,
    Pilot,
    as_logistic,
    assume_share,
    mean_of,
)
from prespec.errors import UsageError
from prespec.gates.base import Panels
from prespec.tables.declarations import Dataset
from prespec.tables.table import Numbers, Table, Values

_MOST_EVENTS = 1e12


def needs(options: Regression, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    return formula_needs(options.formula, dataset, assumed, [options.cluster] if options.cluster else [])


def planter(options: Regression, setting: Setting) -> Planter:
    if options.cluster:  # they vary even where the layout comes from a table
        clusters = {options.cluster: 1} | setting.assumed.clusters
        setting = replace(setting, assumed=setting.assumed.model_copy(update={"clusters": clusters}))
    if options.family != "linear":
        return _RatioPlanter(options, setting)
    sigma = fitted_to_pilot(options, setting, options.formula.response.name).get("sigma") or math.nan
    return NormalPlanter(options, options.formula, setting, sigma**2)


class _RatioPlanter(Planter):
    def __init__(self, options: Regression, setting: Setting) -> None:
        name, table = options.formula.response.name, setting.table
        self.outcomes, self.exposure, self.binary = (name,), options.exposure, options.family == "logistic"
        self.pattern, seen = pattern(options.formula, setting, options), table.numbers(name)
        unmoved, expected = self.pattern.unmoved(setting), expected_of(options.formula, setting)
        arms = arms_of(options.formula, setting)
        if self.binary:
            words = f"the risk of {name} with no effect"
            self.start = float(logit(assume_share(setting, words, name, 0.5, mean_of(seen[unmoved]))))
        else:
            piloted = mean_of(seen[unmoved]) / mean_of(self._exposure(table)[unmoved])
            words = f"the rate of {name} with no effect" + f", for each unit of {self.exposure}," * bool(self.exposure)
            if not (rate := setting.assume(words, setting.assumed.baseline.get(name), 1, piloted or math.nan)) > 0:
                raise UsageError(f"the rate of `{name}` under `rehearsal.baseline` must be above 0")
            self.start = math.log(rate)
        pilot = Pilot(arms, seen - expected, expected * (1 - expected) if self.binary else expected)
        self.groupings = Groupings(setting, pilot)
        self.groupings.assume("log odds" if self.binary else "log rate", LOGISTIC_SD if self.binary else 1)
        self.noise = noise_of(options.formula, setting, pilot)
        target, words = self.pattern.target, f"{str(options.ratio).replace('_', ' ')} {self.pattern.words}"
        statistic = f"{options.ratio}[{target.key}]" if target else None
        self.scale = Scale(words, min(0.4 * self.pattern.step, 4), none=1, low=0, ratio=True, statistic=statistic)

    def draw(self, effect: float, rows: Table, rng: np.random.Generator) -> Mapping[str, Values]:
        normal = self.noise.draw(rng)
        link = self.start + math.log(effect) * self.pattern.of(rows) + self.groupings.draw(rng)
        if self.binary:
            return {self.outcomes[0]: (as_logistic(normal) < link).astype(float)}
        from scipy.stats import poisson

        means = np.minimum(np.exp(np.minimum(link, 600)) * np.nan_to_num(self._exposure(rows), nan=1), _MOST_EVENTS)
        counts = poisson.ppf(ndtr(normal), means) if self.noise.correlation else rng.poisson(means)
        return {self.outcomes[0]: np.asarray(counts, float)}

    def _exposure(self, rows: Table) -> Numbers:
        return rows.numbers(self.exposure) if self.exposure else np.ones(len(rows))
