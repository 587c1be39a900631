"""The chapters on where the rows went, on what else the ledger holds, and on how to check the report."""

import shlex
from collections.abc import Iterator, Mapping

from prespec.analyses.derived import Derived
from prespec.audit.replaying import Replay
from prespec.records.base import digest_of, short
from prespec.records.events import Claimed, Decided, Event, Locked, Resumed, Touched
from prespec.records.ledger import Ledger
from prespec.records.recipes import Recipe, Step
from prespec.reporting.content import Block, Cell, Code, Commands, Grid, Mark
from prespec.reporting.subject import Subject
from prespec.spec.plan import Plan

_CHECKS = {"passed": Mark("passed", "yes"), "absent": Mark("absent", "open"), "failed": Mark("failed", "no")}


def flow(plan: Plan, recipe: Recipe) -> Iterator[Block]:
    """A table for each dataset, join, population and analysis, whose lines add up."""
    counted = {step.name or "": step for step in recipe.steps if step.rows_in is not None}
    for name, step in counted.items():
        owner, _, stage = name.partition(".")
        if isinstance(plan.spec.analyses.get(name), Derived):
            continue
        if step.step == "analysis":
            source = getattr(plan.spec.analyses[name], "dataset", None)
            yield _rows(
                f"Analysis {name}", {f"Given, from {source}" if source else "Given": step.rows_in}, step, "Analysed"
            )
        elif population := plan.spec.populations.get(name):
            title = f"Population {name}, where {population.where}"
            yield _rows(title, {f"In {population.dataset}": step.rows_in}, step, "Kept")
        elif stage.startswith("join."):
            other = stage.removeprefix("join.")
            yield _rows(f"Join of {other} into {owner}", {f"In {other}": step.rows_in}, step, "Joined")
        elif not stage:
            yield _rows(f"Dataset {name}", _origins(step, counted), step, "Kept")


def _origins(step: Step, counted: Mapping[str, Step]) -> dict[str, int | None]:
    lines, read = dict[str, int | None](), step.rows_in
    for name, stage in counted.items():
        if (other := name.removeprefix(f"{step.name}.add.")) != name:
            lines[f"Added: only in {other}"], read = (stage.rows_out or 0) - (stage.rows_in or 0), stage.rows_in
    if matrix := counted.get(f"{step.name}.wide"):
        height = matrix.rows_in or 1
        return {f"Read: a matrix of {height:,} by {(read or 0) // height:,}, a row for each cell": read} | lines
    return {"Read": read} | lines


def _rows(title: str, first: Mapping[str, int | None], step: Step, last: str) -> Grid:
    dropped = {f"Dropped: {why}": count for why, count in step.dropped.items()} or {"Dropped": 0}
    lines = {**first, **dropped, last: step.rows_out}
    return Grid("", (title, "Rows"), tuple((what, f"{count or 0:,}") for what, count in lines.items()), numeric=True)


def history(subject: Subject) -> Iterator[Block]:
    ledger, run, spec, data = subject.ledger, subject.run, subject.frozen.plan.spec, subject.data
    lineage = ledger.lineage(subject.lock or (spec.amends.lock if spec.amends else ""))
    names = {spec.name, *(locked.name for locked in lineage)}
    rows: list[tuple[Cell, ...]] = []
    for digest, event in ledger.events.items():
        touched = (
            event.data if isinstance(event, Touched | Claimed) else event.opened if isinstance(event, Locked) else {}
        )
        related = event.name in names or not data.isdisjoint(touched.values())
        if not related and not isinstance(event, Touched):
            continue
        what = _happened(ledger, digest, event)
        if event.name not in names:
            what += " It concerns the same data." if related else " It concerns other data."
        when = []
        if run:
            own = isinstance(event, Claimed | Resumed | Decided) and event.lock == subject.lock
            when = ["this run" if own else "before" if ledger.earlier(digest, run.recipe.claim) else "added since"]
        time = event.time.replace("T", " ").removesuffix("Z")
        rows.append((time, *when, event.name, what, Code(short(event.lock)) if event.lock else ""))
    if rows:
        note = "A look does not show the result; an opening can. The order is the ledger's. Times are the writer's own."
        header = ("Time (UTC)", *["Order"] * bool(run), "Spec", "Event", "Lock")
        yield Grid("Locks, looks, openings and amendments", header, tuple(rows), note)
    elif subject.state == "detached":
        yield "This lock is away from its project's ledger, so its history is not known."
        return
    else:
        yield "The ledger holds nothing about this spec."
    then = {other.lock: other.state for other in run.result.history.other_locks} if run else {}
    others: tuple[tuple[Cell, ...], ...] = tuple(
        (locked.name, Code(short(lock)), *[then.get(lock, "not yet known")] * bool(run), ledger.state(lock))
        for lock, locked in ledger.locks.items()
        if lock != subject.lock
    )
    if others:
        header = ("Spec", "Lock", *["At this run"] * bool(run), "Now")
        note = "Listed so that locking many variants and reporting one would show."
        yield Grid("Every other lock of the project", header, others, note)
    else:
        yield "The project has no other lock."


