"""A lock's digest follows the meaning of a spec and its inputs, and nothing else."""

import copy
import json
import random
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import prespec
from prespec.spec.document import Spec
from prespec.spec.export import generated_files
from prespec.spec.loading import load
from prespec.spec.resolving import resolve
from study import PANEL, SPEC, Study, cohort

ROOT = Path(__file__).parents[2]
RICH = """\
prespec: 1
name: rich
question: Is the panel right in Zürich?
seed: 7
datasets:
  serum:
    path: data.csv
    key: [gene, sample]
    columns:
      gene: feature
      sample: id
      group: {role: treatment, levels: [case, control], exclude: pooled}
      value: {role: outcome, missing: [-999, -99], range: [0, null]}
  pilot:
    path: pilot.csv
    access: open
    columns: {arm: treatment, dose: {role: covariate, type: integer}}
    column_sets:
      weights: {role: outcome, columns: [first, last]}
panels:
  top: {path: panel.csv}
documents: [protocol.md]
gates:
  counts: {kind: group_counts, dataset: serum, at_least: {case: 8, control: 8}}
  covered: {kind: coverage, dataset: serum, panel: top, first: 3, at_least: 2}
  full: {kind: missing, dataset: serum, by: group, at_most: 0.25}
analyses:
  primary:
    {kind: panel, dataset: serum, panel: top, case: case, reference: control, size: 3, level: 0.9,
     min_detections_per_group: 6, permutations: 199, bootstrap: 100, replication_p: 0.01}
  fit: {kind: anova, dataset: pilot, formula: last ~ dose + arm}
decision:
  pass_if:
    - primary.auc >= 0.70
    - fit.f[arm].p <= 0.05
  fail_if: primary.auc.high < 0.6
  secondary:
    replicates: primary.replications >= 2
post_hoc: The pilot came first
"""
INPUTS = {
    "panel.csv": PANEL,
    "protocol.md": "# Protocol\n\nDraw 5 µl.\n",
    "pilot.csv": "arm,dose,first,last\nä,1,2.5,3\nä,2,1,4\nb,1,2,7\nb,2,3,9\n",
}
TREE = yaml.safe_load(RICH)


def locked(spec=RICH, inputs=INPUTS, save=lambda text: text.encode()):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"spec.yaml": spec, **inputs}.items():
            Path(folder, name).write_bytes(save(text))
        return prespec.lock(Path(folder, "spec.yaml")).lock


def places(node, place=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*place, key), child
        yield from places(child, (*place, key))


def parent_in(tree, place):
    for part in place[:-1]:
        tree = tree[part]
    return tree


def shuffled(node, rng):
    if not isinstance(node, dict):
        return node
    return {key: shuffled(node[key], rng) for key in rng.sample(list(node), len(node))}


@pytest.fixture(scope="module")
def digest():
    return locked()


@pytest.fixture
def rich(tmp_path):
    study = Study.create(tmp_path, RICH)
    for name, text in INPUTS.items():
        study.write(name, text)
    return study


@settings(max_examples=25)
@given(
    rng=st.randoms(),
    flow=st.sampled_from([None, True, False]),
    quote=st.sampled_from([None, "'", '"']),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_how_the_files_are_written_keeps_the_digest(digest, rng, flow, quote, encoding, end):
    text = yaml.safe_dump(shuffled(TREE, rng), sort_keys=False, default_flow_style=flow, width=999, allow_unicode=True)
    if quote:
        events = list(yaml.parse(text))
        for event in events:
            if isinstance(event, yaml.ScalarEvent) and event.value != "null":
                event.style, event.implicit = quote, (True, True)
        text = yaml.emit(events, width=999)
    text = "# a comment\n" + text.replace("\n", "  # why\n\n")
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    assert locked(text, save=lambda text: (mark + text.replace("\n", end)).encode(encoding)) == digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("primary.auc >= 0.70", "(primary.auc.value>=0.70)"),
        ("last ~ dose + arm", "last~dose+arm"),
        ("[gene, sample]", "[sample, gene]"),
        ("[-999, -99]", "[-99, -999]"),
        ("exclude: pooled", "exclude: [pooled]"),
        ("gene: feature", "gene: {role: feature, type: label}"),
        ("seed: 7", "seed: 007\nwitness:"),
        ("at_most: 0.25", "at_most: 25e-2"),
        ("[protocol.md]", "{protocol.md: {path: protocol.md}}"),
        ("Zürich", "Zu\u0308rich"),
        ("{case: 8, control: 8}", "{<<: {case: &n 8, control: 1}, control: *n}"),
    ],
)
def test_another_spelling_keeps_the_digest(digest, old, new):
    assert old in RICH
    assert locked(RICH.replace(old, new)) == digest


