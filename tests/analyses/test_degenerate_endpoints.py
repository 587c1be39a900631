"""Data that leave little or nothing to estimate, through every two-arm kind at once."""

import numpy as np
import pandas as pd
import pytest

import prespec
from endpoint_specs import written
from prespec.audit.exploring import exploration
from prespec.audit.progress import quiet
from prespec.spec.loading import load

COLUMNS = {
    "arm": {"role": "treatment", "levels": ["control", "active"]},
    "site": "design",
    "y": "outcome",
    "before": "outcome",
    "event": {"role": "outcome", "type": "boolean"},
}
ARMS = {"case": "active", "reference": "control", "if_missing": "drop"}
PAIRS = {"case": "y", "reference": "before", "paired_columns": True, "if_missing": "drop"}
ANALYSES = {
    "means": {"kind": "means", "outcome": "y", **ARMS},
    "ranks": {"kind": "ranks", "outcome": "y", **ARMS},
    "paired": {"kind": "means", **PAIRS},
    "signed": {"kind": "ranks", **PAIRS},
    "risk": {"kind": "proportions", "outcome": "event", **ARMS},
    "strata": {"kind": "proportions", "outcome": "event", "strata": ["site"], **ARMS},
    "time": {"kind": "survival", "time": "y", "event": "event", "times": [1], "horizon": 1, **ARMS},
    "assay": {"kind": "diagnostic", "truth": "event", "marker": "y", "direction": "higher", "threshold": 1}
    | {"comparator": "before", "if_missing": "drop"},
}
SPOILT = {
    "nothing": lambda t: t,
    "an empty arm": lambda t: t[t.arm == "control"],
    "one row": lambda t: t[:1],
    "one row an arm": lambda t: t[:2],
    "no outcome": lambda t: t.assign(y=np.nan, event=np.nan),
    "no events": lambda t: t.assign(event=0),
    "all events": lambda t: t.assign(event=1),
    "separation": lambda t: t.assign(event=(t.arm == "active") * 1),
    "a constant": lambda t: t.assign(y=0.1, before=0.1),
    "zeros": lambda t: t.assign(y=0.0),
    "huge values": lambda t: t.assign(y=t.y * 1e300, before=-t.before * 1e300),
    "tiny values": lambda t: t.assign(y=t.y * 1e-310),
}


def trial():
    rng, arm = np.random.default_rng(2), np.tile(["control", "active"], 60)
    more = arm == "active"
    numbers = {"y": rng.exponential(1 + 4 * more), "before": rng.exponential(size=120)}
    return pd.DataFrame(
        {"arm": arm, "site": rng.choice(["a", "b"], 120), **numbers, "event": 1 * (rng.random(120) < 0.5 + 0.4 * more)}
    )


@pytest.mark.parametrize("alternative", ["two_sided", "less"])
@pytest.mark.parametrize("spoilt", SPOILT)
def test_statistics_stay_in_their_offered_ranges_and_rows_add_up(tmp_path, spoilt, alternative):
    table = SPOILT[spoilt](trial())
    analyses = {name: options | {"alternative": alternative} for name, options in ANALYSES.items()}
    analyses["time"]["survival_alternative"] = alternative
    draft = load(written(tmp_path, table, COLUMNS, analyses).spec)
    done = exploration(draft, {}, quiet, open=True)
    assert done.computed.keys() == ANALYSES.keys()
    for name, computed in done.computed.items():
        assert computed.rows + sum(computed.dropped.values()) == len(table)
        for key, offer in draft.plan.offers[name].items():
            for field, known in offer.fields.items():
                value = getattr(done.result.analyses[name].statistics[key], field)
                assert value is None or known.low <= value <= known.high, (name, key, field)


def test_more_in_the_case_arm_is_a_positive_effect(tmp_path):
    rules = [f"{name}.difference.low > 0" for name in ("means", "ranks", "paired", "signed", "risk", "strata")]
    assert prespec.explore(written(tmp_path, trial(), COLUMNS, ANALYSES, *rules).spec).verdict == "PASS"
