"""Rehearsals of the 320 x 60 panel audit, as whole commands. These are wall times, so they need an idle machine."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench_commands import PEAK, PRESPEC, seconds
from cohorts import serum_project
from harness import Row, stated

LONG = 10_000


def megabytes(command: list) -> int:
    """The peak of the largest process, be it the command or a worker."""
    return int(subprocess.run([sys.executable, "-c", PEAK, *command], capture_output=True, check=True).stdout)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        spec = serum_project(Path(scratch, "serum"), 320, 60)

        def command(replicates: int, jobs: int = 2) -> list:
            return [PRESPEC, "rehearse", spec, "--effect=1.2", f"--replicates={replicates}", f"--jobs={jobs}"]

        best = min(seconds(command(1000)) for _ in range(3))
        yield Row("1,000 rehearsals of the 320 x 60 audit, 2 cores", best, "pdactrace (stated)", stated(128), 20)
        two, one = seconds(command(LONG)), seconds(command(LONG, jobs=1))
        memory = f"largest process: {megabytes(command(1000))} MB for 1,000, {megabytes(command(LONG))} MB for {LONG:,}"
        yield Row(f"{LONG:,} such rehearsals, 2 cores", two, "1 core", one, 1.7, memory)
