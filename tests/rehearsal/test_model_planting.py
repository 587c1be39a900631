"""Effects planted in models: estimates centre on them, and tests keep their size and their known power."""

import json
import math
import shutil

import numpy as np
import pytest
from scipy import stats

import prespec
from prespec.audit.evaluating import evaluate
from prespec.rehearsal.replicates import Job
from prespec.rehearsal.simulating import Case
from prespec.spec.loading import load

COLUMNS = {
    "id": "id",
    "arm": {"role": "treatment", "levels": ["control", "low", "high"]},
    "variety": "treatment",
    "block": "design",
    "week": {"role": "design", "type": "number"},
    "age": "covariate",
    "years": {"role": "covariate", "range": [1, 3]},
    "y": "outcome",
    "event": {"role": "outcome", "type": "boolean"},
}
PLOTS = {"crossed": {"block": 4, "variety": 3}, "sd": {"block:arm": 1}}
VISITS = {"n": 300, "crossed": {"week": [0, 4, 8]}}
LAST = {"contrasts": {"last": {"case": "high", "at": {"week": 8}}}}


def spec(folder, kind, formula, rule, rehearsal, **options):
    columns = {name: column for name, column in COLUMNS.items() if name in f"{formula} {options}"}
    document = {
        "prespec": 1,
        "name": "model",
        "seed": 1,
        "datasets": {"d": {"path": "d.csv", "columns": columns}},
        "analyses": {"fit": {"kind": kind, "formula": formula, "if_missing": "drop", **options}},
        "decision": {"pass_if": [f"fit.{rule}"]},
        "rehearsal": rehearsal,
    }
    (folder / "spec.yaml").write_text(json.dumps(document))
    return folder / "spec.yaml"


def assert_passes(path, effect, expected, replicates=300, **options):
    [found] = prespec.rehearse(path, effects=effect, replicates=replicates, jobs=1, **options).scenarios
    assert found.passed == pytest.approx(expected, abs=3 * math.sqrt(expected * (1 - expected) / replicates))


@pytest.mark.parametrize(
    ("kind", "formula", "statistic", "effect", "rehearsal", "options"),
    [
        ("regression", "y ~ age + arm", "coef[arm=low]", 0.8, {"n": 900, "correlation": 0.6}, {}),
        ("regression", "y ~ age + arm", "coef[age]", 0.05, {"n": 900, "baseline": {"age": 60}}, {}),
        ("regression", "y ~ arm", "contrast[c]", 2, {"n": 900}, {"contrasts": {"c": {"case": ["low", "high"]}}}),
        (
            "regression",
            "y ~ arm",
            "contrast[c]",
            2,
            {"n": 900},
            {"contrasts": {"c": {"weights": {"control": 1, "low": -3, "high": 2}}}},
        ),
        ("regression", "event ~ arm", "odds_ratio[arm=high]", 2.5, {"n": 4000, "baseline": {"event": 0.2}}, {}),
        ("regression", "y ~ arm", "rate_ratio[arm=low]", 0.6, {"n": 2000}, {"family": "poisson", "exposure": "years"}),
        ("mixed", "y ~ arm * week + (week | id)", "contrast[last]", 3, VISITS, LAST),
        ("mixed", "y ~ arm * week + (1 | id)", "coef[arm=high:week]", 0.3, VISITS, {}),
    ],
)
def test_the_estimate_is_centred_on_the_effect(tmp_path, kind, formula, statistic, effect, rehearsal, options):
    stage = Job(
        load(spec(tmp_path, kind, formula, f"{statistic}.low > 0.01", rehearsal, level=0.999, **options)).plan, {}
    ).stage()
    found = evaluate(stage.plan, stage.tables(Case(effect), 0)).result.analyses["fit"].statistics[statistic]
    assert stage.planter.scale.statistic == statistic
    assert found.low < effect < found.high
    assert found.high - found.low < 0.8 * effect


