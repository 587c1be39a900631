"""Draw a clone's cells, still under the real labels. Reads and writes no files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prespec.custody.actions import Handling
from prespec.custody.aliasing import placeholders
from prespec.custody.grid import follows, full_grid, groups, unit_columns
from prespec.stats.cloning.cells import FLOOR
from prespec.stats.cloning.cloner import Cloner, Keep, Ladder, clone_features, clone_labels, prepare_clone
from prespec.stats.projection import Codes
from prespec.tables.declarations import Dataset
from prespec.tables.table import Coded, Mask, Numbers, Table, Values, present


@dataclass(frozen=True)
class Drawn:
    real: Table
    clone: Table
    """Row for row with `real`."""
    written: Mask
    strata: Codes
    cloner: Cloner | None
    """In a long table, that of the feature with the most values."""


@dataclass(frozen=True)
class Drawing:
    dataset: Dataset
    handlings: Mapping[str, Handling]
    keep: Keep
    ladder: Ladder
    pool_features: bool
    rng: np.random.Generator

    @property
    def treatments(self) -> list[str]:
        """An effect is removed even if its column is dropped."""
        names = self.dataset.with_role("treatment")
        return [name for name in names if self.keep != "all" or self.handlings[name].action != "drop"]

    @property
    def design(self) -> list[str]:
        return [name for name in self.dataset.with_role("design") if self.handlings[name].action != "drop"]

    def draw(self, table: Table) -> Drawn:
        names = [name for name, how in self.handlings.items() if how.redrawn]
        if self.dataset.long:
            drawn = self._long(table, names)
        else:
            cells, cloner = self._wide(table, names)
            drawn = Drawn(table, Table(cells), np.ones(len(table), bool), self._strata(table, cloner, []), cloner)
        dropped = {
            name: placeholders(name, how.column, len(drawn.real), self.rng)
            for name, how in self.handlings.items()
            if how.action == "drop"
        }
        return replace(drawn, clone=Table({**drawn.real.columns, **drawn.clone.columns, **dropped}))

    def _wide(self, table: Table, names: list[str]) -> tuple[dict[str, Values], Cloner | None]:
        numeric = [name for name in names if self.handlings[name].measured and not self.handlings[name].coded]
        cloner = self._prepare(table, numeric) if numeric else None
        cells: dict[str, Values] = {**cloner.draw(self.rng)} if cloner else {}
        return cells | {name: self._other(table, name) for name in names if name not in numeric}, cloner

    def _long(self, listed: Table, names: list[str]) -> Drawn:
        kept = any(how.measured and how.action == "keep" for how in self.handlings.values())
        gridded = self.keep != "all" and not kept
        table = full_grid(listed, self.dataset, self.handlings, self.rng) if gridded else listed
        outcomes, units = self.dataset.with_role("outcome"), unit_columns(listed, self.dataset)
        of_unit = [name for name in names if name not in outcomes and follows(listed, name, units)]
        unit = groups(table, units)
        cells = {
            name: values[unit]
            for name, values in self._wide(table.take(np.unique(unit, return_index=True)[1]), of_unit)[0].items()
        }
        by = [] if self.pool_features else self.dataset.with_role("feature")
        features, cloner = groups(table, by), None
        for name in (name for name in names if name not in of_unit):
            values, how = table.columns[name], self.handlings[name]
            if isinstance(values, Coded) or not how.measured:
                cells[name] = self._other(table, name)
                continue
            cells[name] = self._by_feature(table, name, features)
            fullest = features == np.bincount(features, present(values)).argmax()
            if cloner is None and present(values)[fullest].sum() >= FLOOR:
                cloner = self._prepare(table.take(fullest), [name])
        written = np.ones(len(table), bool)
        if gridded and (cloned := [name for name in outcomes if name in cells]):
            # Each column has had its gaps dealt out anew. One that had none in the listed rows must have none again.
            filled = [name for name in cells if present(listed.columns[name]).all()]
            anchors = [name for name in cloned if name in filled][:1] or cloned
            written = np.logical_or.reduce([present(cells[name]) for name in anchors])
            for name in filled:
                if (has := present(cells[name])).any():
                    donors = self.rng.choice(np.flatnonzero(has), len(table))
                    cells[name] = cells[name][np.where(written & ~has, donors, np.arange(len(table)))]
        return Drawn(table, Table(cells), written, self._strata(table, cloner, by), cloner)

    def _by_feature(self, table: Table, name: str, features: Codes) -> Numbers:
        """A feature too rare to clone from its own values borrows cloned ones, so that it is still covered."""
        values, declared = table.numbers(name), self.dataset.declared

        def within(features: Codes) -> Numbers:
            return clone_features(
                values,
                features,
                treatments=_codes(table, self.treatments),
                design=_codes(table, self.design),
                keep=self.keep,
                ladder=self.ladder,
                classes={key: column.design_class for key, column in declared.items() if column.design_class},
                bounds=declared[name].range or (None, None),
                rng=self.rng,
            )

        clone, observed = within(features), present(values)
        rare = np.bincount(features, observed)[features] < FLOOR
        if (rare & observed).any():
            if self.keep != "all":
                dealt = np.argsort(features + self.rng.random(len(features)))
                observed[np.argsort(features, kind="stable")] = observed[dealt]
            donors = within(np.zeros_like(features)) if rare.all() else clone
            clone[rare & observed] = self.rng.choice(donors[present(donors)], (rare & observed).sum())
        return clone

    def _prepare(self, table: Table, names: list[str]) -> Cloner:
        declared = self.dataset.declared
        return prepare_clone(
            {name: table.numbers(name) for name in names},
            treatments=_codes(table, self.treatments),
            design=_codes(table, self.design),
            keep=self.keep,
            ladder=self.ladder,
            classes={name: column.design_class for name, column in declared.items() if column.design_class},
            bounds={name: bounds for name in names if (bounds := declared[name].range)},
        )

    def _other(self, table: Table, name: str) -> Values:
        values = table.columns[name]
        if not (self.handlings[name].measured and isinstance(values, Coded)):
            return values[self.rng.permutation(len(table))]
        codes = clone_labels(
            values.codes.astype(np.intp),
            treatments=_codes(table, self.treatments),
            design=_codes(table, self.design),
            keep=self.keep,
            rng=self.rng,
        )
        return Coded(codes.astype(np.int32), values.levels)

    def _strata(self, table: Table, cloner: Cloner | None, features: list[str]) -> Codes:
        return groups(table, [*features, *(cloner.used if cloner else ())])


def _codes(table: Table, names: list[str]) -> dict[str, Codes]:
    return {name: groups(table, [name]) for name in names}
