"""The plug-in of the manual, installed as pip would leave it."""

import json
import shutil
import sys
import tomllib

import pytest

import prespec
from pages import FENCE, ROOT
from study import Study, cli

SPEC = """\
prespec: 1
name: plugged
seed: 1
datasets:
  serum: {path: data.csv, columns: {value: outcome}}
analyses:
  middle: {kind: median}
decision:
  pass_if: [middle.median > 1.5]
"""


def install(site, name="prespec-median", version="1.0", entries="median = prespec_median.options:Median"):
    info = site / f"{name.replace('-', '_')}-0.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(f"[prespec.analyses]\n{entries}\n")
    return info


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "prespec_median").mkdir(parents=True)
    page = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    for block in FENCE.finditer(page):
        (site / block[0].split('"')[1]).write_text(block["body"])
    project = tomllib.loads((site / "pyproject.toml").read_text())["project"]
    entries = "\n".join(f"{kind} = {home}" for kind, home in project["entry-points"]["prespec.analyses"].items())
    install(site, project["name"], project["version"], entries)
    monkeypatch.syspath_prepend(site)
    yield site
    for module in [name for name in sys.modules if name.startswith("prespec_median")]:
        del sys.modules[module]


@pytest.fixture
def plugged(tmp_path, site):
    study = Study.create(tmp_path / "study", SPEC)
    study.write("data.csv", "value\n1\n9\n2\n")
    return study


def test_plug_in_runs_and_its_package_is_in_lock_recipe_and_report(plugged):
    lock = plugged.lock()
    result = plugged.run()
    assert (result.verdict, result.analyses["middle"].statistics["median"].value) == ("PASS", 2)
    stored = json.loads((plugged.root / "locks" / lock[7:] / "lock.json").read_text())
    assert stored["spec"]["analyses"]["middle"]["package"] == {"name": "prespec-median", "version": "1.0"}
    [recipe] = (path for path in plugged.records() if path.name == "recipe.json")
    assert json.loads(recipe.read_text())["versions"]["prespec-median"] == "1.0"
    assert plugged.cli("verify", "--replay").code == 0
    prespec.report(plugged.spec, out=plugged.root / "report.html")
    assert "the package prespec-median 1.0" in (plugged.root / "report.html").read_text(encoding="utf-8")


def test_another_version_is_refused_with_the_run_unspent(plugged, site):
    plugged.lock()
    install(site, version="1.1")
    done = plugged.cli("run")
    assert (done.code, plugged.events("claim")) == (3, [])
    assert "analyses.middle.package.version" in done.text
    install(site)
    assert plugged.run().verdict == "PASS"


def test_verdict_verifies_without_the_package_and_a_replay_names_it(plugged, site):
    plugged.lock()
    plugged.run()
    shutil.rmtree(install(site))
    assert cli("verify", plugged.root).code == 0
    done = cli("verify", plugged.root, "--replay")
    assert done.code == 2
    assert "prespec-median 1.0, which is not installed" in done.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("kind: median, outcom: value", "unknown key `outcom`"),
        ("kind: median, package: {name: prespec-median, version: 2.0}", "is installed from prespec-median 1.0"),
        ("kind: mode, package: {name: modes, version: 1}", "comes from modes 1, which is not installed"),
        ("kind: mode", "a plug-in's package must be installed"),
    ],
)
def test_mistake_in_a_plug_in_analysis_is_a_spec_error(plugged, options, message):
    plugged.edit("kind: median", options)
    with pytest.raises(prespec.SpecError, match=message):
        plugged.lock()


@pytest.mark.parametrize(
    ("name", "entry", "message"),
    [
        ("rival", "median = prespec_median.options:Median", "provided by prespec-median 1.0 and rival 1.0"),
        ("prespec-median", "median = prespec_median.gone:Median", "cannot be loaded: ModuleNotFoundError"),
        ("prespec-median", "median = prespec_median.compute:compute", "not a complete subclass"),
    ],
)
def test_broken_or_rival_package_is_named(plugged, site, name, entry, message):
    install(site, name, entries=entry)
    with pytest.raises(prespec.SpecError, match=message):
        plugged.lock()


def test_package_cannot_replace_one_of_our_kinds(plugged, site):
    install(site, entries="anova = prespec_median.options:Median")
    plugged.edit("kind: median", "kind: anova")
    with pytest.raises(prespec.SpecError, match="`formula` is required"):
        plugged.lock()


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("import numpy as np", "import gone", 2),
        ("def compute", "def other", 2),
        ("    values =", "    raise ValueError('SECRET')\n    values =", 1),
        ("Statistic(value=np.median(known))", "'SECRET'", 1),
        ("len(known)})", "len(known)}, {'rows': known})", 1),
    ],
)
def test_a_plug_in_that_fails_is_named_and_the_run_survives_it(plugged, site, old, new, code):
    module = site / "prespec_median/compute.py"
    sound = module.read_text()
    module.write_text(sound.replace(old, new))
    plugged.lock()
    done = plugged.cli("run")
    assert (done.code, len(plugged.events("claim"))) == (code, code == 1)
    assert "the kind `median` of prespec-median 1.0" in done.text
    assert "SECRET" not in done.text
    module.write_text(sound)
    sys.modules.pop("prespec_median.compute", None)
    assert plugged.run().verdict == "PASS"


def test_a_plug_in_with_nothing_to_compute_cannot_be_locked(plugged, site):
    (site / "prespec_median/compute.py").unlink()
    with pytest.raises(prespec.SpecError, match="has no module `compute`"):
        plugged.lock()