def test_respelling_a_threshold_leaves_the_lock_as_it_is(rich):
    first = rich.lock()
    rich.edit("0.70", "7e-1")
    assert rich.lock() == first


def test_writing_every_default_out_keeps_the_digest(digest, rich):
    assert locked(json.dumps(load(rich.spec).plan.spec.model_dump(mode="json"))) == digest


def test_the_order_and_undeclared_columns_of_an_open_dataset_keep_the_digest(digest):
    header, *rows = INPUTS["pilot.csv"].splitlines()
    pilot = "".join(f"{line},note\n" for line in [header, *reversed(rows)])
    assert locked(inputs=INPUTS | {"pilot.csv": pilot}) == digest


OTHER = {
    "feature": "text",
    "id": "design",
    "open": "sealed",
    "integer": "number",
    "covariate": "design",
    "last ~ dose + arm": "last ~ arm + dose",
    "primary.auc >= 0.70": "primary.auc > 0.70",
    "fit.f[arm].p <= 0.05": "fit.f[arm].p <= 0.050000001",
    "primary.auc.high < 0.6": "primary.auc.low < 0.6",
    "primary.replications >= 2": "primary.replications >= 3",
}


def test_changing_any_leaf_alters_the_digest_or_is_refused(digest):
    digests = [digest]
    for place, leaf in places(TREE):
        if not isinstance(leaf, dict | list):
            tree = copy.deepcopy(TREE)
            text = isinstance(leaf, str)
            step = 1e-9 if isinstance(leaf, float) else 1
            parent_in(tree, place)[place[-1]] = OTHER.get(leaf, leaf + "x") if text else (leaf or 0) + step
            try:
                digests.append(locked(yaml.safe_dump(tree)))
            except prespec.SpecError:
                assert text or place == ("prespec",)
    assert len(set(digests)) == len(digests) > 25


def test_changing_any_row_of_a_frozen_input_alters_the_digest(digest):
    header, *rows = PANEL.splitlines()
    changed = [{"protocol.md": "# Protocol\n\nDraw 6 µl.\n"}, {"pilot.csv": INPUTS["pilot.csv"].replace("2.5", "2.6")}]
    for at, row in enumerate(rows):
        name, sign, weight = row.split(",")
        edits = [f"{name}x,{sign},{weight}", f"{name},{-int(sign)},{weight}", f"{row}1", ""]
        panels = [[*rows[:at], edit, *rows[at + 1 :]] for edit in edits]
        panels += [[row, *rows[:at], *rows[at + 1 :]]] if at else []
        changed += [{"panel.csv": "\n".join([header, *filter(None, panel)])} for panel in panels]
    assert len({digest, *(locked(inputs=INPUTS | change) for change in changed)}) == len(changed) + 1


def test_resolving_a_stored_spec_again_gives_an_equal_spec(rich):
    plan = load(rich.spec).plan
    stored = Spec.model_validate(json.loads(plan.spec.model_dump_json()))
    again, mistakes = resolve(stored, plan.panels)
    assert (stored, again.spec, mistakes) == (plan.spec, plan.spec, [])


