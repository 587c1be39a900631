"""Run replicates through `evaluate`, and count what came of them.

Replicate r draws from streams keyed by the seed and r alone, in every scenario. Counts add up in any order, so the
result depends neither on how replicates are shared out nor on how often one is repeated after a lost worker.
"""

import io
import pickle
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from prespec.analyses.base import Analysis
from prespec.analyses.plugins import FromPackage
from prespec.analyses.registry import ANALYSES
from prespec.audit.evaluating import evaluate, judge_gates, prepare_all, stream_key
from prespec.gates.group_counts import GroupCounts
from prespec.records.results import Result
from prespec.rehearsal.layouts import root_of
from prespec.rehearsal.simulating import Case, Simulator
from prespec.rehearsal.targets import plantable, primary_of
from prespec.spec.plan import Plan
from prespec.tables.table import Table

Tally = Counter[tuple[str, str]]
"""By (what, which), such as `("verdict", "PASS")` or `("gate", "enrolled")`."""


class Stage:
    """All that stays the same between the replicates of one sample size."""

    def __init__(self, job: "Job", size: int | None, planned: Simulator | None = None) -> None:
        plan, given, primary = job.plan, job.given, primary_of(job.plan)
        main = root_of(plan, plantable(plan)[primary])
        roots = [name for name in sorted(plan.catalogue.main) if name == main or plan.datasets[name].sealed]
        simulators = {
            name: Simulator(
                plan, name, primary, given, job.clones, *((size, planned) if name == main else (None, None))
            )
            for name in roots
        }
        self.simulators, self.main, self.given = simulators, simulators[main], given
        self.planter = self.main.planters[primary]
        # Simulated values take no notice of a declared range, and clipping them would shrink the effect.
        datasets = {name: dataset.without_ranges for name, dataset in plan.spec.datasets.items()}
        self.plan = replace(plan, spec=plan.spec.model_copy(update={"datasets": datasets}))
        if size not in (None, self.main.units.size):
            self.plan = self._recounted()

    def tables(self, case: Case, replicate: int) -> dict[str, Table]:
        tables = dict(self.given)
        for name, simulator in self.simulators.items():
            stream = np.random.SeedSequence(self.plan.spec.seed, spawn_key=(stream_key(f"{name}.simulated"), replicate))
            tables |= simulator.draw(case, np.random.default_rng(stream))
        return tables

    def _recounted(self) -> Plan:
        """A study of another size would expect other exact counts."""
        spec = self.plan.spec
        found = judge_gates(self.plan, prepare_all(self.plan, self.tables(Case(self.planter.scale.none), 0)))
        gates = {
            name: gate.model_copy(update={"expect": found[name].counts})
            for name, gate in spec.gates.items()
            if isinstance(gate, GroupCounts) and gate.expect and found[name].counts
        }
        return replace(self.plan, spec=spec.model_copy(update={"gates": spec.gates | gates}))


@dataclass
class Job:
    """What a worker needs: the plan, and the tables that give a layout or are open."""

    plan: Plan
    given: Mapping[str, Table]
    clones: frozenset[str] = frozenset()
    """Those of the tables that are blind clones."""
    _stages: dict[int | None, Stage] = field(default_factory=dict, repr=False)

    def stage(self, size: int | None = None) -> Stage:
        if size not in self._stages:
            self._stages[size] = Stage(self, size, None if size is None else self.stage().main)
        return self._stages[size]

    def tally(self, case: Case, replicates: range) -> Tally:
        stage, counts = self.stage(case.size), Tally()
        for replicate in replicates:
            counts.update(_outcomes(evaluate(stage.plan, stage.tables(case, replicate), replicate=replicate).result))
        return counts

    def packed(self) -> bytes:
        """For a worker, which makes its own stages."""
        _Packer(buffer := io.BytesIO()).dump((replace(self.plan), dict(self.given), self.clones))
        return buffer.getvalue()

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        return cls(*pickle.loads(packed))


class _Packer(pickle.Pickler):
    """A plug-in's class is made when it is loaded, so pickle cannot find it by name. Its kind finds it."""

    def reducer_override(self, value: Any) -> Any:
        return (_blank, (value.kind,), value.__getstate__()) if isinstance(value, FromPackage) else NotImplemented


def _blank(kind: str) -> Analysis:
    return object.__new__(ANALYSES.model(kind))


def _outcomes(result: Result) -> Iterator[tuple[str, str]]:
    yield "verdict", result.verdict or ""
    if result.reason:
        yield "reason", result.reason
    failed = [("gate", name) for name, gate in result.gates.items() if not gate.passed]
    failed = failed or list({("criterion", one.rule) for one in result.criteria if not one.holds})
    yield from failed
    if len(failed) == 1:
        yield f"only {failed[0][0]}", failed[0][1]
    yield from (("secondary", name) for name, claim in result.secondary.items() if claim.holds)
