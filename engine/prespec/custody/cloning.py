"""The `clone` command: a synthetic stand-in for one dataset, and for those that it joins. The steps:

1. Refuse what the spec and the arguments rule out, and a file that cannot be read as the declared table.
2. Record the look or the opening.
3. Draw the clone and audit it. A high finding stops here.
4. Put codes in place of labels, and sort the rows by what they now hold, which hides the real order.
5. Write the clone and its private recipe.
"""

import os
import secrets
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from prespec.audit.contacts import Contact, record_contact, with_witnessed
from prespec.audit.data import DataFile, Given, check_names, fetch, fetch_given, paths_of, read_file
from prespec.audit.evaluating import prepare_all
from prespec.audit.guarding import sealed_by
from prespec.audit.matching import equal_lock
from prespec.audit.progress import Progress, quiet
from prespec.audit.stand_ins import note_clones, note_explored, refuse_stand_ins
from prespec.custody.actions import personal_notes, plan_actions
from prespec.custody.aliasing import label_maps, relabel
from prespec.custody.assembling import assembled, declaration_of, fit_headings, refuse_unclonable, taken_apart
from prespec.custody.blindness import INFLATED, SHOWS_ALL, decisions_read, features_tell, opening_because
from prespec.custody.clone_recipe import Cloned, CloneRecipe, fingerprint
from prespec.custody.destinations import check_destinations, clone_places, write_clones
from prespec.custody.drawing import Drawing, too_sparse
from prespec.custody.leakage_audit import Finding, LeakageAudit, audit_leakage
from prespec.errors import DataError, UsageError, counted, listed, suggestion
from prespec.records.base import digest_of
from prespec.records.events import now
from prespec.records.ignoring import ignore
from prespec.records.ledger import Ledger
from prespec.records.writer import known_ledger
from prespec.spec.document import Spec
from prespec.spec.loading import Draft, PathLike, load
from prespec.spec.plan import Plan
from prespec.stats.cloning.cloner import Keep, Ladder
from prespec.tables.limits import Bounded
from prespec.tables.pins import check_pin
from prespec.tables.preparing import without_excluded
from prespec.tables.table import Table
from prespec.tables.writing import csv_bytes
from prespec.version import VERSION

MIN_ROWS = 5


class Clone(Cloned):
    file: str
    recipe: str
    """Where the private recipe was written."""
    rows: int
    opening_because: str | None
    audit: LeakageAudit


def _to_stderr(warning: str) -> None:
    sys.stderr.write(f"warning: {warning}\n")


