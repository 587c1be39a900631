"""What a blind clone must not show through its rows, and columns that are awkward to draw."""

import numpy as np
import pandas as pd
import pytest
import yaml

import prespec
from prespec.custody.drawing import Drawing

pytestmark = pytest.mark.parametrize("keep", ["none", "design"])
ROWS = np.arange(240)
VISITS = pd.DataFrame({"pid": ROWS // 4, "week": ROWS % 4, "arm": np.where(ROWS // 4 % 2, "drug", "ctl")})
VISITS["y"] = np.random.default_rng(1).normal(10, 1, 240).round(3)
PATIENTS = VISITS[VISITS.week == 0].drop(columns="week")


@pytest.fixture
def clone(tmp_path, keep):
    def clone(table, key, actions=None, **columns):
        columns = {"pid": "id", "arm": {"role": "treatment", "levels": ["ctl", "drug"]}, "y": "outcome", **columns}
        spec = {
            "prespec": 1,
            "name": "t",
            "seed": 1,
            "datasets": {"d": {"path": "d.csv", "key": key, "columns": columns}},
        }
        spec["analyses"] = {"fit": {"kind": "anova", "formula": "y ~ arm"}}
        (tmp_path / "locks").mkdir(exist_ok=True)
        (tmp_path / "s.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
        table.to_csv(tmp_path / "d.csv", index=False)
        done = prespec.clone(tmp_path / "s.yaml", "d", out=tmp_path / "c.csv", keep=keep, seed=2, actions=actions)
        return pd.read_csv(tmp_path / "c.csv"), " ".join(done.notes)

    return clone


@pytest.mark.parametrize("shape", ["plain", "numbered within arms", "in pens", "long"])
def test_dropout_is_dealt_across_the_arms(clone, shape):
    real, key, columns = VISITS[(VISITS.arm == "drug") | (VISITS.week < 2)], ["pid", "week"], {"week": "design"}
    if shape == "numbered within arms":
        real, key = real.assign(pid=real.pid // 2), [*key, "arm"]
    elif shape == "in pens":
        real, columns = real.assign(pen=real.pid % 4), {**columns, "pen": "design"}
    elif shape == "long":
        real, key = pd.concat([real.assign(gene=gene) for gene in "AB"]), [*key, "gene"]
        columns["gene"] = "feature"
    made = clone(real, key, **columns)[0]
    assert (len(made), made.duplicated(key).any()) == (len(real), False)
    assert made.groupby("arm").pid.nunique().tolist() == [30, 30]
    assert 0.25 < (made[made.week == made.week.value_counts().idxmin()].arm == "ctl").mean() < 0.75


def test_dropout_that_cannot_be_dealt_is_refused(clone, tmp_path):
    real = VISITS[(VISITS.arm == "drug") | (VISITS.week < 2)]
    real = real.assign(slot=real.groupby("arm").cumcount())
    with pytest.raises(prespec.PrespecError, match="without repeating a key"):
        clone(real, ["arm", "slot"], week="design", slot="design")
    assert not (tmp_path / "c.csv").exists()


def test_a_balanced_layout_is_not_dealt(clone):
    assert "dealt across" not in clone(VISITS, ["pid", "week"], week="design")[1]


@pytest.mark.parametrize("real", [PATIENTS, VISITS], ids=["rows", "units"])
def test_exclusions_are_dealt_and_their_values_unused(clone, real):
    died = (real.arm == "ctl") & (real.pid < 40)
    real = real.assign(status=np.where(died, "died", "ok"), y=real.y + 1000 * died, week=real.get("week", 0))
    status = {"role": "covariate", "type": "label", "exclude": ["died"]}
    made = clone(real, ["pid", "week"], week="design", status=status)[0]
    dead = made[made.status == "died"]
    assert made.groupby("arm").pid.nunique().tolist() == [30, 30]
    assert (len(dead), dead.pid.nunique(), made.y.max() < 20) == (died.sum(), 20, True)
    assert 0.2 < (dead.arm == "ctl").mean() < 0.8


def test_a_features_covariate_is_drawn_once_and_a_copy_is_refused(clone, monkeypatch):
    lfc = np.random.default_rng(3).normal(size=12).round(4)
    real = pd.concat([PATIENTS.assign(gene=f"G{gene}", lfc=value) for gene, value in enumerate(lfc)])
    made = clone(real, ["gene", "pid"], gene="feature", lfc="covariate")[0]
    assert (made.groupby("gene").lfc.nunique() == 1).all()
    assert not made.lfc.isin(lfc).any()
    monkeypatch.setattr(Drawing, "_across_features", lambda _, name, real, clone, feature: clone)
    with pytest.raises(prespec.DataError, match="all but a copy"):
        clone(real, ["gene", "pid"], gene="feature", lfc="covariate")


@pytest.mark.parametrize("kind", ["number", "label"])
@pytest.mark.parametrize("filled", [0, 3])
def test_a_sparse_column_gets_placeholders(clone, kind, filled):
    real = PATIENTS.assign(ae=np.where(PATIENTS.pid < filled, 987.5, np.nan))
    made, notes = clone(real, ["pid"], ae={"role": "covariate", "type": kind})
    assert (made.ae.count(), "987" in made.ae.to_csv(), "`ae`" in notes) == (filled, False, True)


def test_a_column_dropped_for_its_name_says_how_to_get_it_back(clone):
    real = PATIENTS.assign(contact_angle=PATIENTS.y + 200)
    assert "`--action contact_angle=scramble`" in clone(real, ["pid"], contact_angle="outcome")[1]
    assert clone(real, ["pid"], {"contact_angle": "scramble"}, contact_angle="outcome")[0].contact_angle.min() > 200
