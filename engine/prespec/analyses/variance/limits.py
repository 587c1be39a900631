"""What a variance model needs of the values, so that a slip fails `integrity` and does not spend the run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from prespec.tables.declarations import Dataset
from prespec.tables.limits import Limit

if TYPE_CHECKING:
    from prespec.analyses.variance.options import VariancePartition
    from prespec.tables.table import Table


@dataclass(frozen=True)
class WithinPrior(Limit):
    """Only the intercept is judged, with no treatment in the model: any other coefficient could be the result."""

    options: "VariancePartition"
    dataset: Dataset

    def __str__(self) -> str:
        response = self.options.formula.response.name
        return f"{response} lies within reach of the intercept's default prior (else state a wider one)"

    def breached(self, table: "Table") -> bool:
        import numpy as np

        from prespec.analyses.variance.layout import complete_rows, fixed_effects
        from prespec.analyses.variance.parts import coefficients_of
        from prespec.stats.variance.reach import beyond_reach

        options, declared = self.options, self.dataset.declared
        rows = complete_rows(options, table)
        effects, columns = fixed_effects(options, rows, self.dataset), {"intercept": np.ones(len(rows))}
        for name, factors in coefficients_of(options.formula, declared):
            if all(declared[column].role not in ("treatment", "outcome") for column, _ in factors):
                columns[name] = effects[name]
        mean, sd = np.array([(options.coefficients[name].mean, options.coefficients[name].sd) for name in columns]).T
        response, design = rows.numbers(options.formula.response.name), np.column_stack(list(columns.values()))
        return bool(beyond_reach(response, design, mean, sd)[0])
