"""The reference cases of prior trees: their models, and the comparison with their exact posteriors."""

import json

import numpy as np
import pandas as pd
import pytest

from prespec.stats.variance.components import component
from prespec.stats.variance.joint import node_log_variances
from prespec.stats.variance.trees import Variance, Weight, prior_tree


def read_case(folder, name):
    given = json.loads((folder / "cases.json").read_text())[name]
    data = pd.read_csv(folder / given["data"])
    parts = [
        component(
            part["name"],
            data[part["name"]].to_numpy() - 1,
            model=part["model"],
            sum_to_zero=part["constr"],
            linear_constraint=part.get("lin_constr", False),
            scale=part.get("scale", True),
            edges=pd.read_csv(folder / part["graph"]).to_numpy() - 1 if "graph" in part else None,
            precision=np.loadtxt(folder / part["precision"], delimiter=",") if "precision" in part else None,
        )
        for part in given["components"]
    ]
    prior = given["prior"]
    tree = prior_tree(
        prior.get("tree"),
        [part.name for part in parts],
        family=given["family"],
        weights={key: Weight(w["prior"].lower(), *w.get("param", ())) for key, w in prior.get("w", {}).items()},
        variances={key: Variance(v["prior"], tuple(v["param"])) for key, v in prior.get("V", {}).items()},
    )
    return given, data, parts, tree


def parameters(fit):
    tree = fit.prior.tree
    nodes = {tree.name_of(key): value for key, value in node_log_variances(tree, fit.log_variances).items()}
    found = dict(fit.coefficients)
    for name, value in nodes.items():
        found[f"sigma[{name}]"] = found[f"sqrt(V)[{name}]"] = np.exp(value / 2)
    for split in tree.splits:
        for child in map(tree.name_of, split.children):
            found[f"w[{child}/{split.name}]"] = np.exp(nodes[child] - nodes[split.name])
    return found


def assert_exact(fit, folder, name, at_least=1):
    values, expected = parameters(fit), pd.read_csv(folder / "posterior_exact.csv").query("case == @name")
    assert len(expected) >= at_least
    for row in expected.to_dict("records"):
        wide, narrow = fit.summary(values[row["parameter"]]), fit.summary(values[row["parameter"]], 0.5)
        assert wide.sd == pytest.approx(row["sd"], rel=0.05), row["parameter"]
        for column, value, error, share in (
            ("mean", wide.mean, wide.mean_error, 0.05),
            ("q2.5", wide.low, wide.low_error, 0.15),
            ("q25", narrow.low, narrow.low_error, 0.05),
            ("q50", wide.median, wide.mc_error, 0.05),
            ("q75", narrow.high, narrow.high_error, 0.05),
            ("q97.5", wide.high, wide.high_error, 0.15),
        ):
            tolerance = max(4 * np.hypot(error, row[f"mcse_{column}"]), share * row["sd"])
            assert value == pytest.approx(row[column], abs=tolerance), (row["parameter"], column)
