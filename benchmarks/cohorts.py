"""Simulated projects for timing whole commands."""

from pathlib import Path

import numpy as np
import pandas as pd

SPEC = """\
prespec: 1
name: {name}
seed: 1
datasets:
  serum:
    path: abundance.csv
    key: [gene, sample]
    columns:
      gene: feature
      sample: id
      group: {{role: treatment, levels: [CP, CN, HC]}}
      log2_abundance: outcome
panels:
  candidates: {{path: frozen.csv}}
  top20: {{path: panel.csv}}
gates:
  ontology: {{kind: group_counts, expect: {{CP: {each}, CN: {each}, HC: {each}}}}}
  broad_coverage: {{kind: coverage, panel: candidates, at_least: 200}}
  top10_coverage: {{kind: coverage, panel: top20, first: 10, at_least: 5}}
  top20_coverage: {{kind: coverage, panel: top20, first: 20, at_least: 10}}
analyses:
  primary: {{kind: panel, panel: top20, candidates: candidates, case: CP, reference: CN}}
decision:
  pass_if:
    - primary.auc >= 0.70
    - primary.auc.p <= 0.05
    - primary.replications >= 2
"""


def serum_project(folder: Path, features: int, samples: int, *, messy: bool = False) -> Path:
    """Write a panel audit and return its spec. A messy one has shuffled rows, and 5% of its values are `NA`."""
    rng = np.random.default_rng(features)
    genes, signs = np.array([f"G{i:05}" for i in range(features)]), rng.choice([-1, 1], features)
    groups = np.repeat(["CP", "CN", "HC"], samples // 3)
    values = rng.normal(20, 1, (features, samples)) * rng.lognormal(0, 0.2, (features, 1))
    values[:20] += 1.2 * signs[:20, None] * (groups == "CP")
    table = pd.DataFrame(
        {
            "gene": np.repeat(genes, samples),
            "sample": np.tile([f"S{i:04}" for i in range(samples)], features),
            "group": np.tile(groups, features),
            "log2_abundance": values.ravel().round(6),
        }
    )
    if messy:
        table.loc[rng.random(len(table)) < 0.05, "log2_abundance"] = np.nan
        table = table.sample(frac=1, random_state=1)
    folder.mkdir(parents=True)
    table.to_csv(folder / "abundance.csv", index=False, na_rep="NA")
    frozen = pd.DataFrame({"feature": genes, "frozen_direction": signs})
    frozen.to_csv(folder / "frozen.csv", index=False)
    frozen[:20].assign(rank_weight=1 / np.log2(np.arange(2, 22))).to_csv(folder / "panel.csv", index=False)
    (folder / "spec.yaml").write_text(SPEC.format(name="serum", each=samples // 3))
    return folder / "spec.yaml"
