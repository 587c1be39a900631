"""Simulate the data of an example: `python scripts/simulate_trajectories.py specs/resilience-index`."""

import math
import random
import sys
from pathlib import Path

PLANTS, WEEKS = 12, 15
MEASURES = {"greenness": (40, 12), "yield_of_light": (0.7, 0.15), "redox": (250, 200), "iron": (6, -5)}
"""Each measure's level, and how far it moves as vigour goes from 0 to 1."""


def main(folder):
    """Plants differ in vigour, and all dip in a flood. Each measure follows vigour, with a plant's own offset."""
    rng = random.Random(8)
    measured, scored = [f"plant,week,{','.join(MEASURES)}"], []
    for plant in range(1, PLANTS + 1):
        base, offsets = rng.gauss(0.7, 0.07), {name: rng.gauss(0, 0.04) for name in MEASURES}
        for week in range(1, WEEKS + 1):
            vigour = base - 0.1 * math.exp(-((week - 7) ** 2) / 8) + rng.gauss(0, 0.02)
            values = [
                level + span * (vigour + offsets[name] + rng.gauss(0, 0.03)) for name, (level, span) in MEASURES.items()
            ]
            measured.append(f"P{plant:02},{week},{','.join(f'{value:.3f}' for value in values)}")
            scored.append(f"P{plant:02},{week},{vigour:.3f}")
    rng.shuffle(scored)  # the two files are joined on their keys, so their orders need not match
    for name, lines in {"measures.csv": measured, "vigour.csv": ["plant,week,vigour", *scored]}.items():
        (folder / name).write_text("\n".join(lines) + "\n", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
