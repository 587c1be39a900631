"""The wide sweep of docs/speed.md: every kind and command, through both interfaces, at three sizes. One turn each."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import prespec
from bench_commands import ENVIRONMENT, PRESPEC
from prespec.analyses.registry import ANALYSES
from studies import study

SIZES = (200, 10_000, 100_000)
SPEC = "spec.yaml"
Step = tuple[list[str], Callable[[], object]]
Timing = tuple[float, float, float]
"""Seconds and megabytes of the whole process, and seconds in Python."""

# A child's peak memory includes its parent's at the fork, so it is measured from a small process in between.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); print(time.perf_counter() - start,"
    "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))"
)
LOCK: Step = (["lock", SPEC], lambda: prespec.lock(SPEC))


def run() -> None:
    result = prespec.run(SPEC)
    if not any(each.value is not None for key, each in result.analyses["fit"].statistics.items() if key != "n"):
        raise RuntimeError("nothing was estimated, so the time means nothing")


def commands(rows: int) -> dict[str, Step]:
    """In the order of an audit."""
    clone, once = {"d": "clone.csv"}, {"effects": 0.1, "replicates": 20}
    return {
        "simulate": (
            ["simulate", "made", "--features", str(rows // 4)],
            lambda: prespec.simulate("made", features=rows // 4),
        ),
        "init --from": (["init", "a.yaml", "--from", "data.csv"], lambda: prespec.init("a.yaml", table="data.csv")),
        "validate": (["validate", SPEC], lambda: prespec.validate(SPEC)),
        "clone": (["clone", SPEC, "d", "--out", "clone.csv"], lambda: prespec.clone(SPEC, "d", out="clone.csv")),
        "explore": (["explore", SPEC, "--data", "d=clone.csv"], lambda: prespec.explore(SPEC, data=clone)),
        "rehearse, 20 times": (
            ["rehearse", SPEC, "--effect", "0.1", "--replicates", "20"],
            lambda: prespec.rehearse(SPEC, **once),
        ),
        "diff": (["diff", SPEC, "a.yaml"], lambda: prespec.diff(SPEC, "a.yaml")),
        "seal": (["seal", "data.csv"], lambda: prespec.seal("data.csv")),
        "lock": LOCK,
        "review": (["review", "--base", "HEAD"], lambda: prespec.review(base="HEAD")),
        "timestamp --request": (
            ["timestamp", SPEC, "--request", "a.tsq"],
            lambda: prespec.timestamp(SPEC, request="a.tsq"),
        ),
        "check": (["check", SPEC], lambda: prespec.check(SPEC)),
        "run": (["run", SPEC], run),
        "verify": (["verify"], lambda: prespec.verify(".")),
        "verify --replay": (["verify", "--replay"], lambda: prespec.verify(".", replay=True)),
        "report --data": (
            ["report", SPEC, "--data", "d=data.csv"],
            lambda: prespec.report(SPEC, data={"d": "data.csv"}),
        ),
        "statement": (["statement", SPEC], lambda: prespec.statement(SPEC)),
        "status": (["status"], lambda: prespec.status(".")),
    }


def timed(folder: Path, steps: dict[str, Step]) -> Iterator[tuple[str, Timing]]:
    """Each interface works on its own copy of the project."""
    twin = shutil.copytree(folder, folder.with_name(f"{folder.name}-python"))
    environment = ENVIRONMENT | {"XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]}
    for name, (arguments, call) in steps.items():
        measure = [sys.executable, "-c", MEASURE, PRESPEC, *arguments]
        whole = subprocess.run(measure, cwd=folder, env=environment, capture_output=True, text=True, check=True)
        if "error: " in whole.stderr or "error[" in whole.stderr:
            raise RuntimeError(whole.stderr)
        with chdir(twin):
            start = time.perf_counter()
            call()
            inside = time.perf_counter() - start
        seconds, megabytes = map(float, whole.stdout.split())
        yield name, (seconds, megabytes, inside)


def line(name: str, timings: list[Timing]) -> str:
    cells = [f"{seconds:.2f} s, {megabytes:.0f} MB; {inside:.3f} s" for seconds, megabytes, inside in timings]
    return f"| {name} | {' | '.join(cells)} | {timings[2][2] / timings[1][2]:.1f}x |"


def main(only: list[str]) -> None:
    print(f"| | {' | '.join(f'{rows:,} rows' for rows in SIZES)} | growth |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_STATE_HOME"] = scratch
        for kind in only or sorted(ANALYSES.homes):
            folders = (study(Path(scratch, f"{kind}-{rows}"), kind, rows).parent for rows in SIZES)
            timings = [dict(timed(folder, {"lock": LOCK, "run": (["run", SPEC], run)}))["run"] for folder in folders]
            print(line(f"`run` of `{kind}`", timings), flush=True)
        by_size = []
        for rows in SIZES:
            folder = study(Path(scratch, f"commands-{rows}"), "means", rows).parent
            git = ["git", "-C", str(folder), "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
            for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "start"]):
                subprocess.run([*git, *arguments], check=True)
            by_size.append(dict(timed(folder, commands(rows))))
        for name in by_size[0]:
            print(line(f"`{name}`", [each[name] for each in by_size]))


if __name__ == "__main__":
    main(sys.argv[1:])
