"""The `variance` kind from spec to draws, against makemyprior's printed priors and exact posteriors."""

import json
import random
import shutil

import pandas as pd
import pytest
import yaml

import prespec
from prespec.analyses.variance.layout import _precision
from prespec.analyses.variance.structures import freeze_graph, freeze_precision
from study import Study

SPEC = """\
prespec: 1
name: blocks
seed: 1
datasets:
  trial:
    path: data.csv
    columns: {y: outcome, n: covariate, site: design, year: design, arm: {role: treatment, levels: [old, new]}}
priors:
  even:
    tree: s = (site, year); all = (s, eps)
    weights:
      all: {prior: pc0, median: 0.25}
analyses:
  model:
    kind: variance
    formula: y ~ arm
    components: {site: {}, year: {model: rw1}}
    prior: even
    draws: 200
    probabilities: {helps: "coef[arm=new] > 0 and not sd[eps] / 2 > 100"}
decision:
  pass_if: ["model.probability[helps] >= 0.95"]
"""


@pytest.fixture
def trial(tmp_path):
    rng, study = random.Random(1), Study(tmp_path)
    rows = [
        f"{round(rng.gauss(20 + 2 * site + 4 * (arm == 'new'), 2))},60,MARKED{site},{year},{arm}"
        for site in range(5)
        for year in range(2008, 2012)
        for arm in ("old", "new")
    ]
    study.write("data.csv", "\n".join(["y,n,site,year,arm", *rows]))
    study.write("spec.yaml", SPEC)
    return study


def assert_exact(shared, case, analysis, names):
    exact = pd.read_csv(shared / "reference/prior-trees/posterior_exact.csv").set_index(["case", "parameter"]).loc[case]
    for ours, theirs in names.items():
        found, row = analysis.statistics[ours], exact.loc[theirs]
        assert abs(found.value - row.q50) <= max(4 * (found.mc_error**2 + row.mcse_q50**2) ** 0.5, 0.05 * row.sd), ours
        assert found.se == pytest.approx(row.sd, rel=0.05), ours


def test_the_seeds_example_works_as_written(shared, tmp_path):
    reference = shared / "reference/prior-trees"
    shutil.copyfile(reference / "latin_data.csv", tmp_path / "latin_data.csv")
    shutil.copyfile(shared / "examples/latin-square.yaml", tmp_path / "spec.yaml")
    study = Study(tmp_path)
    study.lock()
    result = study.run(out=tmp_path / "out")
    found = result.analyses["model"]
    assert result.verdict == "PASS"
    assert found.details["prior"] == json.loads((reference / "prior_values.json").read_text())["latin1"]["printed"]
    assert found.details["effective_draws"] >= 4000
    names = {f"sd[{name}]": f"sigma[{name}]" for name in ("row", "col", "iid", "rw2", "eps")}
    names |= {"weight[iid]": "w[iid/iid_rw2]", "share[eps]": "w[eps/eps_row_col_iid_rw2]", "coef[lin]": "lin"}
    assert_exact(shared, "latin1", found, names)
    draws = pd.read_csv(tmp_path / "out/model.draws.csv")
    assert draws.filter(like="effect[row=").sum(axis=1).abs().max() < 1e-9
    assert draws.filter(like="effect[").shape == (4000, 36)
    assert prespec.verify(study.spec, replay=True).verified