def _happened(ledger: Ledger, digest: str, event: Event) -> str:
    match event:
        case Locked():
            return f"Locked, amending {short(event.amends)}: {event.reason}" if event.amends else "Locked."
        case Touched():
            return f"{event.kind.capitalize()}, by prespec {event.command}."
        case Claimed():
            return "Run begun: " + ("an opening." if ledger.is_opening(digest) else "a look, since a gate stopped it.")
        case Resumed():
            return "Run resumed after an interruption."
        case Decided():
            reason = f" ({event.reason})" if event.reason else ""
            return f"Verdict {event.verdict}{reason}" + (f": {event.note}" if event.note else ".")
    return "Timestamp obtained."


def verification(subject: Subject, again: Replay | None) -> Iterator[Block]:
    spec, run = subject.frozen.plan.spec, subject.run
    detached = subject.state == "detached"
    place = subject.place.name if detached else subject.project.relative(subject.place)
    place = shlex.quote(f"./{place}" if place.startswith("-") else place)
    where = "the folder that holds the lock's" if detached else "the project's root"
    lines = [f"prespec {'verify' if subject.lock else 'validate'} {place}"]
    if run and run.result.reason != "abandoned":
        files = {name: subject.project.relative(subject.home / dataset.path) for name, dataset in spec.sealed.items()}
        given = "".join(f" --data {shlex.quote(f'{name}={file}')}" for name, file in files.items())
        lines += [f"prespec verify {place} --replay{given}", f"prespec report {place}{given}"]
    yield (
        f"This file is not itself evidence: the records are. Check them from {where}."
        + " The first command needs no data; the second recomputes the result." * (len(lines) > 1)
    )
    yield Commands(tuple(lines))
    checks: list[tuple[Cell, ...]] = [
        (name.replace("_", " "), _CHECKS[check.status], "; ".join((check.summary, *check.remarks)))
        for name, check in (subject.verification.checks if subject.verification else {}).items()
    ]
    if again:
        checks.append(("replay", _CHECKS["passed"], "; ".join(("the data give the recorded result", *again.remarks))))
    if checks:
        note = "No check can show that nobody looked at the data with another tool, or that roles were declared truly."
        yield Grid("Checked when this report was made", ("Check", "Result", "Finding"), tuple(checks), note)
    digests = {"Lock": subject.lock}
    digests |= {
        f"Frozen copy of {key}": digest_of(copy) for key, copy in sorted(subject.frozen.inputs.items()) if subject.lock
    }
    if run:
        digests |= {f"Dataset {name} ({source.access})": source.digest for name, source in run.recipe.data.items()}
        digests |= {"Claim": run.recipe.claim, "Result": run.recipe.result}
    if rows := tuple((name, Code(digest)) for name, digest in digests.items() if digest):
        yield Grid("Digests", ("Record", "Digest"), rows)
    if run:
        versions = ", ".join(f"{name} {version}" for name, version in run.recipe.versions.items())
        yield f"Run with seed {run.recipe.seed}, on {versions}."
