"""Recognise a sealed dataset's file under any name: by its place, its pin, or its bytes, gzipped or not.

A copy that was saved again has other bytes, and is not recognised. A DataFrame is known by its outcomes' values.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prespec.audit.data import NOWHERE, Data, DataFile, fetch, read_file
from prespec.errors import DataError, RefusedError
from prespec.records.base import digest_of
from prespec.records.events import SealedFile
from prespec.records.ledger import Ledger
from prespec.spec.files import same_file
from prespec.spec.loading import Draft
from prespec.tables.declarations import Dataset
from prespec.tables.unpacking import GZIP, gunzip

if TYPE_CHECKING:
    from prespec.tables.table import Table


def sealed_files(draft: Draft) -> dict[str, SealedFile]:
    return {
        name: SealedFile(path=draft.project.relative(draft.files.locate(dataset.path)), sha256=dataset.sha256)
        for name, dataset in draft.plan.spec.sealed.items()
    }


class Held(NamedTuple):
    holder: str
    """The name of the spec that holds the file sealed."""
    digest: str
    """That of the sealed file, which may be this one packed or unpacked."""


def sealed_by(draft: Draft, ledger: Ledger, path: Path, digest: str) -> Held | None:
    holders = [
        *((lock.name, lock.sealed) for lock in ledger.locks.values()),
        (draft.plan.spec.name, sealed_files(draft)),
    ]
    sealed = {file: name for name, files in holders for file in files.values()}
    known = {data: event.name for event in ledger.contacts.values() for data in event.data.values()}
    known |= {file.sha256: name for file, name in sealed.items() if file.sha256}
    size, packed = _unpacked_size(path)
    forms = [digest, *(_forms(path)[1:] if packed else ())]
    for form in forms:
        if form in known:
            return Held(known[form], form)
    for file, name in sealed.items():
        place = draft.project.root / file.path
        if same_file(place, path):
            return Held(name, digest)
        comparable = place.is_file() and size in (None, _unpacked_size(place)[0])
        if comparable and set(forms) & set(theirs := _forms(place)):
            return Held(name, theirs[0])
    return None


def known_as(draft: Draft, ledger: Ledger, data: Data) -> list[tuple[str, str]]:
    """Each sealed dataset, with every digest under which it may have been opened: as it is, unpacked, or packed."""
    found = [*data.sealed.items(), *((name, held.digest) for name, held in data.unpacked.items())]
    opened = {event.name for digest, event in ledger.contacts.items() if ledger.is_opening(digest)}
    paths = {file.path for lock in ledger.locks.values() if lock.name in opened for file in lock.sealed.values()}
    for place in (draft.project.root / path for path in sorted(paths)):
        size, packed = _unpacked_size(place)
        if packed and any(held.size % 2**32 == size for held in data.unpacked.values()):
            theirs = _forms(place)
            found += [(name, theirs[0]) for name, held in data.unpacked.items() if held.digest in theirs]
    return list(dict.fromkeys(found))


def sealed_stand_in(draft: Draft, ledger: Ledger, name: str, file: DataFile) -> Held | None:
    """Whether what was given for a dataset, as a file or as a frame, is really sealed data."""
    return sealed_by(draft, ledger, file.path, file.digest) or _framed_from_sealed(draft, name, file)


def _framed_from_sealed(draft: Draft, name: str, file: DataFile) -> Held | None:
    """`pandas.read_csv` of the sealed file is the easiest way to open it by accident."""
    plan, dataset = draft.plan, draft.plan.spec.datasets[name]
    if file.path != NOWHERE or not dataset.sealed:
        return None
    with suppress(DataError):
        sealed = fetch(name, draft.files.locate(dataset.path), dataset.path)
        ours, theirs = (read_file(plan, name, each)[0] for each in (file, sealed))
        if _same_outcomes(ours, theirs, dataset.as_read):
            return Held(plan.spec.name, sealed.digest)
    return None


def _same_outcomes(one: "Table", other: "Table", dataset: Dataset) -> bool:
    """In any row order, and but for the last digits, which CSV readers round otherwise."""
    import numpy as np

    from prespec.tables.ordering import in_canonical_order
    from prespec.tables.table import Coded

    if len(one) != len(other) or not (outcomes := dataset.with_role("outcome")):
        return False
    one, other = (in_canonical_order(table, dataset) for table in (one, other))
    return all(
        one.cells(name) == other.cells(name)
        if isinstance(one.columns[name], Coded)
        else np.allclose(one.numbers(name), other.numbers(name), rtol=1e-9, atol=0, equal_nan=True)
        for name in (*outcomes, *dataset.with_role("treatment"))
    )


def _unpacked_size(path: Path) -> tuple[int | None, bool]:
    """The size modulo 2^32, which a gzip file states in its last bytes (RFC 1952), and whether it is one."""
    if path.is_file():  # a pipe can be read only once
        with suppress(OSError), path.open("rb") as file:
            if file.read(2) != GZIP:
                return path.stat().st_size % 2**32, False
            file.seek(-4, os.SEEK_END)
            return int.from_bytes(file.read(), "little"), True
    return None, False


def _forms(path: Path) -> list[str]:
    """The digest of a file and, if it is gzipped, of what it holds."""
    forms = []
    with suppress(OSError, DataError):
        forms.append(digest_of(content := path.read_bytes()))
        if content.startswith(GZIP):
            forms.append(digest_of(gunzip(content, "")))
    return forms


def unopened_inputs(draft: Draft, ledger: Ledger) -> Iterator[tuple[str, Held]]:
    """The frozen inputs that some spec holds sealed and nobody has opened."""
    for key, digest in draft.originals.items():
        held = sealed_by(draft, ledger, draft.files.locate(draft.plan.spec.path_of(key)), digest)
        if held and not ledger.opened(held.digest):
            yield key, held


def still_sealed(shown: str, holder: str) -> RefusedError:
    return RefusedError(
        f"`{shown}` is sealed data of `{holder}`",
        "explore a stand-in with `--data NAME=FILE`; a file once given to `check` or `run` is no stand-in any more. "
        "To see the real data, give `explore` the flag `--open`: that is recorded as an opening, "
        "and no later lock on them counts as prespecified",
    )
