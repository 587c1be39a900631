"""Share replicates out: in this process while the work is short, else among local workers or on a cluster.

Work is cut into blocks of a fraction of a second, and only one wave of blocks exists at a time, so memory does not grow
with the number of replicates. The clock decides where and in what blocks a replicate runs, never what comes of it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from prespec.audit.progress import Advance, Progress
from prespec.errors import UsageError, counted
from prespec.rehearsal.blocks import Block, Pool, count
from prespec.rehearsal.cores import Cores
from prespec.rehearsal.replicates import Job, Tally
from prespec.rehearsal.simulating import Case

Tallies = Callable[[Sequence[Case], int], list[Tally]]
"""From scenarios and a number of replicates to each scenario's counts."""

BLOCK_SECONDS = 0.25
MOST_IN_BLOCK = 500
WAVE = 50
"""Blocks for each worker in a wave. Workers wait for each other once a wave, for about half a block."""


@contextmanager
def workers(job: Job, jobs: int | None, scheduler: str | None, progress: Progress) -> Iterator[Tallies]:
    """Whatever is started here is stopped on leaving, by an error or Ctrl-C too."""
    if jobs is not None and (isinstance(jobs, bool) or not isinstance(jobs, int) or jobs < 1):
        raise UsageError("the number of jobs must be a whole number, at least 1", "leave it out to use every core")
    if jobs is not None and scheduler is not None:
        raise UsageError("`--jobs` counts local processes, but `--scheduler` uses a whole cluster", "give one of them")
    with ExitStack() as stack:
        if scheduler is None:
            pool: Pool = stack.enter_context(closing(Cores(job, jobs)))
        else:
            from prespec.rehearsal.cluster import connected

            progress("reaching the cluster")
            pool = stack.enter_context(connected(job, scheduler))
        yield _Sharer(job, pool, progress).tallies


class _Sharer:
    def __init__(self, job: Job, pool: Pool, progress: Progress) -> None:
        self.job, self.pool, self.progress = job, pool, progress
        self.warm = False
        self.pace: float | None = None
        """Seconds a replicate, of late. The very first is not timed, since it also imports."""

    def tallies(self, cases: Sequence[Case], replicates: int) -> list[Tally]:
        tallies, done, total = [Tally() for _ in cases], 0, len(cases) * replicates
        while done < total:
            slots = 0 if self.pace is None else self.pool.slots(self.pace * (total - done))
            wave = self._wave(cases, replicates, done, slots)
            before, seconds = done, 0.0
            with closing(self.pool.run(wave) if slots else (count(self.job, block) for block in wave)) as results:
                for block, tally, taken in results:
                    tallies[block.scenario] += tally
                    done, seconds = done + len(block.replicates), seconds + taken
                    self.progress(Advance(f"rehearsing {counted(len(cases), 'scenario')}", done, total))
            self.pace, self.warm = max(seconds / (done - before), 1e-6) if self.warm else None, True
        return tallies

    def _wave(self, cases: Sequence[Case], replicates: int, done: int, slots: int) -> list[Block]:
        """The next blocks, counting through the scenarios in turn. They shrink at the end, so that all end together."""
        longest = 1 if self.pace is None else min(math.ceil(BLOCK_SECONDS / self.pace), MOST_IN_BLOCK)
        wave = list[Block]()
        while (left := len(cases) * replicates - done) and len(wave) < (WAVE * slots or 1):
            scenario, first = divmod(done, replicates)
            length = min(longest, replicates - first, max(math.ceil(left / (2 * slots or 1)), longest // 8))
            wave.append(Block(scenario, cases[scenario], range(first, first + length)))
            done += length
        return wave
