"""What passes between a rehearsal and its workers, be they local or on a cluster."""

import hashlib
import threading
import time
from collections.abc import Generator, Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, Protocol

from threadpoolctl import threadpool_limits

from prespec.analyses.plugins import packages
from prespec.errors import UsageError
from prespec.rehearsal.replicates import Job, Tally
from prespec.rehearsal.simulating import Case
from prespec.version import VERSION

SAME_SOFTWARE = "install the same prespec, libraries and plug-ins everywhere, and restart the workers"
_kept = threading.local()


class Block(NamedTuple):
    scenario: int
    case: Case
    replicates: range


class Counted(NamedTuple):
    block: Block
    tally: Tally
    seconds: float


class Pool(Protocol):
    def slots(self, seconds: float) -> int:
        """How many workers should share this much work. With 0, the caller does it."""

    def run(self, blocks: Sequence[Block]) -> Generator[Counted, None, None]:
        """Each block exactly once, in any order."""


class Parcel(NamedTuple):
    """A packed job, and the software that it must be run with."""

    job: bytes
    software: dict[str, str]

    @classmethod
    def of(cls, job: Job) -> "Parcel":
        return cls(job.packed(), software(["numpy", "scipy", *packages(job.plan.spec.analyses.values())]))

    def difference(self, found: dict[str, str]) -> str | None:
        for name, version in self.software.items():
            if (theirs := found.get(name)) != version:
                return f"has {f'{name} {theirs}' if theirs else f'no {name}'}, where this has {version}"
        return None


def count(job: Job, block: Block) -> Counted:
    job.stage(block.case.size)
    with threadpool_limits(1):  # sums then round alike everywhere, and workers do not crowd each other
        start = time.perf_counter()
        return Counted(block, job.tally(block.case, block.replicates), time.perf_counter() - start)


def count_in_worker(parcel: Parcel, block: Block) -> Counted:
    """Each thread keeps its latest job, so that a layout is made once and planters need not be thread-safe."""
    if getattr(_kept, "parcel", None) != parcel:
        if difference := parcel.difference(software(parcel.software)):
            raise UsageError(f"a worker {difference}", SAME_SOFTWARE)
        _kept.job, _kept.parcel = Job.unpacked(parcel.job), parcel
    return count(_kept.job, block)


def software(names: Iterable[str]) -> dict[str, str]:
    """The versions here of prespec and of these packages."""
    found = {name: next((each.version for each in metadata.distributions(name=name)), "") for name in names}
    return found | {"prespec": f"{VERSION} (code {_code()})"}


@cache
def _code() -> str:
    """Two checkouts can differ under one version number. Line ends do not count."""
    files = Path(__file__).parents[1].rglob("*.py")
    return hashlib.sha256(b"".join(sorted(file.read_bytes().replace(b"\r", b"") for file in files))).hexdigest()[:8]