def clone(
    spec: PathLike,
    dataset: str,
    *,
    out: PathLike,
    keep: Keep = "none",
    data: Given | None = None,
    recipe: PathLike | None = None,
    seed: int | None = None,
    ladder: Ladder = "hierarchy",
    actions: Mapping[str, str] | None = None,
    allow_high: str | None = None,
    warn: Callable[[str], None] = _to_stderr,
    progress: Progress = quiet,
) -> Clone:
    """Write a stand-in with a dataset's layout and simulated values, and a private recipe that undoes its aliases.

    Cloning sealed data is recorded: as a look, or as an opening if the clone can show the result, of which `warn` is
    told first. A high leakage finding raises `DataError`, unless `allow_high` gives a reason to write it even so.
    """
    given, out = data or {}, os.fspath(out)
    recipe = f"{out}.recipe.json" if recipe is None else os.fspath(recipe)
    draft = load(spec, replaced=given.keys())
    _check_arguments(draft.plan.spec, dataset, given, keep, ladder, seed, allow_high)
    _check_files(draft.plan, dataset, given)
    plan, catalogue = draft.plan, draft.plan.catalogue
    declaration, places = declaration_of(catalogue, dataset), clone_places(out, catalogue.files(dataset))
    handlings = plan_actions(plan, dataset, declaration, actions or {})
    ledger = with_witnessed(draft, known_ledger(draft.project))
    check_destinations(draft, ledger, list(places.values()), recipe, paths_of(given))
    if warned := keep == "all" and declaration.sealed:
        warn(f"{_opening(SHOWS_ALL)}. {INFLATED}.")

    progress("reading the data")
    seed = secrets.randbits(128) if seed is None else seed
    for_cells, for_labels, for_audit, for_joins = np.random.default_rng(seed).spawn(4)
    files = {name: _fetched(draft, name, given) for name in places}
    tables = {name: read_file(plan, name, file)[0] for name, file in files.items()}
    read = assembled(catalogue, dataset, tables, for_joins)
    real = without_excluded(read, declaration)[0]
    if len(real) < MIN_ROWS:
        raise DataError(f"dataset `{dataset}` has fewer than {MIN_ROWS} rows, too few to hide any of them")

    reads: dict[str, tuple[str, ...] | None] = {}
    for name, file in files.items():
        reads |= decisions_read(draft, ledger, name, file.path, file.digest)
    because = opening_because(keep, handlings, reads)
    touched, holders = _sealed_among(draft, ledger, files, given)
    recorded: Contact | None = None
    if touched:
        recorded = "opening" if because else "look"
        if because and not warned:
            warn(f"{_opening(because)}.")
        lock = match.locked.lock if (match := equal_lock(draft, ledger)) else None
        ledger = record_contact(draft, ledger, touched, holders, kind=recorded, command="clone", lock=lock)

    progress("drawing the clone")
    pooled = declaration.long and not because and features_tell(handlings, reads)
    personal, sparse = personal_notes(handlings, actions or {}), too_sparse(real, declaration, handlings)
    handlings |= {name: replace(handlings[name], action="drop") for name in sparse}
    drawing = Drawing(declaration, handlings, keep, ladder, pooled, sparse, for_cells)
    drawn = drawing.draw(read)
    drawn = replace(drawn, clone=_under_ceilings(plan, dataset, drawn.clone))
    progress("auditing the clone")
    audit = audit_leakage(drawn, handlings, for_audit)
    if audit.high and not allow_high:
        raise DataError(
            "\n  ".join(["the clone would show too much, so nothing was written:", *map(_worded, audit.high)]),
            "change the `--action`s or `--keep`; or give `--allow-high REASON`, which the recipe records",
        )

    maps = label_maps(drawn.real, handlings, for_labels)
    fit_headings(catalogue, dataset, maps)
    cells = drawn.clone.take(drawn.written).columns
    masked = Table({name: relabel(cells[name], maps[name]) if name in maps else cells[name] for name in handlings})
    parts = taken_apart(catalogue, dataset, masked)
    contents = {name: csv_bytes(part) for name, part in parts.items()}
    digests = {name: digest_of(content) for name, content in contents.items()}

    cloner = drawn.cloner
    notes = [
        *(cloner.notes if cloner else ()),
        *(["The strata are those of the feature with the most values"] * (declaration.long and keep != "none")),
        *(["Features were cloned together, since their own levels may be the result"] * pooled),
        *([f"{counted(drawn.left_out, 'excluded row')} left out"] * bool(drawn.left_out)),
        *(["Rows with no partner in a join are left out"] * (len(read) < len(tables[dataset]))),
        *(f"`{name}` is cloned with it: give `--data {name}={places[name]}` too" for name in list(places)[1:]),
        *_failed_gates(plan, contents),
        *drawn.notes,
        *(
            f"`{name}` has too few values to hide them, so it holds placeholders"
            if share
            else f"`{name}` is empty, and stays so"
            for name, share in sparse.items()
        ),
        *personal,
        *([INFLATED] * (keep == "all")),
    ]
    told = Cloned(
        name=draft.plan.spec.name,
        dataset=dataset,
        keep=keep,
        ladder=ladder,
        recorded=recorded,
        clone=digests[dataset],
        joined={name: digest for name, digest in digests.items() if name != dataset},
        conditioning_asked=(*drawing.treatments * (keep == "all"), *drawing.design * (keep != "none")),
        conditioning_used=cloner.used if cloner else (),
        conditioning_dropped=cloner.dropped if cloner else (),
        conditioning_shifted=cloner.shifted if cloner else (),
        fallback_fraction=cloner.fallback_fraction if cloner else 0,
        allow_high=allow_high if audit.high else None,
        notes=tuple(notes),
    )
    done = {name: handling.action for name, handling in handlings.items()}
    private = CloneRecipe(
        **dict(told),
        version=VERSION,
        time=now(),
        source=files[dataset].digest,
        actions=done,
        findings=tuple(f"{finding.grade}: {_worded(finding)}" for finding in audit.findings),
        declaration=declaration.model_dump(mode="json"),
        spellings={key: known for name in places for key, known in plan.spellings(name).items()},
        fingerprint=fingerprint(real, done),
        seed=str(seed),
        maps=maps,
    )
    note_explored(draft, ledger, digests)
    note_clones(digests.values(), revealing=bool(because))
    ignore(Path(recipe).resolve(), draft.project, "A clone's private recipe")
    write_clones(
        {places[name]: content for name, content in contents.items()},
        recipe,
        f"{private.model_dump_json(indent=2)}\n".encode(),
    )
    because = because if recorded else None
    return Clone(**dict(told), file=out, recipe=recipe, rows=len(parts[dataset]), opening_because=because, audit=audit)


