"""Whatever is done to a spec of any kind, only our own errors come out."""

import copy
import random
import shutil
from pathlib import Path

import pytest
import yaml

import prespec
from prespec.analyses.registry import ANALYSES
from prespec.errors import ParseError
from prespec.syntax.conditions import parse_condition
from prespec.syntax.yaml_source import YamlSource

EXAMPLES = Path(__file__).parents[2] / "specs"
TRIAL = """\
prespec: 1
name: trial
seed: 1
datasets:
  d:
    path: d.csv
    key: [id]
    join: {dataset: allocation, on: id}
    columns:
      id: id
      site: {role: design, levels: [A, B]}
      plot: design
      age: {role: covariate, range: [0, 120]}
      y: &number {role: outcome}
      months: {<<: *number, range: [0, null]}
      died: {role: outcome, type: boolean}
  allocation:
    path: allocation.csv
    columns: {id: id, arm: {role: treatment, levels: [control, active]}}
  assays:
    path: assays.csv
    columns: {gene: feature, sample: id, assay: design, group: treatment, level: outcome}
populations:
  old: {dataset: d, where: 'age >= 50 and not (site in ["A"] or plot is missing)'}
priors:
  cautious: {tree: 'places = (site, plot); total = (places, eps)', weights: {total: {prior: pc0, median: 0.25}}}
analyses:
  m: {<<: &trial {dataset: d, if_missing: drop}, kind: means, outcome: y, case: active, reference: control}
  r: {<<: *trial, kind: ranks, dataset: old, outcome: y, case: active, reference: control}
  p: {<<: *trial, kind: proportions, outcome: died, case: active, reference: control, strata: [site]}
  s: {<<: *trial, kind: survival, time: months, event: died, case: active, reference: control, times: [12]}
  t: {<<: *trial, kind: diagnostic, truth: died, marker: y, direction: higher, threshold: 5, comparator: age}
  g: {<<: *trial, kind: regression, formula: y ~ arm * site + age, compare: [arm], means: [arm]}
  x: {<<: *trial, kind: mixed, formula: y ~ arm + (age | site / plot), compare: [arm]}
  v:
    kind: variance
    dataset: d
    formula: y ~ age
    components: {site: {model: iid}, plot: {model: iid}}
    prior: cautious
    probabilities: {structured: 'share[eps] < 0.5'}
  b: {kind: plsda, dataset: assays, components: 2, link: 0.1}
  family: {kind: adjust, method: holm, p: {one: m.difference.p, two: r.difference.p}}
decision:
  pass_if:
    - family.p[one] <= 0.05 and abs(m.difference / 2) > 1
  fail_if: m.difference.high < 0
"""
VALUES = [
    *("", "0", "-1", "1", "0.5", "1e308", "1e-320", "nan", "9" * 30, "true", "null", "a.b", "é\u202e", "(", "*"),
    *([], {}, [[]], ["1", "1"], {"a": "1"}),
]
MARKS = [*"[]{}()&*!|>'\"%@`#:,-?\\/~=;.0e \t\n\r\0\x85\ufeff\u2028²", "<<: ", "&a ", "*a", "---", " and ", '"\\ud800"']


def parts(node):
    """Every container in a tree with each of its keys."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from parts(node[key])


def mistyped(text, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice([*MARKS, "", text[rng.randint(0, at) : at][-9:]]) + text[at + rng.randrange(3) :]
    return text


def mutated(tree, rng):
    """Mostly with the spec's own words in other places, which get past the first checks."""
    tree = copy.deepcopy(tree)
    for _ in range(rng.choice([1, 1, 2])):
        places = list(parts(tree))
        (parent, key), (other, name) = rng.choices(places, k=2)
        old = parent[key]
        if (move := rng.randrange(6)) == 0:
            del parent[key]
        elif move == 1 and isinstance(parent, dict):
            parent[str(name)] = copy.deepcopy(other[name])
        elif move == 2 and isinstance(old, str):
            parent[key] = mistyped(old, rng)
        else:
            parent[key] = copy.deepcopy(rng.choice([other[name], str(name), rng.choice(VALUES), rng.choice(VALUES)]))
    return tree


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("mutated") / "specs")
    (folder / "trial.yaml").write_text(TRIAL, encoding="utf-8")
    return {path: YamlSource(path.read_text(encoding="utf-8"), "").data for path in sorted(folder.rglob("*.yaml"))}


def refusal(path):
    try:
        prespec.validate(path)
    except prespec.SpecError as error:
        return str(error)
    return None


def test_the_mutated_specs_start_valid_and_hold_every_kind(specs):
    assert [refusal(path) for path in specs] == [None] * len(specs)
    assert {one["kind"] for tree in specs.values() for one in tree["analyses"].values()} == set(ANALYSES.homes)


@pytest.mark.parametrize("rounds", [15, pytest.param(600, marks=pytest.mark.slow)])
def test_a_mutated_spec_of_any_kind_is_valid_or_refused_in_our_own_words(specs, rounds):
    rng, refusals = random.Random(1), set()
    for path, tree in specs.items():
        for _ in range(rounds * (6 if path.stem == "trial" else 1)):
            path.with_suffix(".yml").write_text(yaml.dump(mutated(tree, rng), Dumper=Dumper), encoding="utf-8")
            refusals.add(refusal(path.with_suffix(".yml")))
    assert None in refusals
    assert len(refusals) > rounds


class Dumper(yaml.SafeDumper):
    def represent_undefined(self, data):
        return self.represent_str(str(data))


Dumper.add_representer(None, Dumper.represent_undefined)


def test_mistyped_yaml_is_read_or_refused_at_a_line():
    rng, lines = random.Random(2), []
    for _ in range(400):
        try:
            YamlSource(mistyped(TRIAL, rng), "spec.yaml")
        except prespec.SpecError as error:
            lines += [mistake.line for mistake in error.diagnostics]
    assert len(set(lines)) > 20
    assert min(lines) >= 1


def test_a_mistyped_condition_is_refused_or_comes_back_from_its_text():
    rng = random.Random(3)
    for _ in range(3000):
        text = mistyped('age >= 5e1 and not (`a b` in ["A", 2] or c is not missing) or day < 2020-01-31', rng)
        try:
            condition, offset = parse_condition(text), 0
        except ParseError as error:
            condition, offset = None, error.offset
        assert 0 <= offset <= len(text)
        assert condition is None or parse_condition(str(condition)) == condition
