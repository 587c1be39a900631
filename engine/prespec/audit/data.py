"""Fetch the data of an audit. Each file is read once, and the bytes that are hashed are the bytes that are parsed."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from prespec.audit.progress import Progress
from prespec.errors import DataError, UsageError, suggestion
from prespec.records.base import digest_of
from prespec.records.recipes import Source
from prespec.spec.loading import Draft, Frozen, PathLike
from prespec.spec.plan import Plan
from prespec.tables.frames import frame_bytes
from prespec.tables.freezing import thaw_dataset
from prespec.tables.pins import check_pin
from prespec.tables.unpacking import GZIP, Reading, gunzip

if TYPE_CHECKING:
    import pandas as pd

    from prespec.tables.table import Table

Given: TypeAlias = Mapping[str, "PathLike | pd.DataFrame"]
"""Files or frames given in place of the paths in the spec, by dataset."""
NOWHERE = Path(os.devnull)
"""The path of data that came as a DataFrame."""


class Unpacked(NamedTuple):
    digest: str
    size: int


@dataclass(frozen=True)
class DataFile:
    path: Path
    shown: str
    content: bytes
    digest: str

    def unpacked(self) -> Unpacked:
        if not self.content.startswith(GZIP):
            return Unpacked(self.digest, len(self.content))
        return Unpacked(digest_of(content := gunzip(self.content, self.shown)), len(content))


@dataclass(frozen=True)
class Data:
    tables: dict[str, "Table"]
    sources: dict[str, Source]
    unpacked: dict[str, Unpacked] = field(default_factory=dict)
    """What each sealed file of a locked spec holds."""

    @property
    def sealed(self) -> dict[str, str]:
        return {name: source.digest for name, source in self.sources.items() if source.access == "sealed"}


def fetch(dataset: str, path: Path, shown: str) -> DataFile:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        help = f"put it there, or give its place with `--data {dataset}=FILE`"
        raise DataError(f"dataset `{dataset}`: there is no file `{shown}`", help) from None
    except OSError as error:
        raise DataError(f"dataset `{dataset}`: `{shown}` cannot be read: {error.strerror}") from None
    return DataFile(path, shown, content, digest_of(content))


def fetch_given(dataset: str, given: Given) -> DataFile:
    if isinstance(source := given[dataset], str | os.PathLike):
        return fetch(dataset, Path(source), os.fspath(source))
    content = frame_bytes(source, dataset)
    return DataFile(NOWHERE, f"the DataFrame for {dataset}", content, digest_of(content))


def paths_of(given: Given) -> list[Path]:
    return [Path(source) for source in given.values() if isinstance(source, str | os.PathLike)]


def check_names(given: Given, datasets: Collection[str]) -> None:
    for name in given:
        if name not in datasets:
            raise UsageError(f"`--data` names `{name}`, but there is no such dataset", suggestion(name, datasets))


def fetch_files(draft: Draft, given: Given) -> dict[str, DataFile]:
    """The files given, and those of the sealed datasets that were not."""
    check_names(given, draft.plan.spec.datasets)
    return {
        name: fetch_given(name, given) if name in given else fetch(name, draft.files.locate(dataset.path), dataset.path)
        for name, dataset in sorted(draft.plan.spec.datasets.items())
        if dataset.sealed or name in given
    }


def read_file(plan: Plan, name: str, file: DataFile) -> tuple["Table", Reading]:
    from prespec.tables.reading import read_dataset

    return read_dataset(file.content, plan.spec.datasets[name], name=file.shown, spellings=plan.spellings(name))


def parse(frozen: Frozen, files: Mapping[str, DataFile]) -> Data:
    """Every dataset's table: from its file where there is one, else from the frozen copy."""
    data = Data({}, {})
    for name, dataset in sorted(frozen.plan.spec.datasets.items()):
        if file := files.get(name):
            data.tables[name], reading = read_file(frozen.plan, name, file)
            reading = {"format": "DataFrame"} if file.path == NOWHERE else reading
            data.sources[name] = Source(access=dataset.access, digest=file.digest, reading=reading)
        else:
            copy = frozen.inputs[f"datasets.{name}"]
            data.tables[name] = thaw_dataset(copy, dataset)
            data.sources[name] = Source(access="open", digest=digest_of(copy), reading={"format": "frozen copy"})
    return data


def read_sealed(draft: Draft, locked: Frozen, given: Given, progress: Progress) -> Data:
    """The data of a locked spec, held to their pins."""
    spec = locked.plan.spec
    if frozen := [name for name in given if name in spec.datasets and name not in spec.sealed]:
        raise UsageError(f"dataset `{frozen[0]}` is open, so the lock's own copy is used", "leave out its `--data`")
    progress("reading the data")
    files = fetch_files(draft, given)
    for name, file in files.items():
        check_pin(file.content, file.digest, spec.datasets[name].sha256, file.shown)
    unpacked = {name: file.unpacked() for name, file in files.items()}
    return replace(parse(locked, files), unpacked=unpacked)
