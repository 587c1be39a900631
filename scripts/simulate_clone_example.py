"""Write the simulated data of the clone example: `python scripts/simulate_clone_example.py specs`.

The spec pins these bytes. If they change, pin them again with `prespec seal` and amend the lock.
"""

import random
import sys
from pathlib import Path

from simulate_examples import write

SITES = {"Coast": 7.4, "Hill": 5.9, "Plain": 6.8, "Valley": 8.1}
VARIETIES = {"A": -0.5, "B": -0.2, "C": 0.0, "D": 0.1, "E": 0.3, "F": 0.6}
LOST = {("Hill", 2, 5), ("Plain", 1, 3)}


def trial(seed):
    """Six varieties in three randomised blocks at each of four sites. Two plots are lost."""
    rng = random.Random(seed)
    for site, level in SITES.items():
        for block in range(1, 4):
            fertility = rng.gauss(0, 0.5)
            for plot, variety in enumerate(rng.sample(sorted(VARIETIES), len(VARIETIES)), start=1):
                harvest = rng.gauss(level + fertility + VARIETIES[variety], 0.35)
                yield site, block, plot, variety, "NA" if (site, block, plot) in LOST else f"{harvest:.2f}"


if __name__ == "__main__":
    write(Path(sys.argv[1]) / "clone-fidelity/plots.csv", "site,block,plot,variety,yield", trial(seed=1))
