"""Posteriors against makemyprior's stated rates, and against PyMC with nutpie side by side where both import.

Times are CPU seconds per 4,000 effective draws of the worst standard deviation. Ours include set-up and adaptation.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness import Row, stated
from prespec.stats.variance.components import component
from prespec.stats.variance.posterior import Posterior, variance_posterior
from prespec.stats.variance.trees import Variance, Weight, prior_tree

DRAWS = 4000
REFERENCE = Path(os.environ.get("PRESPEC_SHARED", Path(__file__).parents[2] / "shared")) / "reference" / "prior-trees"


def load(name: str) -> tuple[dict, np.ndarray, list[dict]]:
    """A case, its table, and the arguments of each component."""
    case = json.loads((REFERENCE / "cases.json").read_text())[name]
    data = np.genfromtxt(REFERENCE / case["data"], delimiter=",", names=True)
    parts = [
        {
            "name": part["name"],
            "index": data[part["name"]].astype(int) - 1,
            "model": part["model"],
            "sum_to_zero": part["constr"],
            "linear_constraint": part.get("lin_constr", False),
            "scale": part.get("scale", True),
            "precision": np.loadtxt(REFERENCE / part["precision"], delimiter=",") if "precision" in part else None,
            "edges": np.loadtxt(REFERENCE / part["graph"], delimiter=",", skiprows=1) - 1 if "graph" in part else None,
        }
        for part in case["components"]
    ]
    return case, data, parts


def fit(case: dict, data: np.ndarray, parts: list[dict], seed: int) -> Posterior:
    prior = case["prior"]
    tree = prior_tree(
        prior["tree"],
        [part["name"] for part in parts],
        family=case["family"],
        weights={key: Weight(w["prior"].lower(), *w.get("param", ())) for key, w in prior["w"].items()},
        variances={key: Variance(v["prior"], tuple(v["param"])) for key, v in prior.get("V", {}).items()},
    )
    return variance_posterior(
        data["y"],
        [component(**part) for part in parts],
        tree,
        fixed={name: data[name] for name in case["fixed"] if name != "intercept"},
        family=case["family"],
        trials=data[case["trials"]] if "trials" in case else None,
        rng=np.random.default_rng(seed),
    )


def ours(name: str, seeds: int) -> float:
    """Pooled over seeds, since the length of a run is random."""
    loaded, seconds, effective = load(name), 0.0, 0.0
    for seed in range(seeds):
        start = time.process_time()
        posterior = fit(*loaded, seed)
        seconds += time.process_time() - start
        assert posterior.converged
        effective += min(posterior.summary(np.exp(theta / 2)).ess for theta in posterior.log_variances.T)
    return seconds * DRAWS / effective


def latin_with_nutpie() -> tuple[float, str]:
    """The same model with non-centred effects. Each PC weight is interpolated from a standard normal score."""
    import arviz
    import nutpie
    import pymc as pm
    import pytensor.tensor as pt

    case, data, parts = load("latin1")
    posterior = fit(case, data, parts, 0)
    prior, grid = posterior.prior, np.linspace(-8, 8, 1601)

    def pc_weights(key: str) -> list:
        at = pt.clip((pm.Normal(key) + 8) * 100, 0, 1599.999)
        cell = pt.cast(pt.floor(at), "int64")
        tables = [pt.as_tensor(np.maximum(table, -200)) for table in prior.split(key).log_weights([grid])]
        return [table[cell] + (at - cell) * (table[cell + 1] - table[cell]) for table in tables]

    with pm.Model() as model:
        nodes = {"s3": pm.Flat("log_total")}
        for split in prior.tree.descending():
            if split.weight.prior == "dirichlet":
                shares = pt.log(pm.Dirichlet(split.key, np.full(3, 0.75606)))
            else:
                shares = pc_weights(split.key)
            nodes |= {child: nodes[split.key] + shares[at] for at, child in enumerate(split.children)}
        sigma = pm.Deterministic("sigma", pt.exp(pt.stack([nodes[name] for name in prior.tree.components]) / 2))
        mean = pm.Normal("intercept", 0, 1000) + pm.Normal("lin", 0, 1000) * data["lin"]
        for at, part in enumerate(component(**part) for part in parts):
            mean += sigma[at] * pt.dot(part.factor[part.index], pm.Normal(part.name, shape=part.factor.shape[1]))
        pm.Normal("y", mean, sigma[-1], observed=data["y"])
    start = time.process_time()
    compiled = nutpie.compile_pymc_model(model)
    ready = time.process_time()
    trace = nutpie.sample(compiled, draws=4000, chains=2, cores=1, seed=1, progress_bar=False)
    seconds = time.process_time() - ready
    note = f"their {ready - start:.0f} s of compiling not counted; their effects are sampled, not integrated out"
    return seconds * DRAWS / float(arviz.ess(trace, var_names=["sigma"])["sigma"].min()), note


def large() -> float:
    """Two crossed halves are the hard case, since only one is eliminated in closed form."""
    rng = np.random.default_rng(1)
    first, second = rng.integers(0, 250, (2, 50_000))
    y = rng.normal(size=250)[first] + 0.3 * rng.normal(size=250)[second] + rng.normal(size=50_000)
    start = time.process_time()
    tree = prior_tree("s = (a, b); t = (s, eps)", ["a", "b"], weights={"t": Weight("pc0", 0.25)})
    assert variance_posterior(y, [component("a", first), component("b", second)], tree, rng=rng).converged
    return time.process_time() - start


def rows() -> Iterator[Row]:
    yield Row("posterior, 50,000 rows and 500 levels", large(), "the time allowed", 60, 1)
    if not REFERENCE.is_dir():
        print("No reference data beside the checkout: the other posterior rows are skipped.", file=sys.stderr)
        return
    times = {}
    for name, seeds, rate, target in ("latin1", 7, 244, 50), ("wheat1", 3, 90, 30), ("neonatal1", 1, 5.8, 260 / 5.8):
        times[name] = ours(name, seeds)
        workload = f"posterior, {name}, per {DRAWS:,} effective draws"
        yield Row(workload, times[name], "makemyprior with Stan (stated)", stated(DRAWS / rate), target)
    try:
        theirs, note = latin_with_nutpie()
    except ImportError:
        print("PyMC and nutpie are not both installed: their row is skipped.", file=sys.stderr)
    else:
        yield Row(
            f"posterior, latin1, per {DRAWS:,} effective draws", times["latin1"], "PyMC with nutpie", theirs, 10, note
        )
