"""The `simulate` command."""

import os
from pathlib import Path

import numpy as np

from prespec.errors import UsageError, listed
from prespec.records.base import Part
from prespec.stats.arguments import check_count
from prespec.stats.ranking.simulation import Columns, simulate_evidence
from prespec.tables.table import Coded, Table, Values
from prespec.tables.writing import csv_bytes


class Simulation(Part):
    folder: str
    scenario: str
    seed: int
    features: int
    true_features: int
    files: dict[str, int]
    """Rows written, by file name."""


def simulate(
    folder: str | os.PathLike[str],
    *,
    scenario: str = "translation",
    features: int = 1200,
    share: float = 0.06,
    seed: int = 1,
    cohort: int | None = None,
) -> Simulation:
    """Write simulated evidence to rank: effects.csv, detection.csv and truth.csv. Never overwrites a file.

    `cohort` adds cohort.csv, with that many cases and as many controls, and leaves the other files as they would be.
    """
    check_count("seed", seed, 0)
    rng = np.random.default_rng(seed)
    evidence = simulate_evidence(features=features, share=share, scenario=scenario, cohort=cohort, rng=rng)
    tables = {f"{name}.csv": _table(columns) for name, columns in vars(evidence).items() if columns is not None}
    _write(Path(folder), tables)
    return Simulation(
        folder=os.fspath(folder),
        scenario=scenario,
        seed=int(seed),
        features=int(features),
        true_features=int(evidence.truth["truth"].sum()),
        files={name: len(table) for name, table in tables.items()},
    )


def _table(columns: Columns) -> Table:
    typed: dict[str, Values] = {}
    for name, cells in columns.items():
        if cells.dtype == np.bool_:
            typed[name] = Coded(cells.astype(np.int32), ("false", "true"))
        else:
            typed[name] = Coded.of(cells.tolist()) if cells.dtype == object else cells
    return Table(typed)


def _write(folder: Path, tables: dict[str, Table]) -> None:
    """All the files or none, so that a second try is not refused for the remains of the first."""
    if taken := [name for name in tables if os.path.lexists(folder / name)]:
        raise UsageError(f"`{folder}` already holds {listed(taken)}", "choose another folder")
    made = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            with (folder / name).open("xb") as file:
                made.append(folder / name)
                file.write(csv_bytes(table))
    except BaseException as error:
        for path in made:
            path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise UsageError(f"`{folder}` cannot be written: {error.strerror}", "choose another folder") from None
        raise
