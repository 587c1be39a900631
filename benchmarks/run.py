"""Print the table of docs/speed.md. Each `bench_NAME.py` yields its rows; name some to run only those."""

import importlib
import os
import sys
from pathlib import Path

from harness import yardstick


def main(only: list[str]) -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # the baselines used one thread
    print(f"Yardstick: {yardstick():.3f} s\n")
    print("| workload | prespec | against | their time | ratio | target | note |\n|---|---|---|---|---|---|---|")
    for file in sorted(Path(__file__).parent.glob("bench_*.py")):
        if not only or file.stem.removeprefix("bench_") in only:
            for row in importlib.import_module(file.stem).rows():
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
