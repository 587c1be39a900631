"""`composite` and `agreement` from spec to verdict, against HRRI's numbers."""

import json
import random
import shutil

import pandas as pd
import pytest
import yaml

import prespec
from pages import ROOT
from study import Study


def test_the_seeds_example_works_as_written_and_gives_its_table(shared, tmp_path):
    shutil.copyfile(shared / "reference/composite-agreement/inputs/seed.csv", tmp_path / "seed.csv")
    shutil.copyfile(shared / "examples/composite-agreement.yaml", tmp_path / "spec.yaml")
    study = Study(tmp_path)
    study.lock()
    done = study.cli("run", "--json")
    found = done.json["analyses"]["accuracy"]["statistics"]
    assert (done.code, [criterion["holds"] for criterion in done.json["criteria"]]) == (10, [False, True])
    printed = {"pearson_r": "0.4668", "lins_ccc": "0.1412", "icc": "0.768", "effective_n": "15"}
    printed |= {
        "error_percent[squared_bias]": "42.1",
        "error_percent[variance_mismatch]": "39.1",
        "error_percent[lack_of_correlation]": "18.8",
    }
    for name, text in printed.items():
        assert f"{found[name]['value']:.{len(text.partition('.')[2])}f}" == text
    assert (round(found["pearson_r"]["low"], 3), round(found["pearson_r"]["high"], 3)) == (0.210, 0.663)
    assert found["rmse"].keys() == {"value"}
    assert study.cli("verify", "--replay").code == 0


@pytest.mark.parametrize("name", ["event_gaps", "rolling_left_gaps", "compensation", "gaps_by_site"])
def test_modes_and_groups_match_the_reference_through_a_spec(shared, tmp_path, name):
    folder = shared / "reference/composite-agreement"
    cases = json.loads((folder / "composite_cases.json").read_text())
    case = next(case for case in cases if case["name"] == name)
    options = dict(case["settings"], kind="composite")
    options["hidden"] = options.pop("exclude")
    if extra := options.pop("compensation", None):
        options |= {"extra": "compensation", "extra_weight": extra["weight"]}
    columns = {column: "outcome" for domain in options["domains"].values() for column in domain["columns"]}
    columns |= {"row_id": "id", "time": {"role": "design", "type": "number"}} | dict.fromkeys(
        ("unit", "site", "phase"), "design"
    )
    shutil.copyfile(folder / case["input"], tmp_path / "data.csv")
    dataset = {"path": "data.csv", "access": "open", "key": ["row_id"], "columns": columns}
    spec = {"prespec": 1, "name": "x", "seed": 1, "datasets": {"d": dataset}, "analyses": {"index": options}}
    prespec.explore(Study(tmp_path).write("spec.yaml", yaml.safe_dump(spec)), out=tmp_path)
    for table, key in {"rows": "row_id", "groups": "unit"}.items():
        if table in case["expected"]:
            ours, theirs = (
                pd.read_csv(file, index_col=key).sort_index()
                for file in (tmp_path / f"index.{table}.csv", folder / case["expected"][table])
            )
            pd.testing.assert_frame_equal(ours[theirs.columns], theirs, check_dtype=False, rtol=0, atol=1e-9)


@pytest.fixture
def plants(tmp_path):
    study = Study(shutil.copytree(ROOT / "specs/resilience-index", tmp_path / "study"))
    lines = study.spec.read_text().splitlines(keepends=True)
    study.write("spec.yaml", "".join(line for line in lines if "sha256" not in line))
    return study


def test_renaming_clusters_and_shuffling_rows_change_nothing_and_no_name_is_recorded(plants):
    given = {}
    for dataset, file in {"plants": "measures.csv", "assessed": "vigour.csv"}.items():
        header, *rows = (plants.root / file).read_text().splitlines()
        rows = [f"Q{99 - int(row[1:3])}{row[3:]}" for row in rows]
        given[dataset] = plants.write(
            f"other-{file}", "\n".join([header, *random.Random(file).sample(rows, len(rows))])
        )
    renamed = prespec.explore(plants.spec, data=given).analyses["accuracy"].statistics
    plants.lock()
    for name, statistic in plants.run().analyses["accuracy"].statistics.items():
        assert renamed[name].model_dump() == pytest.approx(statistic.model_dump(), rel=1e-9), name
    assert not any(b"P07" in record.read_bytes() for record in plants.records())
    prespec.report(plants.spec, data={"plants": plants.root / "measures.csv", "assessed": plants.root / "vigour.csv"})
    page = (plants.root / "resilience-index.html").read_text(encoding="utf-8")
    assert all(
        title in page for title in ("A. Calibration", "B. Bland-Altman", "C. Precision", "D. Error", "Influence of")
    )


