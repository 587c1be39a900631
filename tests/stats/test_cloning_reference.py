"""Conditional clones of twelve published trials, against what the R package masque gives for them."""

import json

import numpy as np
import pandas as pd
import pytest

from prespec.stats.cloning.cloner import prepare_clone
from prespec.stats.linear_design import factorise

BATCHED = ["crd", "rcbd", "latin_square", "split_plot", "alpha_lattice", "augmented", "met", "repeated_measures"]
BATCHED += ["missing_plots"]
TABLES = [*BATCHED, "multi_outcome", "large_met", "unbalanced_met"]


class Trial:
    def __init__(self, shared, name, ladder):
        folder = shared / "reference/clone"
        self.about = about = json.loads((folder / "designs.json").read_text())[name]
        self.original = json.loads((folder / "original_results.json").read_text())[name][ladder]
        self.frame = frame = pd.read_csv(folder / about["file"])
        self.cloner = prepare_clone(
            {name: frame[name].to_numpy(float) for name in [about["outcome"], *about["other_outcomes"]]},
            treatments={name: pd.factorize(frame[name])[0] for name in frame if name in about["treatment"]},
            design={name: pd.factorize(frame[name])[0] for name in frame if name in about["design"]},
            keep="all",
            ladder=ladder,
            smooth=False,
        )
        clones = self.cloner.draws(np.random.default_rng(1), 20)[about["outcome"]]
        self.outcomes = np.vstack([frame[about["outcome"]], clones]).T  # the real one first

    def f(self):
        """For each term, the real F and the clones' median."""
        written = self.about["formula"].split("~")[1].replace("gen * nitro", "gen + nitro + gen:nitro")
        labels = sorted(written.replace(" ", "").split("+"), key=lambda label: label.count(":"))
        terms = [label.replace("factor(", "").replace(")", "").split(":") for label in labels]
        rows = self.frame[[self.about["outcome"], *self.about["model_factors"]]].notna().all(axis=1).to_numpy()
        factors = {name: pd.factorize(self.frame[name][rows])[0] for name in self.about["model_factors"]}
        slopes = {name: self.frame[name][rows].to_numpy(float) for name in self.about["model_numerics"]}
        design = factorise(rows.sum(), terms, factors, slopes)
        split = design.sums_of_squares(self.outcomes[rows])
        f = split.terms / np.array(design.df)[:, None] / (split.residual / (rows.sum() - design.rank))
        return {label: (row[0], np.median(row[1:])) for label, row in zip(labels, f, strict=True)}

    def means(self, treatment):
        """The median correlation and spread ratio of level means, and how often the top level is the real one."""
        groups = pd.DataFrame(self.outcomes).groupby(self.frame[treatment])
        real, *clones = groups.mean()[groups.count()[0] > 1].to_numpy().T
        correlation = np.median([np.corrcoef(real, clone)[0, 1] for clone in clones]) if len(real) > 2 else None
        top = np.mean(np.argmax(clones, axis=1) == real.argmax())
        return correlation, np.median(np.std(clones, axis=1)) / real.std(), top


@pytest.mark.parametrize("ladder", ["hierarchy", "levels"])
@pytest.mark.parametrize("name", TABLES)
def test_the_strata_are_those_of_the_original(shared, name, ladder):
    trial = Trial(shared, name, ladder)
    assert sorted(trial.cloner.used) == sorted(trial.original["stratum_used"])
    assert list(trial.cloner.dropped) == trial.original["dropped"]
    assert trial.cloner.fallback_fraction == pytest.approx(trial.original["fallback_fraction"], abs=1e-14)
    assert (np.isnan(trial.outcomes) == np.isnan(trial.outcomes[:, :1])).all()


@pytest.mark.parametrize("name", BATCHED)
def test_medians_under_the_levels_ladder_lie_within_the_originals_scatter(shared, name):
    trial = Trial(shared, name, "levels")
    ours = {"median_F": {label: median for label, (_, median) in trial.f().items()}}
    for index, key in enumerate(["median_correlation", "median_spread_ratio"]):
        ours[key] = {column: trial.means(column)[index] for column in trial.about["treatment"]}
    for key, medians in ours.items():
        for label, theirs in (trial.original["over_batches_of_20"][key] or {}).items():
            if theirs and theirs["mean"] is not None:
                assert abs(medians[label] - theirs["mean"]) <= 4.5 * theirs["sd"], (key, label)


@pytest.mark.parametrize("name", TABLES)
def test_the_hierarchy_ladder_keeps_every_effect_and_inflates_none(shared, name):
    trial = Trial(shared, name, "hierarchy")
    f, kinds = trial.f(), trial.about["term_kinds"]
    for label, kind in kinds.items():
        real, median = f[label]
        assert median <= 2 * (real + 1), label
        assert kind == "treatment" or real < 2 or median >= real / 2, label
    for column in trial.about["treatment"]:
        correlation, spread, top = trial.means(column)
        assert 0.5 <= spread <= 2
        if any(f[label][0] >= 2 for label, kind in kinds.items() if kind == "treatment"):
            assert top > 0.5 if correlation is None else correlation >= 0.7
