"""Workers on this machine's cores, through joblib. They start only once the work repays it; lost work is redone."""

import math
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from functools import cached_property

from prespec.errors import UsageError
from prespec.rehearsal.blocks import Block, Counted, Parcel, count_in_worker
from prespec.rehearsal.replicates import Job

START_SECONDS = 1.0
"""About what it takes to start a worker. Each is to get at least as much work."""
ATTEMPTS = 4
"""How often in a row workers may be lost with nothing done."""


class Cores:
    def __init__(self, job: Job, jobs: int | None) -> None:
        self.job, self.most, self.size = job, jobs or math.inf, 0

    @cached_property
    def _parcel(self) -> Parcel:
        return Parcel.of(self.job)

    def slots(self, seconds: float) -> int:
        if (wanted := min(seconds // START_SECONDS, self.most)) > max(self.size, 1):
            from joblib import cpu_count

            size = int(min(wanted, cpu_count()))
            self.size = size if size > 1 else 0
        return self.size

    def run(self, blocks: Sequence[Block]) -> Generator[Counted, None, None]:
        left, losses = dict.fromkeys(blocks), 0
        while left:
            try:
                for done in self._attempt(list(left)):
                    del left[done.block]
                    losses = 0
                    yield done
            except BrokenExecutor:  # one death ends the whole pool, and joblib then makes a new one
                if (losses := losses + 1) == ATTEMPTS:
                    help = "they may be short of memory: try fewer, with `--jobs`"
                    raise UsageError(f"the worker processes died {ATTEMPTS} times in a row", help) from None

    def _attempt(self, blocks: Sequence[Block]) -> Generator[Counted, None, None]:
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(self.size, return_as="generator_unordered", batch_size=1)
            results = parallel(delayed(count_in_worker)(self._parcel, block) for block in blocks)
        try:
            for _ in blocks:
                yield next(results)
            next(results, None)
        finally:
            with warnings.catch_warnings(action="ignore"):  # that an interrupted call leaves work undone
                results.close()

    def close(self) -> None:
        """joblib would keep its workers, and their memory, for five minutes."""
        if self.size:
            from joblib.externals.loky import get_reusable_executor

            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
