"""A variance model's report: its priors before the run, and its posteriors after."""

import gzip
import random

import pytest

from reports import Read, ran
from study import Study, cli

SPEC = """\
prespec: 1
name: blocks
seed: 1
datasets:
  trial:
    path: data.csv
    columns: {y: outcome, site: design, year: design}
priors:
  noisy:
    tree: s = (site, year); all = (s, eps)
    weights: {all: {prior: pc0, median: 0.25}}
analyses:
  model: {kind: variance, formula: y ~ 1, components: {site: {}, year: {model: rw1}}, prior: noisy, draws: 200}
decision:
  pass_if: ["model.share[eps] < 0.5"]
"""
CELLS = [(site, year) for site in range(5) for year in range(2008, 2012)]


@pytest.fixture
def trial(tmp_path):
    rng, study = random.Random(1), Study(tmp_path)
    study.write("data.csv", "y,site,year\n" + "".join(f"{rng.gauss(3 * s, 1):.3f},MARKED{s},{y}\n" for s, y in CELLS))
    study.write("design.csv", "site,year\n" + "".join(f"{site},{year}\n" for site, year in CELLS))
    study.write("spec.yaml", SPEC)
    return study


def make_proper(study):
    study.edit("    weights:", "    variances: {all: {prior: pc, sd_above: 10, probability: 0.05}}\n    weights:")


def test_without_a_layout_it_prints_the_prior_once_and_draws_what_needs_none(trial):
    (trial.root / "data.csv").unlink()
    page = Read(trial.spec)
    assert "<pre>Tree structure: site_year = (site,year)" in page.source
    assert page.words.count("w[eps/eps_site_year] ~ PC1(0.75)") == 1
    assert all(words in page.words for words in ("--data trial=FILE", "only the weights have a distribution"))
    tree, weights = page.figures
    assert ("Jeffreys" in tree, "site in s" in weights, "eps in all" in weights) == (True, True, False)


def test_a_stand_in_gives_the_rest_and_only_its_components_are_read(trial):
    make_proper(trial)
    trial.lock()
    records = trial.records()
    clone = trial.write("clone.csv", "y,site,year\n" + "".join(f"no number,{site},{year}\n" for site, year in CELLS))
    page = Read(trial.spec, data={"trial": clone})
    _, weights, deviations = page.figures
    assert ("eps in all" in weights, ">year<" in deviations, "Not drawn" in page.words) == (True, True, False)
    assert (trial.records(), page.answer.state, page.answer.row_level) == (records, "locked", False)


def test_an_open_dataset_is_its_own_layout(trial):
    trial.edit("path: data.csv", "path: data.csv\n    access: open")
    page = Read(trial.spec)
    assert ("layout of 20 rows" in page.words, "MARKED" in page.source + "".join(page.figures)) == (True, False)
    assert trial.cli("report", "--data", f"trial={trial.root / 'design.csv'}").code == 2


def test_a_layout_that_does_not_fit_is_told(trial):
    page = Read(trial.spec, data={"trial": trial.write("halves.csv", "site,year\n1,1.5\n2,2\n")})
    assert "This layout would fail its gate" in page.words


def test_the_sealed_file_is_no_layout_under_any_name(trial):
    (trial.root / "copy.gz").write_bytes(gzip.compress((trial.root / "data.csv").read_bytes()))
    for locked in (False, True):
        if locked:
            trial.lock()
        for name in ("data.csv", "copy.gz"):
            done = trial.cli("report", "--data", f"trial={trial.root / name}")
            assert (done.code, "is sealed data" in done.err) == (4, True)
    folder = next(trial.root.glob("locks/**/lock.json")).parent
    assert cli("report", folder, "--data", f"trial={trial.root / 'data.csv'}").code == 2
    assert not (trial.root / "blocks.html").exists()


@pytest.mark.parametrize("proper", [False, True])
def test_after_the_run_the_record_alone_gives_prior_and_posterior(trial, proper):
    if proper:
        make_proper(trial)
    ran(trial)
    (trial.root / "data.csv").unlink()
    page = Read(trial.spec)
    *_, weights, deviations, coefficients = page.figures
    assert (">prior<" in weights, ">prior<" in deviations, "intercept" in coefficients) == (True, proper, True)
    assert all(words in page.words for words in ("Posterior summary", "sd[site]", "Effective draws", "Tree structure"))
    assert "standard deviation of site" not in page.words


def test_a_model_that_was_not_fitted_has_its_tree_alone(trial):
    trial.write("data.csv", "y,site,year\n" + "".join(f"5,{site},{year}\n" for site, year in CELLS))
    page = Read(ran(trial).spec)
    assert (page.answer.reason, len(page.figures), "undefined" in page.words) == ("not_estimable", 1, True)