@pytest.mark.parametrize("case", ["wheat1", pytest.param("neonatal2", marks=pytest.mark.slow)])
def test_matrices_and_graphs_are_frozen_and_give_the_exact_posterior(shared, tmp_path, case):
    reference = shared / "reference/prior-trees"
    given = json.loads((reference / "cases.json").read_text())[case]
    files = [part[key] for part in given["components"] for key in ("graph", "precision") if key in part]
    for file in (given["data"], *files):
        shutil.copyfile(reference / file, tmp_path / file)
    components = {part.pop("name"): part | {"sum_to_zero": part["constr"]} for part in given["components"]}
    components = {
        name: {k: v for k, v in part.items() if k not in ("constr", "name")} for name, part in components.items()
    }
    columns = {"y": "outcome", **dict.fromkeys(components, "design")}
    model = {"kind": "variance", "formula": "y ~ 1", "components": components, "order": list(components)}
    if case == "wheat1":
        weights = {
            key: {"prior": w["prior"], **dict(zip(("median", "concentration"), w["param"], strict=False))}
            for key, w in given["prior"]["w"].items()
        }
        model["prior"] = {"tree": given["prior"]["tree"], "weights": weights}
    else:
        columns |= {"urban": "covariate", "Ntrials": "covariate"}
        model |= {"family": "binomial", "trials": "Ntrials", "formula": "y ~ urban"}
    spec = {"prespec": 1, "name": case, "seed": 1, "datasets": {"d": {"path": given["data"], "columns": columns}}}
    study = Study(tmp_path)
    study.write("spec.yaml", yaml.safe_dump(spec | {"analyses": {"m": model}, "decision": {"pass_if": "m.n > 10"}}))
    lock = study.lock()
    assert len(list((tmp_path / "locks" / lock[7:] / "inputs").iterdir())) == len(files)
    assert_exact(shared, case, study.run().analyses["m"], {f"sd[{name}]": f"sigma[{name}]" for name in components})


@pytest.mark.parametrize(
    "family", ["family: gaussian", "family: binomial\n    trials: n", "family: poisson\n    exposure: n"]
)
def test_each_family_finds_a_planted_effect_whatever_the_row_order_and_records_no_label(trial, family):
    trial.edit("formula:", f"{family}\n    formula:")
    if "gaussian" not in family:
        trial.edit("; all = (s, eps)\n    weights:\n      all: {prior: pc0, median: 0.25}", "")
        trial.edit("sd[eps]", "sd[s]")
    header, *rows = (trial.root / "data.csv").read_text().splitlines()
    reversed_rows = prespec.explore(
        trial.spec, data={"trial": trial.write("other.csv", "\n".join([header, *rows[::-1]]))}
    )
    trial.lock()
    result = trial.run()
    assert (result.verdict, result.analyses) == ("PASS", reversed_rows.analyses)
    assert not any(b"MARKED" in record.read_bytes() for record in trial.records())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("prior: even", "prior: evne", "did you mean `even`?"),
        ("all: {prior: pc0", "al: {prior: pc0", "did you mean `all`?"),
        ("(site, year)", "(site, year", "priors.even.tree"),
        ("(site, year)", "(site, yaer)", "yaer"),
        ("median: 0.25", "median: 0", "must be greater than 0"),
        (", median: 0.25", "", "a `pc0` prior needs `median`"),
        ("{model: rw1}", "{model: besag}", "needs a `graph`"),
        ("{model: rw1}", "{model: besag, graph: absent.csv}", "no file `absent.csv`"),
        ("{model: rw1}", "{model: rw1, colum: n}", "did you mean `column`?"),
        ("coef[arm=new]", "coef[arm]", "did you mean `coef[arm=new]`?"),
        ("y ~ arm", "y ~ site", "the levels of `site` are not declared"),
        ("formula:", "family: binomial\n    formula:", "needs `trials`"),
        ("model.probability[helps] >= 0.95", "model.share[site] > 1", "can never hold"),
    ],
)
def test_a_mistake_in_the_model_is_found_at_validate(trial, old, new, words):
    trial.edit(old, new)
    done = trial.cli("validate")
    assert done.code == 2
    assert words in done.err


def test_a_median_that_the_layout_cannot_reach_fails_a_blind_gate(trial):
    trial.edit("      all:", "      s: {prior: pc0, median: 0.6}\n      all:")
    trial.lock()
    gate = prespec.check(trial.spec).gates["model.layout"]
    assert not gate.passed
    assert "0.25" in gate.summary


def test_an_improper_posterior_is_inconclusive_and_gives_no_number(trial):
    header, *rows = (trial.root / "data.csv").read_text().splitlines()
    trial.write("data.csv", "\n".join([header, *("7," + row.partition(",")[2] for row in rows)]))
    trial.lock()
    result = trial.run()
    assert (result.verdict, result.reason) == ("INCONCLUSIVE", "not_estimable")
    assert [name for name, found in result.analyses["model"].statistics.items() if found.value is not None] == ["n"]


