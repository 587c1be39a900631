"""Recognise a sealed dataset's file under any name: by its place, its pin, or its bytes.

A copy that was saved again has other bytes, and is not recognised.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prespec.errors import RefusedError
from prespec.records.base import digest_of
from prespec.records.events import SealedFile
from prespec.records.ledger import Ledger
from prespec.spec.files import same_file
from prespec.spec.loading import Draft


def sealed_files(draft: Draft) -> dict[str, SealedFile]:
    return {
        name: SealedFile(path=draft.project.relative(draft.files.locate(dataset.path)), sha256=dataset.sha256)
        for name, dataset in draft.plan.spec.sealed.items()
    }


def sealed_by(draft: Draft, ledger: Ledger, path: Path, digest: str) -> str | None:
    """The name of a spec that holds this file sealed, if any."""
    holders = [
        (draft.plan.spec.name, sealed_files(draft)),
        *((lock.name, lock.sealed) for lock in ledger.locks.values()),
    ]
    for file, name in {file: name for name, files in reversed(holders) for file in files.values()}.items():
        place = draft.project.root / file.path
        if file.sha256 == digest or same_file(place, path) or _same_bytes(place, path, digest):
            return name
    return next((event.name for event in ledger.contacts.values() if digest in event.data.values()), None)


def _same_bytes(place: Path, path: Path, digest: str) -> bool:
    with suppress(OSError):
        comparable = place.is_file() and (not path.is_file() or place.stat().st_size == path.stat().st_size)
        return comparable and digest_of(place.read_bytes()) == digest
    return False


def unopened_inputs(draft: Draft, ledger: Ledger) -> Iterator[tuple[str, str]]:
    """The frozen inputs that some spec holds sealed and nobody has opened, each with that spec's name."""
    for key, digest in draft.originals.items():
        path = draft.files.locate(draft.plan.spec.path_of(key))
        if not ledger.opened(digest) and (name := sealed_by(draft, ledger, path, digest)):
            yield key, name


def still_sealed(shown: str, holder: str) -> RefusedError:
    return RefusedError(
        f"`{shown}` is sealed data of `{holder}`",
        "explore a stand-in with `--data NAME=FILE`. To see the real data, give `explore` the flag `--open`: that is "
        "recorded as an opening, and no later lock on them counts as prespecified",
    )
