"""The composite index against the stated time of HRRI, from a DataFrame in memory to the result."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness import Row, best_of, stated
from prespec.stats.composite.index import Domain, composite_index


def simulated(length: int) -> tuple[pd.DataFrame, dict[str, Domain]]:
    """Three domains, of which one holds counts and one has 2% of its cells missing."""
    rng = np.random.default_rng(1)
    columns, domains = {}, {}
    for name, width in (("plant", 12), ("soil", 37), ("genes", 18)):
        block = rng.normal(size=length) + rng.normal(size=(width, length))
        if name == "genes":
            block = np.exp(block + 3).round()
        if name == "soil":
            block[rng.random(block.shape) < 0.02] = np.nan
        names = [f"{name}{i}" for i in range(width)]
        columns.update(zip(names, block, strict=True))
        domains[name] = Domain(names, anchor=names[0], transform="log1p" if name == "genes" else "none")
    return pd.DataFrame(columns), domains


def rows() -> Iterator[Row]:
    frame, domains = simulated(100_000)
    ours = best_of(lambda: composite_index(frame, domains, scaling="pnorm"))
    yield Row("composite, 100,000 rows x 67 columns", ours, "HRRI (stated)", stated(0.97), 5)
