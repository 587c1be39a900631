"""`diff` says which way each change cuts, and never claims more than it can prove."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import prespec
from prespec.spec.changes import changes, overall
from prespec.spec.loading import Frozen, load
from prespec.syntax.logic import judge
from prespec.syntax.rules import parse_rule
from study import Study, cli

AUC, P = "primary.auc >= 0.70", "primary.auc.p <= 0.05"
PIN = "path: data.csv\n    sha256: " + "a" * 64


def edited(study, old, new, start=None):
    if start:
        study.edit(*start)
    before = study.write("before.yaml", study.spec.read_text())
    study.edit(old, new)
    return prespec.diff(before, study.spec)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (AUC, "7e-1 <= primary.auc.value"),
        (AUC, "not (primary.auc < 0.7)"),
        (AUC, "2 * primary.auc - 1 >= 0.4"),
        (f"{AUC}\n    - {P}", f"{P}\n    - {AUC}"),
        (f"{AUC}\n    - {P}", f"{P} and {AUC}"),
        (AUC, f"{AUC}\n    - primary.auc >= 0.5"),
        ("size: 3", "size: 3  # a comment\n    level: 0.95"),
        ("gene: feature", "gene: {role: feature, type: label}"),
    ],
)
def test_another_spelling_is_no_change(study, old, new):
    assert edited(study, old, new).changes == ()


@pytest.mark.parametrize(
    ("old", "new", "direction", "sentence"),
    [
        (AUC, "primary.auc >= 0.65", "easier", "AUROC threshold lowered from 0.70 to 0.65"),
        (AUC, "0.8 <= primary.auc", "harder", "AUROC threshold raised from 0.70 to 0.8"),
        (P, "primary.auc.p <= 0.1", "easier", "Threshold for the p-value of the AUROC raised from 0.05 to 0.1"),
        (AUC, "primary.auc > 0.70", "harder", "Rule changed"),
        (f"    - {P}\n", "", "easier", "Rule dropped: the p-value of the AUROC is at most 0.05"),
        (P, f"{P}\n    - primary.replications >= 2", "harder", "Rule added"),
        (P, f"{P} or primary.replications >= 2", "easier", "Rule changed"),
        (AUC, "primary.auc.high >= 0.70", "unknown", "Rule changed"),
        (AUC, "primary.replications >= 1", "unknown", "Rule changed"),
        (P, f"{P}\n  fail_if: primary.auc < 0.5", "neutral", "has no part in PASS"),
        ("  covered: {kind: coverage, panel: top, at_least: 4}\n", "", "easier", "Gate covered removed"),
        ("gates:", "gates:\n  full: {kind: missing, at_most: 0}", "harder", "Gate full added"),
        ("covered:", "found:", "neutral", "Gate covered renamed to found"),
        ("at_least: 4", "at_least: 3", "easier", "at_least of gate covered lowered from 4 to 3"),
        ("at_least: 4", "at_least: 4, first: 4", "harder", 'to "At least 4 of the first 4 features'),
        ("case: 8", "case: 7", "unknown", "expect for case of gate counts lowered from 8 to 7"),
        ("control: 8}", "control: 8, other: 0}", "unknown", "Gate counts changed from"),
        ("expect: {case: 8, control: 8}", "at_least: {case: 8}", "easier", "at least 8 in case"),
        ("seed: 7", "seed: 8", "unknown", "Seed changed from 7 to 8"),
        ("sample: id", "sample: id\n      site: design", "unknown", "Column site in dataset serum added"),
        ("control]}", "control], exclude: [odd]}", "unknown", "exclude of column group in dataset serum set to [odd]"),
        ("path: data.csv", "path: data.csv\n    access: open", "unknown", "its outcomes may have been seen"),
        ("path: data.csv", PIN, "harder", "sha256 of dataset serum set to"),
        ("path: data.csv", "path: other.csv", "unknown", "path of dataset serum changed"),
        ("size: 3", "size: 2", "unknown", "size of analysis primary lowered from 3 to 2"),
        ("permutations: 199", "permutations: 999", "unknown", "permutations"),
        ("bootstrap: 100", "bootstrap: 200", "neutral", "bootstrap"),
        ("Does the", "Can the", "neutral", "Question changed"),
        ("seed: 7", "seed: 7\npost_hoc: seen", "unknown", "post_hoc set to seen"),
        ("analyses:", "analyses:\n  more: {kind: anova, formula: value ~ group}", "neutral", "Analysis more added"),
    ],
)
def test_each_change_has_a_direction_and_a_sentence_and_its_undoing_the_opposite(study, old, new, direction, sentence):
    (change,) = edited(study, old, new).changes
    assert change.direction == direction
    assert sentence in change.sentence
    (undone,) = prespec.diff(study.spec, study.root / "before.yaml").changes
    assert undone.direction == {"easier": "harder", "harder": "easier"}.get(direction, direction)


@pytest.mark.parametrize(
    ("rule", "option", "direction"),
    [
        ("primary.replications >= 2", "replication_p: 0.1", "easier"),
        ("primary.replications <= 2", "replication_p: 0.1", "harder"),
        ("primary.replications == 2", "replication_p: 0.1", "unknown"),
        ("primary.auc.low > 0.5", "level: 0.8", "easier"),
        ("primary.auc.high > 0.9", "level: 0.8", "harder"),
        ("primary.auc.low > 0.5 and primary.auc.high > 0.9", "level: 0.8", "unknown"),
    ],
)
def test_an_options_direction_depends_on_the_rules_that_read_what_it_moves(study, rule, option, direction):
    assert edited(study, "size: 3", f"size: 3\n    {option}", start=(AUC, rule)).direction == direction


def test_a_secondary_claim_has_a_direction_of_its_own_and_leaves_pass_alone(study):
    found = edited(study, ">= 0.9", ">= 0.8", start=(P, f"{P}\n  secondary: {{strong: primary.auc >= 0.9}}"))
    assert (found.direction, [change.direction for change in found.changes]) == ("neutral", ["easier"])


def test_another_pin_or_role_is_never_neutral(study):
    assert edited(study, "a" * 64, "b" * 64, start=("path: data.csv", PIN)).direction == "unknown"
    start = ("sample: id", "sample: id\n      site: design")
    assert edited(study, "site: design", "site: text", start=start).direction == "unknown"


def test_changes_that_pull_both_ways_are_each_shown_on_their_line_worst_first(study):
    found = edited(study, f"{AUC}\n    - {P}", "primary.auc >= 0.8\n    - primary.auc.p <= 0.1")
    lines = study.spec.read_text().splitlines()
    assert found.direction == "unknown"
    assert [(change.direction, change.path, lines[change.line - 1].strip()) for change in found.changes] == [
        ("easier", "decision.pass_if[1]", "- primary.auc.p <= 0.1"),
        ("harder", "decision.pass_if[0]", "- primary.auc >= 0.8"),
    ]


def test_a_panel_is_compared_row_by_row_against_its_lock(locked_study):
    lock = locked_study.lock()
    locked_study.write("panel.csv", "feature;frozen_direction;rank_weight\nG4;-1;0,43\nG1;-1;1\nG2;-1;0,6\nG5;1;0,5\n")
    for old in (lock, lock[7:19], locked_study.root / "locks" / lock[7:]):
        assert [(change.direction, change.sentence) for change in prespec.diff(old, locked_study.spec).changes] == [
            ("unknown", "G3 in panel top: removed from row 3"),
            ("unknown", "G4 in panel top: moved from row 4 to 1"),
            ("unknown", "G1 in panel top: direction flipped from +1 to -1"),
            ("unknown", "G2 in panel top: weight changed from 0.63 to 0.6"),
            ("unknown", "G5 in panel top: added as row 4, with direction +1"),
        ]


def test_a_git_revision_brings_its_own_frozen_inputs(tmp_path, monkeypatch):
    study = Study.create(tmp_path / "audit")
    study.edit("path: data.csv", "path: data.csv\n    access: open")
    study.append("documents: [protocol.md]\n")
    study.write("protocol.md", "one\ntwo\n")
    Study(tmp_path).commit()
    study.edit("two", "2\n3", "protocol.md")
    study.edit("G6,DONOR15", "G7,DONOR15", "data.csv")
    monkeypatch.chdir(study.root)
    for old in ("HEAD", "main:audit/spec.yaml", "HEAD:./spec.yaml"):
        assert [change["sentence"] for change in cli("diff", old, "spec.yaml", "--json").json["changes"]] == [
            "Open dataset serum changed: 1 row removed and 1 added",
            "Document protocol.md changed: 1 line removed and 2 added",
        ]
    for old, words in {"nowhere": "no commit", "HEAD:absent.yaml": "has no file", "absent.yaml": "no file"}.items():
        done = cli("diff", old, "spec.yaml")
        assert done.code == 2
        assert words in done.err


READ = [parse_rule(f"primary.effect[G{gene}] > 0").references[0] for gene in (1, 2)]
_sides = st.sampled_from(["{0}", "{1}", "abs({0})", "{0} - {1}", "{0} / {1}", "2 * {1}", "0", "1", "-1"])
_comparisons = st.builds("{} {} {}".format, _sides, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), _sides)
_rules = st.recursive(
    _comparisons.map(lambda text: text.format(*READ)),
    lambda rules: (
        st.builds("not ({})".format, rules)
        | st.builds("({}) {} ({})".format, rules, st.sampled_from(["and", "or"]), rules)
    ),
    max_leaves=3,
).map(parse_rule)


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    return load(Study.create(tmp_path_factory.mktemp("diff")).spec)


@settings(max_examples=250)
@given(*[st.lists(_rules, max_size=2)] * 3)
def test_harder_lets_nothing_new_pass_and_easier_stops_nothing(draft, kept, removed, added):
    def deciding(rules):
        spec = draft.plan.spec
        decision = spec.decision.model_copy(update={"pass_if": tuple(rules)})
        return Frozen(replace(draft.plan, spec=spec.model_copy(update={"decision": decision})), draft.inputs)

    old, new = [*kept, *removed], [*added, *kept]
    direction = overall(changes(deciding(old), deciding(new)))
    grid = [None, -2, -1, -0.5, 0, 0.5, 1, 2]
    for values in (dict(zip(READ, (x, y), strict=True)) for x in grid for y in grid):
        was, now = (all(judge(rule, values) for rule in rules) for rules in (old, new))
        assert {"harder": was or not now, "easier": now or not was, "neutral": was == now}.get(direction, True)