def test_labels_that_yaml_would_retype_stay_as_written(study):
    labels = ["NO", "on", "007", "010", "1:30", "2310009E13", "null", "2024-01-02", "1.50"]
    study.edit("control]", f"control], exclude: [{', '.join(labels)}]")
    study.edit("size: 3", "size: 3\n    replication_p: 5e-8")
    study.edit("seed: 7", "seed: 010")
    spec = load(study.spec).plan.spec
    assert set(spec.datasets["serum"].columns["group"].exclude) == set(labels)
    assert (spec.seed, spec.analyses["primary"].replication_p) == (10, 5e-8)


def test_authored_and_resolved_specs_are_valid_under_the_published_schema(rich):
    schema = json.loads((ROOT / "schemas/spec.schema.json").read_bytes())
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    retyped = SPEC.replace("control]", "control], exclude: [no, 007, 1.5]")
    for text in [SPEC, RICH, retyped, *(path.read_text(encoding="utf-8") for path in ROOT.glob("specs/*/*.yaml"))]:
        validator.validate(yaml.safe_load(text))
    validator.validate(load(rich.spec).plan.spec.model_dump(mode="json"))
    assert not validator.is_valid(yaml.safe_load(SPEC.replace("size:", "sise:")))


def test_the_schemas_and_the_reference_are_those_of_the_models():
    for name, text in generated_files().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, "run `python -m prespec.spec.export .`"


PLACES = [place for place, _ in places(TREE)]
ODD = [None, "", " ", "x", -1, 0, 1e308, 10**30, "nan", "[key]", "a\0", "..", "x" * 300, [], {}, [[]], [None], {"": 1}]
ODD += sorted({str(part) for place, leaf in places(TREE) for part in (place[-1], leaf) if len(str(part)) < 25})


def test_a_mutated_spec_is_valid_or_refused_in_our_own_words(rich):
    moves = st.sampled_from(["drop", "retype", "list", "mapping", "rename", "graft"])

    @settings(max_examples=250)
    @given(st.lists(st.tuples(st.sampled_from(PLACES), moves, st.sampled_from(ODD)), min_size=1, max_size=2))
    def mutate(mutations):
        tree = copy.deepcopy(TREE)
        for place, move, odd in mutations:
            with suppress(LookupError, TypeError):  # an earlier mutation took this place away
                parent, key = parent_in(tree, place), place[-1]
                node = parent[key]
                new = {"retype": odd, "list": [node], "mapping": {str(odd): node}, "graft": TREE["gates"]}
                if move in new:
                    parent[key] = copy.deepcopy(new[move])
                else:
                    del parent[key]
                if move == "rename":
                    parent[str(odd)] = node
        rich.write("spec.yaml", json.dumps(tree, indent=1))
        mistakes = ()
        try:
            prespec.validate(rich.spec)
        except prespec.SpecError as error:
            mistakes = error.diagnostics
        for mistake in mistakes:
            assert mistake.line
            assert mistake.code != "S016"
            assert "is not valid:" not in mistake.message

    mutate()


def test_validate_lock_and_verify_import_neither_numpy_nor_pandas(study):
    study.append("documents: panel.csv\n")
    script = """
import sys
from prespec.cli.main import main
for command in ("validate", "lock", "verify"):
    try:
        main([command, sys.argv[1]])
    except SystemExit as stop:
        assert not stop.code, command
assert not {"numpy", "pandas", "scipy", "pyarrow"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script, study.spec], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_shuffling_the_rows_keeps_the_whole_result(rich):
    header, *rows = (rich.root / "data.csv").read_text().splitlines()
    results = []
    for seed in range(3):
        random.Random(seed).shuffle(rows)
        results.append(
            prespec.explore(rich.spec, data={"serum": rich.write("s.csv", "\n".join([header, *rows, ""]) + "\n")})
        )
    assert results[0].analyses
    assert results[0] == results[1] == results[2]


def test_adding_an_analysis_keeps_the_numbers_of_the_first(study):
    data = {"serum": study.write("stand-in.csv", cohort(shift=0.3))}
    alone = prespec.explore(study.spec, data=data).analyses["primary"]
    study.edit("  primary:", "  primary: &primary")
    study.edit("\ndecision:", "  another: *primary\ndecision:")
    both = prespec.explore(study.spec, data=data).analyses
    assert both["primary"] == alone != both["another"]
