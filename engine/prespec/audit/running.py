"""The `run` command: the one run of a lock. The order of its steps is the protocol.

1. Verify the lock, and that the spec still equals it.
2. Read each sealed file once. A slip up to here spends nothing.
3. Write the claim durably, through the witness if there is one.
4. Gates, analyses, decision.
5. Commit the result and the recipe in one step.
6. Only then show anything.

A crash after 3 is no verdict: the claim stays, and this checkout can resume it on the same bytes.
"""

import os

from prespec.audit.claims import (
    in_context,
    open_claim,
    refuse_if_decided,
    refuse_if_opened,
)
from prespec.audit.data import Data, Given, read_sealed
from prespec.audit.guarding import known_as
from prespec.audit.matching import Match, find_lock
from prespec.audit.outputs import steps, table_files, versions, writable_folder, write_tables
from prespec.audit.progress import Progress, quiet
from prespec.audit.stand_ins import admit
from prespec.errors import DataError
from prespec.records.base import short
from prespec.records.events import Claimed, Resumed
from prespec.records.ledger import Ledger
from prespec.records.recipes import Recipe, Source, Step
from prespec.records.results import Result
from prespec.records.runs import verdict_entry
from prespec.records.writer import Entry, Writer, finish_writing, storing
from prespec.spec.loading import PathLike


def run(
    spec: PathLike, *, data: Given | None = None, out: PathLike | None = None, progress: Progress = quiet
) -> Result:
    """Run a locked spec, once. FAIL and INCONCLUSIVE are returned, not raised.

    `data` gives the files of sealed datasets that are not at the spec's paths. `out` is a folder for the row-level
    tables. Raises `RefusedError` if the lock has been run, is running or is retired, and `ChangedError` if the spec
    differs from it.
    """
    match = find_lock(spec)  # 1
    if match.ledger.verdict(match.locked.lock):
        finish_writing(match.project, match.locked.witness)
    refuse_if_decided(match.ledger, match.locked.lock)
    writer = Writer(match.project, match.locked.witness)
    with storing(), writer.checkout.running(match.locked.lock):
        ledger = writer.consult() if match.locked.witness else match.ledger
        open_claim(match, ledger)
        folder = None if out is None else writable_folder(match.project, out)
        sealed = read_sealed(match.draft, match.frozen, data or {}, progress)  # 2
        from prespec.audit.evaluating import evaluate

        for analysis in match.frozen.plan.spec.analyses.values():
            analysis.module("compute")  # a broken installation must show before the claim
        progress("claiming the run")
        admit(match.draft, writer, ledger, known_as(match.draft, ledger, sealed), data or {})
        ledger, _ = writer.append(lambda known: _claim(match, writer, known, sealed))  # 3
        claim = next(iter(ledger.claims[match.locked.lock]))
        evaluation = evaluate(match.frozen.plan, sealed.tables, progress)  # 4
        progress("recording the verdict")
        result, tables = in_context(evaluation.result, match, ledger, claim), table_files(evaluation)
        close_claim(match, writer, claim, result, sealed.sources, steps(evaluation, tables))  # 5
    if folder is not None:  # 6
        help = (
            f"the verdict, {result.verdict}, is recorded; get the tables with `prespec verify SPEC --replay --out DIR`"
        )
        write_tables(folder, tables, help)
    return result


def _claim(match: Match, writer: Writer, ledger: Ledger, data: Data) -> Entry:
    lock, name = match.locked.lock, match.locked.name
    if unfinished := open_claim(match, ledger):
        digest, claim = unfinished
        for dataset, claimed in claim.data.items():
            if data.sealed[dataset] != claimed:
                raise DataError(
                    f"the interrupted run can resume only on the same bytes, but dataset `{dataset}` was "
                    f"{short(claimed)} and is now {short(data.sealed[dataset])}",
                    "give it the file that it began with, or close the claim with `prespec abandon`",
                )
        return Entry(Resumed(parents=ledger.heads, name=name, lock=lock, claim=digest))
    refuse_if_opened(match, ledger, [digest for _, digest in known_as(match.draft, ledger, data)])
    claim = Claimed(parents=ledger.heads, name=name, lock=lock, data=data.sealed, nonce=os.urandom(16).hex())
    writer.checkout.note_claim(claim)
    return Entry(claim)


def close_claim(
    match: Match,
    writer: Writer,
    claim: str,
    result: Result,
    sources: dict[str, Source],
    taken: tuple[Step, ...],
    note: str | None = None,
) -> None:
    """Commit a verdict, unless the lock got one meanwhile."""
    spec, lock = match.frozen.plan.spec, match.locked.lock

    def recipe(digest: str) -> Recipe:
        return Recipe(
            name=spec.name,
            lock=lock,
            claim=claim,
            seed=spec.seed,
            data=sources,
            versions=versions(spec),
            steps=taken,
            result=digest,
        )

    def entry(ledger: Ledger) -> Entry:
        refuse_if_decided(ledger, lock)
        return verdict_entry(result, recipe, ledger.heads, note)

    writer.append(entry)
