"""Write the simulated data of the Latin square example: `python scripts/simulate_latin_square.py specs`.

The spec pins these bytes. If they change, pin them again with `prespec seal` and amend the lock.
"""

import random
import sys
from pathlib import Path

from simulate_examples import write

SIDE = 9


def trial(seed):
    """Nine doses, once in each row and column of a field. The yield rises with the dose, and then levels off."""
    rng = random.Random(seed)
    rows, columns, doses = (rng.sample(range(SIDE), SIDE) for _ in range(3))
    along, across, rough = ([rng.gauss(0, sd) for _ in range(SIDE)] for sd in (0.15, 0.12, 0.04))
    for row in range(SIDE):
        for col in range(SIDE):
            dose = doses[(rows[row] + columns[col]) % SIDE]
            mean = 5 + 0.25 * dose - 0.02 * dose**2 + rough[dose] + along[row] + across[col]
            yield row + 1, col + 1, dose + 1, f"{rng.gauss(mean, 0.1):.3f}"


if __name__ == "__main__":
    folder, plots = Path(sys.argv[1]) / "latin-square", list(trial(seed=1))
    write(folder / "plots.csv", "row,col,dose,yield", plots)
    write(folder / "design.csv", "row,col,dose", [plot[:3] for plot in plots])