def _check_arguments(
    spec: Spec, dataset: str, given: Given, keep: str, ladder: str, seed: int | None, allow_high: str | None
) -> None:
    for what, word, known in (
        ("dataset", dataset, tuple(spec.datasets)),
        ("`keep`", keep, get_args(Keep)),
        ("ladder", ladder, get_args(Ladder)),
    ):
        if word not in known:
            raise UsageError(f"there is no {what} `{word}`", suggestion(word, known))
    check_names(given, spec.datasets)
    if seed is not None and (seed < 0 or seed == spec.seed):
        help = "leave it out, for one that nobody can guess"
        raise UsageError("a clone's seed must be 0 or more, and not the spec's, which is public", help)
    if allow_high is not None and not allow_high.strip():
        raise UsageError("`--allow-high` needs a reason")


def _check_files(plan: Plan, dataset: str, given: Given) -> None:
    refuse_unclonable(plan.catalogue, dataset)
    if others := sorted(given.keys() - (read := plan.catalogue.files(dataset))):
        verb = "is" if len(read) == 1 else "are"
        raise UsageError(f"`--data` names `{others[0]}`, but only {listed(read)} {verb} read", "leave it out")


def _fetched(draft: Draft, name: str, given: Given) -> DataFile:
    dataset = draft.plan.spec.datasets[name]
    file = fetch_given(name, given) if name in given else fetch(name, draft.files.locate(dataset.path), dataset.path)
    check_pin(file.content, file.digest, dataset.sha256, file.shown)
    return file


def _sealed_among(
    draft: Draft, ledger: Ledger, files: Mapping[str, DataFile], given: Given
) -> tuple[dict[str, str], list[str]]:
    """The digests that the ledger must hear of, and the specs that sealed them."""
    touched, holders = {}, []
    for name, file in files.items():
        if name in draft.plan.spec.sealed:
            touched[name] = file.digest
            refuse_stand_ins(draft, ledger, [(name, file.digest)], given)
        if held := sealed_by(draft, ledger, file.path, file.digest):
            touched[name] = file.digest
            holders.append(held.holder)
            if held.digest != file.digest:
                touched[f"{name} (as sealed)"] = held.digest
    return touched, holders


def _under_ceilings(plan: Plan, dataset: str, clone: Table) -> Table:
    """Events and trials are drawn apart, and the first may not exceed the second."""
    columns = dict(clone.columns)
    for name in (dataset, *(one for one in plan.spec.populations if dataset in plan.catalogue.files(one))):
        for limit in plan.limits(name):
            if (
                isinstance(limit, Bounded)
                and isinstance(limit.bound, str)
                and {limit.column, limit.bound} <= columns.keys()
            ):
                values, most = clone.numbers(limit.column), clone.numbers(limit.bound)
                columns[limit.column] = np.where(values > most, most, values)
    return Table(columns)


def _failed_gates(plan: Plan, contents: Mapping[str, bytes]) -> Iterator[str]:
    """A clone is drawn as its files are read, so what their preparation needs of it is checked afterwards."""
    if not plan.spec.populations and all(plan.spec.datasets[name].plain for name in contents):
        return
    files = {name: DataFile(Path(), "the clone", content, "") for name, content in contents.items()}
    prepared = prepare_all(plan, {name: read_file(plan, name, file)[0] for name, file in files.items()})
    for name, done in prepared.items():
        if not (result := plan.gates[f"{name}.integrity"].judge(done.view, plan.panels)).passed:
            yield f"The clone fails `{name}.integrity`, which another `--action` may mend: {result.summary}"


def _opening(because: str) -> str:
    return f"this is an opening: {because}. No later lock on these data counts as prespecified"


def _worded(finding: Finding) -> str:
    return f"`{finding.column}`: {finding.reason}" if finding.column else finding.reason
