"""How a spec's datasets and populations depend on each other, and which columns each has once it is prepared.

Gates and analyses see only these prepared declarations, in which a population looks like any dataset.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from prespec.syntax.conditions import checks, columns_in
from prespec.tables.declarations import Dataset
from prespec.tables.steps import Join, Population


@dataclass(frozen=True)
class Catalogue:
    datasets: Mapping[str, Dataset]
    populations: Mapping[str, Population]

    @cached_property
    def main(self) -> tuple[str, ...]:
        """The datasets that are not joined into another. Where there is one, `dataset:` may be left out."""
        joined = {join.dataset for dataset in self.datasets.values() for join in dataset.join}
        return tuple(name for name in self.datasets if name not in joined)

    def parents(self, name: str) -> list[str]:
        if name in self.populations:
            return [self.populations[name].dataset]
        return [join.dataset for join in self.datasets[name].join]

    @cached_property
    def order(self) -> list[str]:
        """By name, but each after those that it is made from. One that is made from itself is left out."""
        order: dict[str, None] = {}
        names = [*sorted(self.datasets), *sorted(self.populations)]
        while ready := [name for name in names if name not in order and order.keys() >= set(self.parents(name))]:
            order |= dict.fromkeys(ready)
        return sorted(order, key=self.populations.__contains__)

    @cached_property
    def _lineages(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.order:
            found[name] = list(dict.fromkeys([name, *(one for parent in self.parents(name) for one in found[parent])]))
        return found

    def lineage(self, name: str) -> list[str]:
        """Itself and all that it is made from, nearest first."""
        return self._lineages[name]

    def files(self, name: str) -> list[str]:
        """The datasets whose files it is made from."""
        return [one for one in self.lineage(name) if one in self.datasets]

    def in_file(self, name: str, column: str) -> str:
        """The column that one of its columns is read from."""
        declared = self.prepared[name].declared.get(column)
        return (declared and declared.source) or column

    def share_a_file(self, name: str, other: str) -> bool:
        return not set(self.files(name)).isdisjoint(self.files(other))

    def is_as_read(self, name: str, column: str) -> bool:
        """Whether a column is simply that of a dataset's own file, so that a `range` declared there describes it."""
        declared = self.datasets[name].declared.get(column) if name in self.datasets else None
        return declared is not None and not (declared.changed or declared.source)

    def joins_to(self, name: str) -> list[Join]:
        return [join for dataset in self.datasets.values() for join in dataset.join if join.dataset == name]

    @cached_property
    def prepared(self) -> dict[str, Dataset]:
        found: dict[str, Dataset] = {}
        for name in self.order:
            if name in self.populations:
                found[name] = found[self.populations[name].dataset]
                continue
            found[name] = self.datasets[name].as_prepared
            for join in self.datasets[name].join:
                found[name] = found[name].beside(found[join.dataset])
        return found

    def arms(self, name: str) -> set[str]:
        """Its treatment columns, and under any role their copies and the columns that are joined on them alone."""
        declared = self.prepared[name].declared
        joins = [join for file in self.files(name) for join in self.datasets[file].join]
        arms, more = set[str](), set(self.prepared[name].with_role("treatment"))
        while more - arms:
            arms |= more
            more = {source for one in arms if (source := declared[one].source)}
            more |= {one for one, column in declared.items() if column.source in arms}
            more.update(*(self.prepared[join.dataset].declared for join in joins if arms.issuperset(join.on)))
        return arms

    def chosen_by_arm(self, name: str) -> bool:
        """Whether it is a population whose missing values are those of a treatment group."""
        drawn = (self.populations[one] for one in self.lineage(name) if one in self.populations)
        named = {term.text for population in drawn for term in columns_in(population.where)}
        return bool(named) and not named.isdisjoint(self.arms(name))

    def named_labels(self, dataset: str) -> Iterator[tuple[str, str]]:
        """Each column of a dataset's file with a label that a population, or a copy of the column, names."""
        declared = self.datasets[dataset].declared
        for column in declared.values():
            if column.source and declared[column.source].type == "label":
                labels = (*(column.as_read.levels or ()), *column.exclude)
                yield from ((column.source, label) for label in labels if label not in declared[column.source].missing)
        for name, population in self.populations.items():
            for check in checks(population.where) if dataset in self.files(name) else ():
                if (tested := declared.get(check.column.text)) and tested.type == "label":
                    in_file = tested.source or check.column.text
                    yield from ((in_file, term.text) for term in check.against if term.kind != "column")
