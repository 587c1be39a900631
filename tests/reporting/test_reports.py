import re
import shutil
import sys
from xml.etree import ElementTree

import matplotlib
import pytest

from prespec.reporting.reports import report
from reports import Read, ran
from study import SPEC, Study, cli, cohort

ANOVA = SPEC[: SPEC.index("analyses:")] + (
    "analyses:\n  fit: {kind: anova, formula: value ~ gene * group}\ndecision:\n  pass_if: ['fit.f[group].p <= 0.5']\n"
)


def with_data(study, **options):
    return Read(study.spec, data={"serum": study.root / "data.csv"}, **options)


def test_before_the_run_it_is_the_plan_and_says_whether_that_is_locked(study):
    (study.root / "data.csv").unlink()
    draft = Read(study.spec)
    assert draft.answer.file == str(study.root / "serum.html")
    assert all(words in draft.words for words in ("Draft", "PASS if the AUROC is at least 0.70", "Frozen panel top"))
    assert not (study.root / "locks").exists()
    study.lock()
    assert "Locked, not yet run" in Read(study.spec).words


def test_the_records_alone_give_the_verdict_first_and_the_same_bytes_every_time(study):
    study.lock()
    study.cli("check")
    study.run()
    (study.root / "data.csv").unlink()
    style, records = dict(matplotlib.rcParams.copy()), study.records()
    page = Read(study.spec)
    order = ["PASS", "AUROC: 1", "Permutation null.", "Not drawn", "Look, by prespec check", "--replay --data serum="]
    assert sorted(order, key=page.words.index) == order
    assert "NOT PRESPECIFIED" not in page.source
    assert str(study.root) not in page.source
    with matplotlib.rc_context({"font.size": 30}):
        assert Read(study.spec).source == page.source
    assert (dict(matplotlib.rcParams.copy()), study.records()) == (style, records)
    assert "matplotlib.pyplot" not in sys.modules


@pytest.mark.parametrize(("spec", "drawn"), [(SPEC, "ROC curve."), (ANOVA, "Residuals.")], ids=["panel", "anova"])
def test_the_claimed_data_add_figures_that_name_no_sample_and_quote_no_value(tmp_path, spec, drawn):
    page = with_data(ran(Study.create(tmp_path, spec)))
    assert page.answer.row_level
    assert drawn in page.words
    shown = page.words + "".join(text for svg in page.figures for text in ElementTree.fromstring(svg).itertext())
    assert "DONOR" not in page.source + "".join(page.figures)
    assert not [line for line in cohort().splitlines()[1:] if line.rpartition(",")[2] in shown]


