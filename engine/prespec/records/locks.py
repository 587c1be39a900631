"""A lock's folder: `lock.json`, whose digest names it, and a copy of each frozen input. It verifies wherever it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from prespec.errors import ChangedError
from prespec.records.base import Record, Sha256, bare, digest_of
from prespec.records.shelf import HEX, RESTORE, entries, read_record, record_entries


class LockRecord(Record):
    """What was frozen. The lock's digest is the SHA-256 of this file."""

    schema_name = "lock"
    canonical = True

    spec: dict[str, Any] = Field(description="The resolved spec, with every default written out.")
    inputs: dict[str, Sha256] = Field(description="The digest of each frozen input, by its place in the spec.")


@dataclass(frozen=True)
class StoredLock:
    digest: str
    record: LockRecord
    inputs: Mapping[str, bytes]


def lock_files(record: LockRecord, inputs: Mapping[str, bytes]) -> dict[str, bytes]:
    return {"lock.json": record.to_bytes()} | {f"inputs/{bare(record.inputs[key])}": inputs[key] for key in inputs}


def digest_of_folder(folder: Path) -> str:
    """The digest that a lock's folder is named by or, if it was renamed, that of its `lock.json`."""
    return f"sha256:{folder.name}" if HEX.fullmatch(folder.name) else digest_of((folder / "lock.json").read_bytes())


def open_lock(folder: Path, digest: str) -> StoredLock:
    """Read a lock, and raise `ChangedError` unless its folder holds exactly what was frozen."""
    shown = f"locks/{bare(digest)}"
    record = LockRecord.from_bytes(
        read_record(folder / "lock.json", digest, f"{shown}/lock.json"), f"{shown}/lock.json"
    )
    copies = record_entries(folder / "inputs", f"{shown}/inputs")
    inputs = {
        key: read_record(folder / "inputs" / bare(copy), copy, f"{shown}/inputs/{bare(copy)}, the copy of {key},")
        for key, copy in record.inputs.items()
    }
    added = [name for name in entries(folder) if name not in ("lock.json", "inputs", "events")]
    added += [f"inputs/{name}" for name in copies if f"sha256:{name}" not in record.inputs.values()]
    if added:
        raise ChangedError(f"{shown}/{added[0]} was added: it is no part of the lock", RESTORE)
    return StoredLock(digest, record, inputs)