def test_random_effects_have_the_stated_spread(tmp_path):
    rehearsal = VISITS | {"sd": {"y": 2, "id": 3, "id:week": 0.5}}
    stage = Job(
        load(spec(tmp_path, "mixed", "y ~ arm * week + (week | id)", "f[arm].p < 0.05", rehearsal)).plan, {}
    ).stage()
    found = evaluate(stage.plan, stage.tables(Case(0), 0)).result.analyses["fit"].statistics
    sds = [math.sqrt(found[name].value) for name in ("residual_variance", "variance[id]", "variance[week|id]")]
    assert sds == pytest.approx([2, 3, 0.5], rel=0.12)


def test_the_power_of_an_anova_is_that_of_the_noncentral_f(tmp_path):
    path = spec(
        tmp_path, "anova", "y ~ block + variety", "f[variety].p <= 0.05", {"crossed": {"block": 4, "variety": 5}}
    )
    noncentrality = 4 * 5 * np.linspace(0, 2, 5).var()
    assert_passes(path, 2, stats.ncf.sf(stats.f.isf(0.05, 4, 12), 4, 12, noncentrality))


def test_a_whole_plot_test_keeps_its_size_only_in_the_mixed_model(tmp_path):
    assert_passes(spec(tmp_path, "mixed", "y ~ arm * variety + (1 | block / arm)", "f[arm].p <= 0.05", PLOTS), 0, 0.05)
    naive = spec(tmp_path, "anova", "y ~ block + arm * variety", "f[arm].p <= 0.05", PLOTS)
    assert prespec.rehearse(naive, effects=0, replicates=200, jobs=1).scenarios[0].passed > 0.12


def test_the_split_plot_example_rehearses_from_a_pilot_whose_effect_it_ignores(shared, tmp_path):
    shutil.copy(shared / "examples/split-plot.yaml", tmp_path)
    pilot = {"field": shared / "reference/endpoints/split_plot.csv"}
    assert_passes(tmp_path / "split-plot.yaml", 0, 0.05, 150, data=pilot)
    with pytest.raises(prespec.UsageError, match="does not say how large"):
        prespec.rehearse(tmp_path / "split-plot.yaml")


def test_a_correlation_is_planted_against_an_index_that_is_computed(shared, tmp_path):
    path, block = tmp_path / "spec.yaml", "rehearsal: {n: 24, crossed: {time: 4}}\n"
    path.write_text((shared / "examples/composite-agreement.yaml").read_text() + block)
    none, close = prespec.rehearse(path, effects=[0, 0.9], replicates=10, jobs=1).scenarios
    assert (none.fail, close.passed) == (1, 1)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("kind", "formula", "words"),
    [("mixed", "y ~ arm + (1 | block)", "effects of block"), ("anova", "y ~ arm", "between levels of block")],
)
def test_a_clone_does_not_say_how_much_clusters_differ(tmp_path, kind, formula, words, known):
    path = spec(tmp_path, kind, formula, "f[arm].p <= 0.05", {})
    document = json.loads(path.read_text())
    document["datasets"]["d"]["columns"]["block"] = "design"
    path.write_text(json.dumps(document))
    rng, arms = np.random.default_rng(1), COLUMNS["arm"]["levels"]
    for name in ("d.csv", "pilot.csv"):
        rows = [f"{arms[at % 3]},b{at},{y}" for at in range(18) for y in rng.normal(rng.normal(50, 3), 1, 6).round(2)]
        (tmp_path / name).write_text("\n".join(["arm,block,y", *rows]))
    clone = tmp_path / "clone.csv"
    prespec.clone(path, "d", out=clone, seed=3, allow_high="a test", warn=lambda _: None)
    if not known:
        (clone := tmp_path / "resaved.csv").write_text((tmp_path / "clone.csv").read_text() + "\n")
    for file, source in ((tmp_path / "pilot.csv", "from the data given."), (clone, "by default.")):
        told = prespec.rehearse(path, effects=1, replicates=1, jobs=1, data={"d": file}).assumptions
        [sentence] = [each for each in told if words in each]
        assert sentence.endswith(source)
        assert " is 0," not in sentence
