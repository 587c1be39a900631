"""A population may turn out empty, after the claim. No kind may raise on it, or pass."""

import numpy as np
import pytest

from pages import ROOT
from prespec.analyses.base import Inputs
from prespec.audit.data import fetch_files, parse
from prespec.audit.evaluating import prepare_all
from prespec.spec.loading import load

SPECS = sorted(ROOT.glob("specs/*/*.yaml"))


@pytest.mark.parametrize("path", SPECS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_no_rows_leave_only_counts(path):
    draft = load(path)
    plan, computed = draft.plan, {}
    prepared = prepare_all(plan, parse(draft, fetch_files(draft, {})).tables)
    nothing = {name: each.table.take(np.zeros(0, int)) for name, each in prepared.items()}
    for name in plan.spec.run_order:
        analysis = plan.spec.analyses[name]
        inputs = Inputs(nothing, plan.datasets, plan.panels, np.random.default_rng(1), plan.files_of(name), computed)
        done = analysis.compute(inputs)
        computed[name] = analysis, done
        assert done.rows == 0
        assert all(statistic.p is None for statistic in done.statistics.values())
