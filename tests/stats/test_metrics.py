import json

import numpy as np
import pandas as pd
import pytest

from prespec.errors import UsageError
from prespec.stats.metrics import average_precision, evaluate_methods, top_k_recall

SCORES = {"feature": ["a", "b", "c", "d"], "full": [4, 3, 2, 1], "gappy": [None, 3, 2, 1]}
TRUTH = {"feature": ["d", "c", "b", "a", "unscored"], "truth": [False, True, False, True, True]}


def test_constructed_cases_match_the_reference(shared):
    for case in json.loads((shared / "reference/ranking/metrics.json").read_bytes()):
        scores, truth, names = case["score"], case["truth"], range(len(case["score"]))
        table = evaluate_methods({"feature": names, "m": scores}, {"feature": names, "truth": truth})
        ours = [table["auroc"][0], average_precision(scores, truth), top_k_recall(scores, truth, case["k"])]
        expected = np.array([case["auroc"], case["auprc"], case["top_k_recall_shared"]], float)
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-9, err_msg=case["name"])


def test_every_evaluation_matches_the_reference(shared):
    files = sorted(shared.glob("reference/ranking/*/evaluation.csv"))
    assert files
    for file in files:
        scores, truth = (pd.read_csv(file.with_name(name)) for name in ("methods.csv", "truth.csv"))
        ours = evaluate_methods(
            scores, truth[::-1], top_k=json.loads(file.with_name("case.json").read_bytes())["top_k"]
        )
        expected = pd.read_csv(file)
        expected["top_k_recall"] = expected.pop("top_k_recall_shared")
        pd.testing.assert_frame_equal(pd.DataFrame(ours), expected, check_dtype=False, rtol=0, atol=1e-9)


def test_items_tied_at_the_cut_share_the_places_left():
    assert top_k_recall([1, 1, 1, 1], [1, 1, 0, 0], 2) == top_k_recall([1, 1, 1, 1], [0, 0, 1, 1], 2) == 0.5


def test_each_method_is_judged_on_what_it_scored_unless_common_is_asked():
    assert evaluate_methods(SCORES, TRUTH)["auroc"].tolist() == [0.75, 0.5]
    assert evaluate_methods(SCORES, TRUTH, common=True)["auroc"].tolist() == [0.5, 0.5]


def test_nullable_pandas_columns_are_read():
    truth = pd.Series([True, None, False], dtype="boolean")
    assert average_precision(pd.Series([2, 3, None], dtype="Int64"), truth) == 1


def test_a_method_that_scored_nothing_is_undefined():
    table = evaluate_methods({"feature": ["a"], "m": [np.inf]}, TRUTH)
    assert np.isnan([table[name] for name in ("auroc", "auprc", "top_k_recall", "prevalence_evaluated")]).all()


@pytest.mark.parametrize(
    ("scores", "truth", "message"),
    [
        ({"m": [1]}, TRUTH, "a column `feature`"),
        ({"feature": ["a"]}, TRUTH, "no method"),
        ({"feature": ["a", "a "], "m": [1, 2]}, TRUTH, "repeated feature"),
        ({"feature": ["z"], "m": [1]}, TRUTH, "no feature in common"),
        ({"feature": ["a"], "m": [1, 2]}, TRUTH, "one entry per feature"),
        ({"feature": ["a"], "m": [None]}, TRUTH, "by every method"),
        (SCORES, {"feature": ["a"], "truth": [2]}, "true and false"),
        (SCORES, {"feature": ["a"]}, "no column `truth`"),
    ],
)
def test_nonsense_is_refused(scores, truth, message):
    with pytest.raises(UsageError, match=message):
        evaluate_methods(scores, truth, common=True)