def test_a_specs_text_stays_text_and_nothing_is_fetched(study):
    hostile = "<script>$\\x$</script>"
    study.edit("Does the panel", f"{hostile} [a](b) ![c](d)")
    for name in ("panel.csv", "data.csv"):
        study.edit("G1,", f"{hostile},", name)
    page = Read(ran(study).spec)
    assert hostile in page.words
    assert hostile in "".join(ElementTree.fromstring(page.figures[-1]).itertext())
    assert not {"script", "link", "iframe", "object"} & {tag for tag, _ in page.tags}
    places = [value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")]
    assert all(place.startswith(("#", "data:")) for place in places)
    assert all(attributes["alt"] for tag, attributes in page.tags if tag == "img")
    assert "default-src 'none'" in page.source
    assert not re.search(r"url\((?!#)|@import|href=\"(?!#)|<script", page.source + "".join(page.figures))
    markdown = Read(study.spec, out=study.root / "report.md")
    assert markdown.figures == page.figures
    assert not re.search(r"(?<!\\)<script|\[a\]\(", re.sub("`.*?`", "", markdown.source))


def test_a_failed_gate_comes_first_and_no_rule_is_judged(study):
    study.edit("case: 8", "case: 9")
    page = with_data(ran(study))
    assert "Failed: counts." in page.words
    assert page.words.index("Demand") < page.words.index("not judged")
    assert not page.figures


def test_compound_rules_fail_if_and_secondary_claims_are_all_shown(study):
    study.append("    - primary.auc.high - primary.auc.low < 0.5 or not primary.replications < 2\n")
    study.append("  fail_if: [primary.auc.high < 0.6]\n  secondary: {strong: [primary.auc.p <= 0.01]}\n")
    words = Read(ran(study).spec).words
    assert all(part in words for part in ("Otherwise FAIL, if", "strong: holds", "Within Monte Carlo error"))


def test_undefined_statistics_are_called_unknown(study):
    study.write("data.csv", re.sub(r"[\d.]+$", "1", cohort(), flags=re.MULTILINE))
    page = with_data(ran(study))
    assert page.answer.reason == "not_estimable"
    assert "AUROC: undefined" in page.words


def test_a_post_hoc_spec_says_so_before_anything_else(study):
    study.append("post_hoc: we saw a plot\n")
    for name in ("report.html", "report.md"):
        page = Read(study.spec, out=study.root / name)
        assert page.source.index("NOT PRESPECIFIED") < page.source.index("PASS")
    assert "NOT PRESPECIFIED" in ran(study).cli("report").out


def test_an_opening_merged_later_voids_prespecified(study, tmp_path):
    branch = Study.create(tmp_path / "branch")
    ran(study)
    branch.cli("explore", "--open")
    shutil.copytree(branch.root / "locks/events", study.root / "locks/events", dirs_exist_ok=True)
    page = Read(study.spec)
    assert page.answer.prespecified is False
    assert all(part in page.words for part in ("NOT PRESPECIFIED", "events merged since", "added since"))


def test_a_locks_folder_serves_as_the_spec_even_when_moved(study, tmp_path):
    folder = study.root / "locks" / study.lock().removeprefix("sha256:")
    study.run()
    study.edit("0.70", "0.60")
    assert study.cli("report").code == 3
    answer = cli("report", folder, "--json").json
    assert (answer["verdict"], answer["file"]) == ("PASS", str(study.root / "serum.html"))
    assert "whether it was run is not known" in Read(shutil.copytree(folder, tmp_path / "copy")).words


def test_other_data_and_damaged_records_are_refused(study):
    ran(study)
    assert study.cli("report", "--data", f"serum={study.write('other.csv', cohort(seed=2))}").code == 3
    result = next(path for path in study.records() if path.name == "result.json")
    result.chmod(0o644)
    result.write_bytes(result.read_bytes().replace(b"PASS", b"FAIL"))
    assert study.cli("report").code == 3
    assert not (study.root / "serum.html").exists()


def test_data_stay_sealed_before_a_verdict(locked_study):
    done = locked_study.cli("report", "--data", "serum=absent.csv")
    assert (done.code, "stay sealed" in done.err) == (2, True)


def test_it_writes_over_no_record_input_or_strangers_file(locked_study):
    (locked_study.root / "data.csv").unlink()
    locked_study.write("index.html", "<!doctype html>mine")
    for name in ("locks/report.html", "spec.yaml", "panel.csv", "data.csv", "index.html"):
        assert locked_study.cli("report", "--out", locked_study.root / name).code == 2
    assert not (locked_study.root / "data.csv").exists()


def test_a_claim_with_no_verdict_and_an_abandoned_one_are_told_apart(locked_study, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("prespec.analyses.panel.compute.compute", None)
        assert locked_study.cli("run").code == 1
    assert "Claimed, no verdict yet" in Read(locked_study.spec).words
    locked_study.cli("abandon", "--reason", "the disk was lost")
    assert "(abandoned): the disk was lost" in Read(locked_study.spec).words
    assert locked_study.cli("report", "--data", f"serum={locked_study.root / 'data.csv'}").code == 2


def test_an_amendment_shows_from_both_of_its_locks(study):
    old = study.lock()
    study.edit("0.70", "0.60")
    study.append(f"amends: {{lock: '{old}', reason: too strict}}\n")
    words = Read(ran(study).spec).words
    assert all(part in words for part in ("before the run: 1 amendment", "too strict"))
    assert "Since amended by" in Read(study.root / "locks" / old.removeprefix("sha256:")).words


def test_a_spec_with_nothing_sealed_is_drawn_from_the_locks_own_copy(study):
    study.edit("path: data.csv", "path: data.csv\n    access: open")
    page = Read(ran(study).spec)
    assert all(part in page.words for part in ("NOT PRESPECIFIED", "ROC curve."))


def test_levels_and_errors_are_named_and_long_panels_come_last_in_columns(study):
    study.edit("G4,-1,0.43\n", "G4,-1,0.43\n" + "".join(f"X{row},1,0.1\n" for row in range(40)), "panel.csv")
    study.edit("size: 3", "size: 3\n    level: 0.9")
    study.lock()
    study.run()
    report(study.spec)
    html = (study.root / "serum.html").read_text(encoding="utf-8")
    assert all(words in html for words in ("(90% interval", "MC error of p"))
    last = html.partition("<h2>Verification")[2].partition('class="columns"')[2]
    assert (last.count("<table"), last.count("<td>X")) == (3, 40)
