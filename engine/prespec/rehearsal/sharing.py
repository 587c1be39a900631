"""Share replicates out among workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from prespec.audit.progress import Progress
from prespec.rehearsal.replicates import Job, Tally
from prespec.rehearsal.simulating import Case

Tallies = Callable[[Sequence[Case], int], list[Tally]]
"""From scenarios and a number of replicates to each scenario's counts."""


@contextmanager
def workers(job: Job, jobs: int | None, scheduler: str | None, progress: Progress) -> Iterator[Tallies]:
    yield lambda cases, replicates: [job.tally(case, range(replicates)) for case in cases]
