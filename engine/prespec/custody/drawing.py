"""Draw a clone's cells, still under the real labels. Reads and writes no files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prespec.custody.actions import Handling
from prespec.custody.aliasing import placeholders
from prespec.custody.dealing import dealt_layout, with_excluded
from prespec.custody.grid import count, first_rows, follows, full_grid, unit_columns
from prespec.stats.cloning.cells import FLOOR
from prespec.stats.cloning.cloner import Cloner, Keep, Ladder, clone_features, clone_labels, prepare_clone
from prespec.stats.projection import Codes
from prespec.tables.declarations import Dataset
from prespec.tables.ordering import group_codes, in_canonical_order
from prespec.tables.preparing import without_excluded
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
    left_out: int = 0
    notes: tuple[str, ...] = ()


def too_sparse(table: Table, dataset: Dataset, handlings: Mapping[str, Handling]) -> dict[str, float]:
    """The share of cells filled, in each column with too few values to draw from. A sample's value counts once."""
    owners = [unit_columns(table, dataset), dataset.with_role("feature")] if dataset.long else []
    sparse = {}
    for name in (name for name, how in handlings.items() if how.measured and how.redrawn):
        filled = table.take(present(table.columns[name]))
        once = owners if handlings[name].column.role == "covariate" else []
        if len(filled) < FLOOR or any(count(filled, by) < FLOOR and follows(filled, name, by) for by in once):
            sparse[name] = len(filled) / len(table)
    return sparse


@dataclass(frozen=True)
class Drawing:
    dataset: Dataset
    handlings: Mapping[str, Handling]
    keep: Keep
    ladder: Ladder
    pool_features: bool
    sparse: Mapping[str, float]
    """From `too_sparse`. These columns are dropped."""
    rng: np.random.Generator

    @property
    def blind(self) -> bool:
        return self.keep != "all" and not any(how.measured and how.action == "keep" for how in self.handlings.values())

    @property
    def treatments(self) -> list[str]:
        """An effect is removed even if its column is dropped."""
        names = self.dataset.with_role("treatment")
        return [name for name in names if self.keep != "all" or self.handlings[name].action != "drop"]

    @property
    def design(self) -> list[str]:
        return [name for name in self.dataset.with_role("design") if self.handlings[name].action != "drop"]

    def draw(self, read: Table) -> Drawn:
        """From all the rows of the file, the excluded ones too."""
        table = in_canonical_order(read if self.blind else without_excluded(read, self.dataset)[0], self.dataset)
        table, exclusions = with_excluded(table, self.dataset, self.handlings, self.rng)
        drawn = self._cells(table)
        cells, notes = dict(drawn.clone.columns), []
        by_block = self.keep == "design"
        if self.blind and (
            moved := dealt_layout(drawn.real, self.dataset, self.handlings, by_block=by_block, rng=self.rng)
        ):
            cells |= {name: values for name, values in moved.items() if self.handlings[name].action != "drop"}
            notes.append("Units differ in their rows, so their patterns of rows are dealt across the treatments")
        for exclusion in exclusions:
            cells[exclusion.name] = exclusion.dealt(Table(cells), drawn.written, self.rng)
            notes.append(f"The rows that `{exclusion.name}` excludes are chosen anew, at random")
        return replace(drawn, clone=Table(cells), left_out=len(read) - len(table), notes=tuple(notes))

    def _cells(self, table: Table) -> Drawn:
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
        for name, share in self.sparse.items():
            dropped[name] = _blanked(
                dropped[name], self.rng.permutation(len(drawn.real)) >= round(share * len(drawn.real))
            )
        return replace(drawn, clone=Table({**drawn.real.columns, **drawn.clone.columns, **dropped}))

    def _wide(self, table: Table, names: list[str]) -> tuple[dict[str, Values], Cloner | None]:
        numeric = [name for name in names if self.handlings[name].measured and not self.handlings[name].coded]
        cloner = self._prepare(table, numeric) if numeric else None
        cells: dict[str, Values] = {**cloner.draw(self.rng)} if cloner else {}
        return cells | {name: self._other(table, name) for name in names if name not in numeric}, cloner

    def _long(self, listed: Table, names: list[str]) -> Drawn:
        table = full_grid(listed, self.dataset, self.handlings, self.rng) if self.blind else listed
        outcomes, units = self.dataset.with_role("outcome"), unit_columns(listed, self.dataset)
        of_unit = [name for name in names if name not in outcomes and follows(listed, name, units)]
        unit = group_codes(table, units)
        cells = {name: values[unit] for name, values in self._wide(table.take(first_rows(unit)), of_unit)[0].items()}
        by = [] if self.pool_features else self.dataset.with_role("feature")
        features, cloner = group_codes(table, by), None
        named = self.dataset.with_role("feature")
        feature = group_codes(table, named)
        for name in (name for name in names if name not in of_unit):
            values, how = table.columns[name], self.handlings[name]
            if isinstance(values, Coded) or not how.measured:
                if how.column.role == "covariate" and follows(table, name, named):
                    cells[name] = values[self.rng.permutation(first_rows(feature))[feature]]
                else:
                    cells[name] = self._other(table, name)
                continue
            cells[name] = self._across_features(name, values, self._by_feature(table, name, features), feature)
            fullest = features == np.bincount(features, present(values)).argmax()
            if cloner is None and len(seen := values[fullest & present(values)]) >= FLOOR and np.ptp(seen):
                cloner = self._prepare(table.take(fullest), [name])
        written = np.ones(len(table), bool)
        if self.blind and (cloned := [name for name in outcomes if name in cells]):
            # Each column has had its gaps dealt out anew. One that had none in the listed rows must have none again.
            filled = [name for name in cells if present(listed.columns[name]).all()]
            anchors = [name for name in cloned if name in filled][:1] or cloned
            written = np.logical_or.reduce([present(cells[name]) for name in anchors])
            for name in filled:
                if (has := present(cells[name])).any():
                    donors = self.rng.choice(np.flatnonzero(has), len(table))
                    cells[name] = cells[name][np.where(written & ~has, donors, np.arange(len(table)))]
        return Drawn(table, Table(cells), written, self._strata(table, cloner, by), cloner)

    def _across_features(self, name: str, real: Numbers, clone: Numbers, feature: Codes) -> Numbers:
        """Within a feature a constant would be copied, so it is drawn once for the feature, from those of all."""
        column, seen = self.handlings[name].column, present(real)
        low, high = np.full((2, feature.max() + 1), np.nan)
        np.fmin.at(low, feature, real)
        np.fmax.at(high, feature, real)
        sizes, varies = np.bincount(feature, seen), (low < high).any()
        constant = (low == high) & (sizes >= FLOOR if varies else sizes.max() > 1)
        if not constant.any() or (varies and column.role == "outcome"):
            return clone
        once, known = low.copy(), present(low)
        if known.sum() < FLOOR:
            once = np.asarray(placeholders(name, column, len(low), self.rng), np.float64)
        else:
            bounds = {name: column.range} if column.range else {}
            once[known] = prepare_clone({name: low[known]}, treatments={}, design={}, bounds=bounds).draw(self.rng)[
                name
            ]
        return np.where(constant[feature] & present(clone), once[feature], clone)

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
        return group_codes(table, [*features, *(cloner.used if cloner else ())])


def _blanked(values: Values, rows: Mask) -> Values:
    if isinstance(values, Coded):
        return Coded(np.where(rows, -1, values.codes).astype(np.int32), values.levels)
    return np.where(rows, np.nan, values)


def _codes(table: Table, names: list[str]) -> dict[str, Codes]:
    return {name: group_codes(table, [name]) for name in names}
