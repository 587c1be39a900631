"""Spoil simulated data as real data get spoilt. Every loss is at random: none depends on an outcome or an arm."""

from typing import get_args

import numpy as np

from prespec.analyses.assumptions import Mishap
from prespec.analyses.planting import Setting
from prespec.errors import UsageError, suggestion
from prespec.rehearsal.layouts import Codes
from prespec.tables.declarations import Dataset
from prespec.tables.table import Coded, Mask, Table, Values

USUAL: dict[str, float] = {"missing": 0.1, "dropout": 0.1, "lost_coverage": 0.3, "stray_label": 1}
_STRAY = "a stray label"


def blanked(values: Values, gaps: Mask) -> Values:
    if isinstance(values, Coded):
        return Coded(np.where(gaps, -1, values.codes).astype(np.int32), values.levels)
    return np.where(gaps, np.nan, values)


def obstacle(mishap: str, dataset: Dataset) -> str | None:
    """Why this dataset cannot have it."""
    if mishap == "lost_coverage" and not dataset.long:
        return "`lost_coverage` needs a table with a `feature` column"
    return "`stray_label` needs a treatment of labels" if mishap == "stray_label" and not _treatment(dataset) else None


def check_mishap(mishap: str, severity: float, dataset: Dataset) -> None:
    if mishap not in get_args(Mishap):
        raise UsageError(f"there is no mishap `{mishap}`", suggestion(mishap, get_args(Mishap)))
    if why := obstacle(mishap, dataset):
        raise UsageError(why)
    if mishap == "stray_label" and not (severity >= 1 and float(severity).is_integer()):
        raise UsageError("`stray_label` is a number of units, from 1")
    if mishap != "stray_label" and not 0 < severity <= 1:
        raise UsageError(f"`{mishap}` is a share, above 0 and at most 1", "for 10%, write 0.1")


def spoilt(
    rows: Table,
    dataset: Dataset,
    subjects: Codes,
    visits: Codes,
    mishap: str,
    severity: float,
    rng: np.random.Generator,
) -> Table:
    """`subjects` numbers each row's `id`, or the row itself where there is none."""
    count, columns = int(subjects.max()) + 1, dict(rows.columns)
    if mishap == "lost_coverage":
        features = rows.labels(dataset.with_role("feature")[0])
        gaps = (rng.random(len(features.levels)) < severity)[features.codes]
    elif mishap == "stray_label":
        labels = rows.labels(name := _treatment(dataset))
        strays = (rng.permutation(count) < severity)[subjects]
        columns[name] = Coded.of([*labels.levels, _STRAY, None])[np.where(strays, len(labels.levels), labels.codes)]
        return Table(columns)
    elif mishap == "missing":
        gaps = rng.random(len(rows)) < severity
    else:
        gaps = (rng.random(count) < severity)[subjects] & (dataset.long or _after_leaving(subjects, visits, rng))
    return Table(columns | {name: blanked(columns[name], gaps) for name in dataset.with_role("outcome")})


def visits_of(setting: Setting, subjects: Codes) -> Codes:
    """Each row's place among its subject's, from 0: by the key, and then by the design."""
    times = []
    for name in dict.fromkeys([*setting.dataset.key, *setting.dataset.with_role("design")]):
        values = setting.table.columns[name]
        if not isinstance(values, Coded):
            times.append(values)
        elif setting.dataset.declared[name].role != "id":
            times.append(values.positions_in(setting.in_turn(name, values.levels)).astype(float))
    sizes, order = np.bincount(subjects), np.lexsort([*reversed(times), subjects])
    visit = np.empty_like(subjects)
    visit[order] = np.arange(len(subjects)) - (np.cumsum(sizes) - sizes)[subjects[order]]
    return visit


def _after_leaving(subjects: Codes, visits: Codes, rng: np.random.Generator) -> Mask:
    """A subject's rows from a random one on. The first is kept where there are several."""
    sizes = np.bincount(subjects)
    return np.asarray(visits >= rng.integers(sizes > 1, sizes)[subjects])


def _treatment(dataset: Dataset) -> str:
    declared = dataset.declared
    names = (name for name in dataset.with_role("treatment") if declared[name].type == "label")
    return min(names, key=lambda name: bool(declared[name].source), default="")
