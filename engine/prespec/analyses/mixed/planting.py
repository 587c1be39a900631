"""Plant a fixed effect, with new random effects in each replicate. Those of one term are drawn uncorrelated."""

import math
from dataclasses import replace

import numpy as np

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.mixed.options import Mixed
from prespec.analyses.model_planting import NormalPlanter, fitted_to_pilot
from prespec.analyses.planting import Needs, Setting
from prespec.analyses.term_effects import formula_needs
from prespec.gates.base import Panels
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import group_codes
from prespec.tables.table import Numbers, Table


def needs(options: Mixed, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    groups = [variable.name for group in options.groups for variable in group.variables]
    return formula_needs(options.fixed, dataset, assumed, list(dict.fromkeys(groups)))


class MixedPlanter(NormalPlanter):
    def __init__(self, options: Mixed, setting: Setting) -> None:
        fitted, assumed = fitted_to_pilot(options, setting, options.fixed.response.name), setting.assumed
        parts = []
        for term in options.formula.random:
            group = [variable.name for variable in term.group.variables]
            parts += [(group, list[str](), fitted.get(f"variance[{term.group.label}]"))] * term.intercept
            parts += [
                (group, slope, fitted.get(f"variance[{':'.join(slope)}|{term.group.label}]"))
                for slope in options.slopes(term)
            ]
        own = {frozenset([*group, *slope]) for group, slope, _ in parts}
        stated = {frozenset(key.split(":")): sd for key, sd in assumed.sd.items()}
        others = {
            field: {
                key: value for key, value in getattr(assumed, field).items() if frozenset(key.split(":")) not in own
            }
            for field in ("sd", "clusters")
        }
        rest = replace(setting, assumed=assumed.model_copy(update=others))
        super().__init__(options, options.fixed, rest, fitted.get("residual_variance") or math.nan, set().union(*own))
        self.effects = []
        for group, slope, variance in parts:
            numbers = [name for name in slope if name not in options.random_factors]
            spread = math.prod(float(np.nanstd(setting.table.numbers(name))) or 1 for name in numbers)
            key, piloted = ":".join([*group, *slope]), math.nan if variance is None else math.sqrt(variance)
            default = self.sd / spread / (2 if slope else 1)
            sd = setting.assume(
                f"the SD of the effects of {key}",
                stated.get(frozenset([*group, *slope])),
                default,
                setting.shared(piloted),
            )
            levels = group_codes(setting.table, [*group, *(name for name in slope if name not in numbers)])
            self.effects.append((sd, levels, numbers))

    def random(self, rows: Table, rng: np.random.Generator) -> Numbers | float:
        total = np.zeros(len(rows))
        for sd, levels, numbers in self.effects:
            slope = math.prod(np.nan_to_num(rows.numbers(name)) for name in numbers)
            total += sd * rng.standard_normal(levels.max() + 1)[levels] * slope
        return total


planter = MixedPlanter
