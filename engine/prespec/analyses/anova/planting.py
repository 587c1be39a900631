"""Plant a term's effect in a normal outcome."""

import math

from prespec.analyses.anova.options import Anova
from prespec.analyses.assumptions import Assumptions
from prespec.analyses.model_planting import NormalPlanter, fitted_to_pilot
from prespec.analyses.planting import Needs, Planter, Setting
from prespec.analyses.term_effects import formula_needs
from prespec.gates.base import Panels
from prespec.tables.declarations import Dataset


def needs(options: Anova, dataset: Dataset, panels: Panels, assumed: Assumptions) -> Needs:
    return formula_needs(options.formula, dataset, assumed)


def planter(options: Anova, setting: Setting) -> Planter:
    fitted = fitted_to_pilot(options, setting, options.formula.response.name)
    return NormalPlanter(options, options.formula, setting, fitted.get("residual_ms") or math.nan)
