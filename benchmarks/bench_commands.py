"""Whole commands, start-up included, against what pandas alone costs. Wall time, on all cores, taken in turns."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import prespec
from cohorts import serum_project
from harness import Row

PRESPEC = shutil.which("prespec", path=str(Path(sys.executable).parent))
IMPORT_PANDAS = [sys.executable, "-c", "import pandas"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}

# A child's peak memory includes its parent's at the fork, so it is measured from a small process in between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (2**20 if sys.platform == 'darwin' else 2**10))"
)


def seconds(command: list) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True, env=ENVIRONMENT)
    return time.perf_counter() - start


def side_by_side(
    ours: list, theirs: list, before: Callable[[], object] = int, rounds: int = 7
) -> tuple[float, float, str]:
    """The best time of each, and our peak memory. `before` sets the scene for each of our turns."""
    times = []
    for _ in range(rounds):
        before()
        times.append((seconds(ours), seconds(theirs)))
    before()
    peak = subprocess.run([sys.executable, "-c", PEAK, *ours], capture_output=True, text=True, check=True).stdout
    return min(mine for mine, _ in times), min(other for _, other in times), f"{peak.strip()} MB"


def unlock(spec: Path) -> None:
    shutil.rmtree(spec.parent / "locks", ignore_errors=True)


def relock(spec: Path) -> None:
    unlock(spec)
    prespec.lock(spec)


def through_python(spec: Path) -> float:
    relock(spec)
    start = time.perf_counter()
    prespec.run(spec)
    return time.perf_counter() - start


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        spec = serum_project(Path(scratch, "small"), 320, 60)
        (edited := spec.with_name("edited.yaml")).write_text(spec.read_text().replace("0.70", "0.65"))
        for command, before, target in (
            (["validate", spec], int, 1),
            (["diff", spec, edited], int, 1),
            (["lock", spec], lambda: unlock(spec), 1),
            (["run", spec], lambda: relock(spec), 1 / 3),
            (["verify", spec.parent], int, 1),
            (["status", spec.parent], int, None),
            (["verify", spec.parent, "--replay"], int, None),
        ):
            ours, theirs, peak = side_by_side([PRESPEC, *command], IMPORT_PANDAS, before)
            name = " ".join(part for part in command if isinstance(part, str))
            if name == "run":
                peak += f"; {min(through_python(spec) for _ in range(3)):.3f} s as `prespec.run`"
            yield Row(f"`{name}`, 320 x 60 panel audit", ours, "importing pandas", theirs, target, peak)
        for messy in (False, True):
            large = serum_project(Path(scratch, f"large-{messy}"), 5000, 600, messy=messy)
            read = [
                sys.executable,
                "-c",
                "import pandas, sys; pandas.read_csv(sys.argv[1])",
                large.parent / "abundance.csv",
            ]
            ours, theirs, peak = side_by_side(
                [PRESPEC, "run", large], read, lambda large=large: relock(large), rounds=4
            )
            peak += f"; {min(through_python(large) for _ in range(2)):.2f} s as `prespec.run`"
            name = "`run`, 3 million rows" + ", shuffled, with gaps" * messy
            yield Row(name, ours, "`pandas.read_csv`", theirs, 1 / 1.5, peak)
