"""Simulate one dataset, with the files that it joins: a fixed layout, and new outcomes for each replicate."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.base import Inputs
from prespec.analyses.chaining import values_of
from prespec.analyses.planting import Needs, Planter, Setting
from prespec.analyses.variation import units_of
from prespec.audit.evaluating import prepare_all
from prespec.errors import DataError, UsageError
from prespec.records.results import figure
from prespec.rehearsal.filling import filler, placeholder
from prespec.rehearsal.layouts import laid_out, root_of
from prespec.rehearsal.mishaps import blanked, spoilt, visits_of
from prespec.rehearsal.resizing import Units
from prespec.rehearsal.targets import plantable, read_of
from prespec.rehearsal.unpreparing import Files
from prespec.spec.plan import Plan
from prespec.tables.ordering import in_canonical_order
from prespec.tables.table import Mask, Numbers, Table, Values, present


@dataclass(frozen=True)
class Case:
    """One scenario. A size of None is the planned one."""

    effect: float
    size: int | None = None
    mishap: str | None = None
    severity: float = 0


class Simulator:
    """`given` holds tables as read, which may lack outcomes and covariates. Without them the spec gives the layout."""

    def __init__(
        self,
        plan: Plan,
        root: str,
        primary: str,
        given: Mapping[str, Table],
        clones: frozenset[str],
        size: int | None,
        planned: Self | None = None,
    ) -> None:
        """`planned` is the one of the planned size, which has seen all of a pilot, and each row once."""
        self.piloted: dict[str, dict[str, float]] = deepcopy(planned.piloted) if planned else {}
        self.plan, self.root, self.primary, self.dataset = plan, root, primary, plan.datasets[root]
        self.assumed, self.told = plan.spec.rehearsal or Assumptions(), list[str]()
        names = [name for name, dataset in plantable(plan).items() if root_of(plan, dataset) == root]
        names.sort(key=lambda name: (name != primary, name not in self.assumed.also))
        needs = self._needs(names[0]) if names else Needs()
        rows, known = self._from_files(given) if root in given else self._from_spec(needs)
        self.units = self._units(rows, needs, known)
        if size is not None:
            rows = in_canonical_order(self.units.resized(size), self.dataset)
        self.rows, self.gaps = self._with_outcomes(rows, known)
        self.subjects = units_of(rows, self.dataset.with_role("id"))
        cloned = not clones.isdisjoint(plan.catalogue.files(root))
        if cloned:
            self.told.append(
                f"Dataset {root} was given as a clone, which does not show how alike a cluster's rows are."
            )
        setting = Setting(
            self.rows, self.dataset, plan.panels, {}, self.assumed, (), self._column, self.told, cloned=cloned
        )
        self.visits = visits_of(setting, self.subjects)
        self.planters, leading = self._planters(names, setting)
        self.fillers = self._fillers(setting, leading, known)
        self.files = Files(plan.catalogue, root, [*leading, *self.fillers, *sorted(known, key=self._is_copy)])

    def draw(self, case: Case, rng: np.random.Generator) -> dict[str, Table]:
        rows = Table({**self.rows.columns, **{name: fill(rng) for name, fill in self.fillers.items()}})
        columns = dict(rows.columns)
        for name, planter in reversed(self.planters.items()):
            effect = case.effect if name == self.primary else self.assumed.also.get(name, planter.scale.none)
            columns |= planter.draw(effect, rows, rng)
        rows = Table(columns | {name: blanked(columns[name], gaps) for name, gaps in self.gaps.items()})
        if case.mishap and self.primary in self.planters:
            rows = spoilt(rows, self.dataset, self.subjects, self.visits, case.mishap, case.severity, rng)
        return self.files.of(rows)

    def _column(self, reference: str, rows: Table) -> Numbers:
        plan, name = self.plan, reference.partition(".")[0]
        inputs = Inputs(dict.fromkeys(plan.datasets, rows), plan.datasets, plan.panels, np.random.default_rng(0))
        if analysis := plan.spec.analyses.get(name):
            inputs = replace(inputs, earlier={name: (analysis, analysis.compute(inputs))})
        return values_of(reference, inputs)

    def _needs(self, name: str) -> Needs:
        analysis = self.plan.spec.analyses[name]
        needs: Needs = analysis.module("planting").needs(analysis, self.dataset, self.plan.panels, self.assumed)
        return needs

    def _from_spec(self, needs: Needs) -> tuple[Table, set[str]]:
        """The prepared rows, and the columns whose values are not mere placeholders."""
        laid = laid_out(self.plan, self.root, needs, self.assumed, self.told)
        filled = {name: placeholder(column, len(laid)) for name, column in self.dataset.declared.items()}
        files = Files(self.plan.catalogue, self.root, list(laid.columns))
        return self._prepared(files.of(Table(filled | dict(laid.columns)))), laid.columns.keys() & filled.keys()

    def _from_files(self, given: Mapping[str, Table]) -> tuple[Table, set[str]]:
        tables, read = {}, set[str]()
        for file in self.plan.catalogue.files(self.root):
            if file not in given:
                raise UsageError(f"`{self.root}` joins `{file}`, so its layout needs both", f"add `--data {file}=FILE`")
            table, declared = given[file], self.plan.spec.datasets[file].as_read.declared
            held = {name: values for name, values in table.columns.items() if present(values).any()}
            tables[file] = Table({name: placeholder(each, len(table)) for name, each in declared.items()} | held)
            read |= held.keys()
        self.told.append(f"Dataset {self.root} has the layout, and any gaps, of the data given.")
        return self._prepared(tables), {name for name in self.dataset.declared if self._source(name) in read}

    def _prepared(self, tables: Mapping[str, Table]) -> Table:
        if not len(rows := prepare_all(self.plan, tables)[self.root].table):
            raise DataError(f"no row of the layout of `{self.root}` is left once it is prepared")
        return rows

    def _units(self, rows: Table, needs: Needs, known: set[str]) -> Units:
        clusters = sorted(self.assumed.clusters, key=lambda name: (self.assumed.clusters[name], name))
        choices = (self.assumed.unit, *clusters, needs.unit, *self.dataset.with_role("id")[:1])
        unit = next((name for name in choices if name in rows.columns), None)
        return Units.of(rows, self.dataset, unit, needs.group if needs.group in known else None)

    def _with_outcomes(self, rows: Table, known: set[str]) -> tuple[Table, dict[str, Mask]]:
        """The rows with no placeholder among the outcomes, and where a pilot's outcomes have gaps."""
        outcomes, every = self.dataset.with_role("outcome"), np.ones(len(rows), bool)
        gaps = {name: empty for name in outcomes if name in known and (empty := ~present(rows.columns[name])).any()}
        unknown = {name: blanked(rows.columns[name], every) for name in outcomes if name not in known}
        return Table({**rows.columns, **unknown}), gaps

    def _fillers(
        self, setting: Setting, planted: list[str], known: set[str]
    ) -> dict[str, Callable[[np.random.Generator], Values]]:
        """For the columns that neither the layout nor a planter gives."""
        outcomes = self.dataset.with_role("outcome")
        taken = {self._source(name) for name in (*planted, *known.difference(outcomes))}
        return {
            name: filler(self.plan, setting, name, np.arange(len(self.rows)) if name in outcomes else self.subjects)
            for name, column in self.dataset.declared.items()
            if not column.source and name not in taken
        }

    def _planters(self, names: list[str], setting: Setting) -> tuple[dict[str, Planter], list[str]]:
        """The primary's first. An analysis whose outcomes are already planted only reads them."""
        planters, leading = dict[str, Planter](), list[str]()
        for name in names:
            analysis, told, wanted = (
                self.plan.spec.analyses[name],
                list[str](),
                name in (self.primary, *self.assumed.also),
            )
            assumed = self.assumed if name == self.primary else self.assumed.model_copy(update={"term": None})
            own = replace(
                setting,
                files=self.plan.files_of(name),
                assumed=assumed,
                read=read_of(self.plan, name),
                told=told,
                piloted=self.piloted.setdefault(name, {}),
            )
            try:
                planter: Planter = analysis.module("planting").planter(analysis, own)
            except UsageError:
                if wanted:
                    raise
                continue
            if planters and not set(planter.outcomes) <= set(self.dataset.with_role("outcome")):
                new = []  # it would redraw a covariate that the first has already used
            else:
                new = [one for one in planter.outcomes if self._source(one) not in map(self._source, leading)]
            if new:
                planters[name], leading = planter, [*leading, *new]
                self.told += told
                if name != self.primary:
                    effect = check_effect(planter, self.assumed.also.get(name, planter.scale.none))
                    self.told.append(f"In analysis {name}, the {planter.scale.words} is {figure(effect)} throughout.")
            elif wanted:
                raise UsageError(f"`{name}` has no outcome of its own to plant in", "take it out of `rehearsal.also`")
        return planters, leading

    def _source(self, name: str) -> str:
        return self.plan.catalogue.in_file(self.root, name)

    def _is_copy(self, name: str) -> bool:
        return self._source(name) != name


def check_effect(planter: Planter, effect: float) -> float:
    scale = planter.scale
    if not scale.allows(effect):
        bounds = "be above 0" if scale.ratio else f"lie between {scale.low:.4g} and {scale.high:.4g}"
        message = f"an effect of {effect:.15g} cannot be planted: the {scale.words} must {bounds}"
        raise UsageError(message, f"no effect is {figure(scale.none)}")
    return effect