def test_a_count_with_a_fraction_is_refused_before_the_claim(trial):
    trial.edit("formula:", "family: poisson\n    formula:")
    trial.edit("    prior: even\n", "")
    trial.edit("sd[eps]", "sd[site]")
    trial.lock()
    trial.edit("y,n,site,year,arm\n", "y,n,site,year,arm\n1.5,60,MARKED0,2008,old\n", "data.csv")
    assert (trial.cli("run").code, trial.events("claim")) == (2, [])


def test_a_graph_is_one_input_however_it_is_written(trial):
    trial.edit("{model: rw1}", "{model: besag, graph: graph.txt}")
    trial.write("graph.txt", "i,j\n1,2\n2,3\n")
    lock = trial.lock()
    for text in ("Neighbours\r\ni;j\r\n3;2\r\n\r\n1;2\r\n2;1\r\n", "3\n1 1 2\n2 2 1 3\n3 1 2\n"):
        trial.write("graph.txt", text)
        assert trial.lock() == lock
    trial.write("graph.txt", "i,j\n1,2\n1,3\n")
    assert [change.sentence for change in prespec.diff(lock, trial.spec).changes] == [
        "The graph of year changed: 1 row removed and 1 added"
    ]


def test_a_response_far_outside_the_default_priors_gives_no_number_until_they_are_widened(trial):
    header, *rows = (trial.root / "data.csv").read_text().splitlines()
    data = {"trial": trial.write("large.csv", "\n".join([header, *(f"10000{row}" for row in rows)]))}
    assert prespec.explore(trial.spec, data=data).reason == "gate"
    trial.edit("draws: 200", "draws: 200\n    coefficients: {intercept: {sd: 1e7}}")
    assert 1 < prespec.explore(trial.spec, data=data).analyses["model"].statistics["sd[eps]"].value < 4


def test_a_model_that_is_too_large_fails_its_gate_and_not_the_run(trial, monkeypatch):
    monkeypatch.setattr("prespec.analyses.variance.layout._SMALL_MODEL", 0)
    monkeypatch.setattr("prespec.stats.variance.gaussian.MAX_ORDER", 3)
    trial.lock()
    assert "at most 3 levels" in prespec.check(trial.spec).gates["model.layout"].summary


@pytest.mark.parametrize(
    "text",
    [
        "3,1,0\n1,2,0\n0,0,1\n",
        "Precision\n0,1,2\n3,1,0\n1,2,0\n0,0,1\n",
        ",c,b,a\nc,1,0,0\nb,0,2,1\na,0,1,3\n",
        '"b" "a" "c"\n"b" 2 1 0\n"a" 1 3 0\n"c" 0 0 1\n',
        '"V1" "V2" "V3"\n"1" 3 1 0\n"2" 1 2 0\n"3" 0 0 1\n',
        "C;A;B\n1,0;0;0\n0;3;1\n0;1;2\n",
    ],
)
def test_a_matrix_is_read_as_people_save_it_and_follows_its_names(text):
    assert _precision(freeze_precision(text.encode(), "q"), ("a", "b", "c")).tolist() == [
        [3, 1, 0],
        [1, 2, 0],
        [0, 0, 1],
    ]


@pytest.mark.parametrize(
    ("freeze", "text"),
    [
        (freeze_graph, "1,2x\n2,3\n3,1\n"),
        (freeze_precision, "1,0\n0,1\n1,1\n"),
        (freeze_precision, "1,0,0\n0,1,0\n"),
        (freeze_precision, ""),
        (freeze_precision, "a,b,c\n,1,0\n1,2,0\n0,0,1\n"),
    ],
)
def test_a_slip_in_a_structure_is_refused_and_never_skipped(freeze, text):
    with pytest.raises(prespec.DataError):
        freeze(text.encode(), "file")


def test_diff_shows_a_prior_in_canonical_form(trial):
    before = trial.write("before.yaml", SPEC)
    trial.edit("(s, eps)", "(eps, s)")
    trial.edit("pc0, median: 0.25", "pc1, median: 0.75")
    assert prespec.diff(before, trial.spec).direction == "neutral"
    trial.edit("0.75", "0.9")
    (change,) = prespec.diff(before, trial.spec).changes
    assert (change.direction, change.sentence) == (
        "unknown",
        "The prior of analysis model changed from w[eps/eps_site_year] ~ PC1(0.75) to w[eps/eps_site_year] ~ PC1(0.9)",
    )
