"""The `rehearse` command: how often a spec would give each verdict, on simulated data."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prespec.analyses.assumptions import MAX_UNITS, Assumptions
from prespec.audit.data import Given
from prespec.audit.locking import digest_for
from prespec.audit.outputs import versions
from prespec.audit.progress import Progress, quiet
from prespec.errors import UsageError
from prespec.records.rehearsals import POWER, Rehearsal, Scenario
from prespec.records.writer import known_ledger
from prespec.rehearsal import summarising
from prespec.rehearsal.attaching import attached, check_attachable
from prespec.rehearsal.grids import grid
from prespec.rehearsal.mishaps import USUAL, check_mishap, obstacle
from prespec.rehearsal.replicates import Job
from prespec.rehearsal.sharing import workers
from prespec.rehearsal.simulating import Case, check_effect
from prespec.rehearsal.sources import read_sources
from prespec.spec.loading import PathLike, load
from prespec.spec.margins import margins
from prespec.syntax.model import MAX_REPLICATES


def rehearse(
    spec: PathLike,
    *,
    effects: float | Iterable[float] = (),
    sizes: int | Iterable[int] = (),
    mishaps: Mapping[str, float] | None = None,
    replicates: int = 1000,
    data: Given | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    attach: bool = False,
    progress: Progress = quiet,
) -> Rehearsal:
    """Simulate datasets, and send each through the gates, analyses and decision of a real run. Reads no sealed data.

    With `effects`, just those are tried, each also at any `sizes` and `mishaps` given. Without, the spec's `rehearsal`
    block says what to try, and what it leaves open is chosen. `data` gives design tables, pilots or blind clones.
    `attach` keeps the answer under `locks/`, for `review` and `report` to show.
    """
    asked, sizes = [float(each) for each in _listed(effects)], list(_listed(sizes))
    if not 1 <= replicates <= MAX_REPLICATES:
        raise UsageError(f"the number of replicates must be from 1 to {MAX_REPLICATES:,}")
    if not all(isinstance(size, int) and 1 <= size <= MAX_UNITS for size in sizes):
        raise UsageError(f"a size must be a whole number from 1 to {MAX_UNITS:,}")
    draft = load(spec, replaced=(data or {}).keys())
    plan, ledger = draft.plan, known_ledger(draft.project)
    if (decision := plan.spec.decision) is None:
        raise UsageError("a spec needs a `decision` to be rehearsed", "add `decision` with a `pass_if` list")
    if attach:
        check_attachable(draft)
    tables, digests, clones = read_sources(draft, ledger, data or {})
    job, assumed = Job(plan, tables, clones), plan.spec.rehearsal or Assumptions()
    stage = job.stage()
    scale, main, size = stage.planter.scale, stage.main, stage.main.units.size
    planned = [] if assumed.effect is None else [assumed.effect]
    for effect in (*asked, *assumed.effects, *planned):
        check_effect(stage.planter, effect)
    bounds = margins(plan, main.primary, decision.pass_if).get(scale.statistic or "", ())
    nulls = [at for at in bounds if scale.allows(at)] or [scale.none]
    if not asked:
        usual = [max(1, round(size * factor)) for factor in (0.5, 0.75, 1.5, 2)] * main.units.resizable
        sizes = sizes or list(assumed.sizes) or usual
        possible = {name: severity for name, severity in USUAL.items() if not obstacle(name, main.dataset)}
        mishaps = mishaps or {str(name): severity for name, severity in assumed.mishaps.items()} or possible
    for name, severity in (mishaps := mishaps or {}).items():
        check_mishap(name, severity, main.dataset)
    sizes = sorted(set(sizes) - {size})
    for other in sizes:
        job.stage(other)  # what cannot be laid out is refused before the work starts

    with workers(job, jobs, scheduler, progress) as tallies:

        def tried(cases: Sequence[Case]) -> list[Scenario]:
            counted = zip(cases, tallies(cases, replicates), strict=True)
            return [summarising.scenario(case, size, tally, replicates, decision.secondary) for case, tally in counted]

        chosen = asked or sorted({*(assumed.effects or grid(scale, tallies)), scale.none, *nulls, *planned})
        curve = tried([Case(effect) for effect in dict.fromkeys(chosen)])
        varied = list(dict.fromkeys(asked)) or planned or [_telling(curve, nulls)]
        resized = tried([Case(effect, other) for effect in varied for other in sizes])
        spoilt = tried([Case(effect, None, *mishap) for effect in varied for mishap in sorted(mishaps.items())])

    scenarios = (*curve, *resized, *spoilt)
    by_size = (summarising.smallest_size([*curve, *resized], effect, replicates) for effect in varied)
    done = Rehearsal(
        name=plan.spec.name,
        lock=digest_for(draft, ledger),
        analysis=main.primary,
        scale=scale.words,
        no_effect=scale.none,
        size=size,
        unit=main.units.words,
        replicates=replicates,
        data=digests,
        assumptions=tuple(dict.fromkeys(words for each in stage.simulators.values() for words in each.told)),
        scenarios=scenarios,
        reached={name: any(each.model_dump()[name.lower()] for each in scenarios) for name in summarising.VERDICTS},
        false_pass=summarising.point(curve, nulls),
        power=summarising.point(curve, planned),
        smallest_effect=summarising.smallest_effect(curve, nulls, replicates),
        smallest_size=next(filter(None, by_size), None),
        versions=versions(plan.spec),
    )
    return attached(draft, done) if attach else done


def _listed(given: float | Iterable[float]) -> Iterable[Any]:
    return given if isinstance(given, Iterable) else [given]


def _telling(curve: Sequence[Scenario], nulls: Sequence[float]) -> float:
    """Where no effect is planned for, sizes and mishaps are tried at the one whose power is nearest to 80%."""
    return min(curve, key=lambda each: (each.effect in nulls, abs(each.passed - POWER), -abs(each.effect))).effect
