"""Recognise a sealed dataset's file under any name: by its place, its pin, or its bytes, gzipped or not.

A copy that was saved again has other bytes, and is not recognised.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prespec.errors import DataError, RefusedError
from prespec.records.base import digest_of
from prespec.records.events import SealedFile
from prespec.records.ledger import Ledger
from prespec.spec.files import same_file
from prespec.spec.loading import Draft
from prespec.tables.unpacking import GZIP, gunzip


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
