"""Split the Wisconsin diagnostic data in two: `python scripts/split_breast_cancer.py specs/breast-cancer`.

The panel is ranked on one half. The other half is written out, and nothing is computed from its measurements.
This script needs scikit-learn, for its copy of the data; prespec does not.
"""

import math
import random
import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer

SEED = 1995


def write(path, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def halves(diagnoses):
    """Row numbers of the discovery half and the sealed half, split within each diagnosis."""
    rng, discovery, sealed = random.Random(SEED), [], []
    for diagnosis in sorted(set(diagnoses)):
        rows = [row for row, label in enumerate(diagnoses) if label == diagnosis]
        rng.shuffle(rows)
        discovery += rows[: len(rows) // 2]
        sealed += rows[len(rows) // 2 :]
    return sorted(discovery), sorted(sealed)


def ranked(features, values, malignant):
    """Features by how far their own AUROC lies from a half, each with its direction and weight."""
    gaps = values[malignant][:, None, :] - values[~malignant][None, :, :]
    lead = dict(zip(features, (gaps > 0).mean(axis=(0, 1)) - (gaps < 0).mean(axis=(0, 1)), strict=True))
    for rank, feature in enumerate(sorted(features, key=lambda name: -abs(lead[name])), start=1):
        yield feature, 1 if lead[feature] > 0 else -1, f"{1 / math.log2(rank + 1):.4f}"


def main(folder):
    data = load_breast_cancer()
    features = [name.replace(" ", "_") for name in data.feature_names]
    diagnoses = data.target_names[data.target]
    discovery, sealed = halves(diagnoses.tolist())
    panel = ranked(features, data.data[discovery], diagnoses[discovery] == "malignant")
    write(folder / "panel.csv", "feature,frozen_direction,rank_weight", panel)
    rows = (
        (feature, row + 1, diagnoses[row][0].upper(), f"{data.data[row, column]:g}")
        for column, feature in enumerate(features)
        for row in sealed
    )
    write(folder / "sealed-half.csv", "measure,sample,diagnosis,value", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
