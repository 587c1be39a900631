"""Prepare, gate, analyse and decide. Pure: a run, an exploration and a replay all go through here.

The result depends on the plan and the tables' contents alone. Each analysis has its own random stream, keyed by its
name, so neither row order nor the other analyses can change it.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prespec.analyses.base import Computed, Inputs, Offer
from prespec.audit.deciding import decide
from prespec.audit.progress import Progress, quiet
from prespec.records.results import AnalysisResult, GateResult, Result, Statistic
from prespec.spec.plan import Plan
from prespec.syntax.nodes import Reference
from prespec.tables.preparing import Prepared, prepare_tables
from prespec.tables.table import Table


@dataclass(frozen=True)
class Evaluation:
    result: Result
    prepared: Mapping[str, Prepared]
    computed: Mapping[str, Computed]
    """Empty if a gate failed."""


def stream_key(analysis: str) -> int:
    return int.from_bytes(hashlib.sha256(analysis.encode()).digest()[:6])


def prepare_all(plan: Plan, tables: Mapping[str, Table]) -> dict[str, Prepared]:
    """Every dataset and population that can be made from these tables, as read."""
    return {name: done.held_to(plan.limits(name)) for name, done in prepare_tables(plan.catalogue, tables).items()}


def judge_gates(plan: Plan, prepared: Mapping[str, Prepared], *, blind_only: bool = False) -> dict[str, GateResult]:
    """Every gate is judged, whatever the others say. One that is not blind tells only pass or fail."""
    results, views = {}, {name: dataset.view for name, dataset in prepared.items()}
    for name, gate in plan.gates.items():
        view = gate.view(views)
        if name in plan.blind_gates:
            results[name] = gate.judge(view, plan.panels)
        elif not blind_only:
            results[name] = GateResult(passed=gate.judge(view, plan.panels).passed)
    return results


def evaluate(
    plan: Plan, tables: Mapping[str, Table], progress: Progress = quiet, *, replicate: int | None = None
) -> Evaluation:
    """A rehearsal gives `replicate`, so that each of its audits has streams of its own."""
    progress("checking the gates")
    prepared = prepare_all(plan, tables)
    gates = judge_gates(plan, prepared)
    computed, analyses = dict[str, Computed](), {}
    if all(gate.passed for gate in gates.values()):
        rows = {name: dataset.table for name, dataset in prepared.items()}
        for name in plan.spec.run_order:
            analysis = plan.spec.analyses[name]
            earlier = {
                other: (plan.spec.analyses[other], computed[other]) for other in analysis.reads() & computed.keys()
            }
            progress(f"running the analysis {name}")
            key = (stream_key(name),) if replicate is None else (stream_key(name), replicate)
            rng = np.random.default_rng(np.random.SeedSequence(plan.spec.seed, spawn_key=key))
            computed[name] = analysis.compute(
                Inputs(rows, plan.datasets, plan.panels, rng, plan.files_of(name), earlier)
            )
            analyses[name] = _recorded(analysis.kind, plan.offers[name], computed[name])
    mc_errors = {
        Reference(name, statistic, field): error
        for name, done in computed.items()
        for (statistic, field), error in done.mc_errors.items()
    }
    return Evaluation(decide(plan.spec, gates, analyses, mc_errors), prepared, computed)


def _recorded(kind: str, offers: Mapping[str, Offer], computed: Computed) -> AnalysisResult:
    statistics = {
        name: computed.statistics.get(name) or Statistic.model_validate(dict.fromkeys(offer.fields))
        for name, offer in offers.items()
    }
    headline = tuple(name for name, offer in offers.items() if offer.headline)
    return AnalysisResult(
        kind=kind, statistics=statistics, headline=headline, details=dict(computed.details), notes=computed.notes
    )
