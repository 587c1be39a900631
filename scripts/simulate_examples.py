"""Write the simulated data of the serum and field examples: `python scripts/simulate_examples.py specs`.

The specs pin these bytes. If they change, pin them again with `prespec seal` and amend the locks.
"""

import math
import random
import sys
from pathlib import Path

GENES = [f"G{number:02}" for number in range(1, 61)]
"""The frozen candidates, best first."""
DIRECTIONS = {gene: -1 if rank % 3 == 2 else 1 for rank, gene in enumerate(GENES)}
PANEL = GENES[:20]
GROUPS = {"case": 20, "benign": 20, "healthy": 20, "pooled": 2}
UNDETECTED = 0.05


def write(path, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def write_panels(folder):
    write(folder / "candidates.csv", "feature,frozen_direction", DIRECTIONS.items())
    ranked = ((gene, DIRECTIONS[gene], f"{1 / math.log2(rank + 1):.4f}") for rank, gene in enumerate(PANEL, start=1))
    write(folder / "panel.csv", "feature,frozen_direction,rank_weight", ranked)


def write_cohort(path, *, seed, effect, measured=GENES):
    """In cases, each panel gene moves `effect` standard deviations in its frozen direction."""
    rng = random.Random(seed)
    labels = [group for group, size in GROUPS.items() for _ in range(size)]
    rng.shuffle(labels)
    rows = []
    for gene in measured:
        level, spread = rng.uniform(14, 26), rng.lognormvariate(-0.3, 0.3)
        shift = effect * spread * DIRECTIONS[gene] * (gene in PANEL)
        for sample, group in enumerate(labels, start=1):
            value = rng.gauss(level + shift * (group == "case"), spread)
            if rng.random() >= UNDETECTED:
                rows.append((gene, f"S{sample:02}", group, f"{value:.2f}"))
    write(path, "gene,sample,group,log2_abundance", rows)


def write_field(path, *, seed):
    """Four varieties in six randomised blocks. One plot is lost."""
    rng = random.Random(seed)
    means = {"A": 5.6, "B": 5.9, "C": 6.4, "D": 5.7}
    rows = []
    for block in range(1, 7):
        fertility = rng.gauss(0, 0.4)
        for plot, variety in enumerate(rng.sample(sorted(means), len(means)), start=1):
            harvest = f"{rng.gauss(means[variety] + fertility, 0.3):.2f}"
            rows.append((block, plot, variety, "NA" if (block, plot) == (4, 2) else harvest))
    write(path, "block,plot,variety,yield", rows)


def main(specs):
    for example in ("serum-pass", "serum-fail", "serum-inconclusive"):
        write_panels(specs / example)
    write_cohort(specs / "serum-pass/abundance.csv", seed=1, effect=0.6)
    write_cohort(specs / "serum-pass/stand-in.csv", seed=2, effect=0.4)
    write_cohort(specs / "serum-fail/abundance.csv", seed=3, effect=0)
    write_cohort(specs / "serum-inconclusive/abundance.csv", seed=4, effect=0.6, measured=GENES[::4])
    write_field(specs / "field-trial/plots.csv", seed=5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