@pytest.mark.parametrize("new", ["P03,2,", "P03,,", "P03,99,"], ids=["repeated", "missing", "unmatched"])
def test_equal_row_counts_never_establish_alignment(plants, new):
    plants.lock()
    plants.edit("P03,1,", new, "vigour.csv")
    check = prespec.check(plants.spec)
    assert not check.gates["accuracy.aligned"].passed
    assert "P03" not in check.model_dump_json()
    assert plants.run().reason == "gate"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("target: assessed.vigour", "target: plants.redox", "`redox` also enters the score"),
        ("target: assessed.vigour", "target: index.leaf", "also enters the score"),
        (
            "scaling: pnorm",
            "scaling: pnorm\n    hidden: [iron, redox]\n    extra: geometric\n    extra_weight: 0.1",
            "are hidden",
        ),
        ("      soil: {columns", "      leaf_share: {columns", "rename the domain"),
        ("index.composite", "index.compsite", "did you mean `composite`?"),
        ("index.composite", "accuracy.composite", "no dataset or valid analysis `accuracy`"),
        (", anchor: redox", "", "`pca` needs an `anchor`"),
        ("anchor: redox", "anchor: greenness", "no column of this domain"),
        ("    key: [plant, week]\n", "", "never on row order"),
        ("lins_ccc.low", "rmse.high", "has no `high`"),
        ("scaling: pnorm", "mode: rolling", "needs `group_by`"),
    ],
)
def test_a_mistake_is_found_at_validate(plants, old, new, words):
    plants.edit(old, new)
    done = plants.cli("validate")
    assert done.code == 2
    assert words in done.err


def test_a_column_that_groups_the_index_cannot_be_its_target(plants):
    plants.edit("scaling: pnorm", "scale_by: [week]")
    plants.edit("assessed.vigour", "plants.week")
    assert "`week` also enters the score" in plants.cli("validate").err


@pytest.mark.parametrize(
    ("last", "option", "gate", "words"),
    [
        (2, "", "accuracy.clusters", "need three"),
        (3, "", "accuracy.clusters", "6 arrangements"),
        (12, "mode: rolling\n    group_by: plant\n    time: week\n    window: 16", "index.units", "15 to 15 rows"),
    ],
)
def test_a_layout_that_dooms_the_rule_is_caught_by_check(plants, last, option, gate, words):
    plants.edit("scaling: pnorm", option)
    for file in ("measures.csv", "vigour.csv"):
        header, *rows = (plants.root / file).read_text().splitlines()
        plants.write(file, "\n".join([header, *(row for row in rows if int(row[1:3]) <= last)]))
    plants.lock()
    found = prespec.check(plants.spec).gates[gate]
    assert not found.passed
    assert words in found.summary


def test_a_hidden_column_is_dropped_and_reported_and_may_then_be_the_target(plants):
    plants.edit("scaling: pnorm", "scaling: pnorm\n    hidden: [IRON]")
    plants.edit("assessed.vigour", "plants.iron")
    plants.lock()
    assert plants.run().analyses["index"].details["hidden"] == ["iron"]


def test_an_index_that_cannot_be_built_leaves_what_reads_it_undefined(plants):
    table = pd.read_csv(plants.root / "measures.csv").assign(iron=lambda rows: -rows.redox)
    plants.edit("anchor: redox", "anchor: redox, reducer: mean")  # the two columns cancel
    plants.write("measures.csv", table.to_csv(index=False))
    plants.lock()
    assert plants.run().reason == "not_estimable"
