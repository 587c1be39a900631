"""A small project on disk, and the command line run in this process, so that a scenario takes a line or two."""

import io
import json
import random
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

import prespec
from prespec.cli.main import main

SPEC = """\
prespec: 1
name: serum
question: Does the panel separate cases from controls?
seed: 7

datasets:
  serum:
    path: data.csv
    key: [gene, sample]
    columns:
      gene: feature
      sample: id
      group: {role: treatment, levels: [case, control]}
      value: outcome

panels:
  top: {path: panel.csv}

gates:
  counts: {kind: group_counts, expect: {case: 8, control: 8}}
  covered: {kind: coverage, panel: top, at_least: 4}

analyses:
  primary:
    kind: panel
    panel: top
    case: case
    reference: control
    size: 3
    min_detections_per_group: 6
    permutations: 199
    bootstrap: 100

decision:
  pass_if:
    - primary.auc >= 0.70
    - primary.auc.p <= 0.05
"""
PANEL = "feature,frozen_direction,rank_weight\nG1,1,1\nG2,-1,0.63\nG3,1,0.5\nG4,-1,0.43\n"


def cohort(shift=2.0, seed=1):
    """Six genes in 8 cases and 8 controls. The panel's genes move by `shift` in their frozen directions."""
    rng = random.Random(seed)
    lines = ["gene,sample,group,value"]
    for gene, direction in enumerate([1, -1, 1, -1, 0, 0], start=1):
        for sample in range(16):
            value = rng.gauss(10 + shift * direction * (sample < 8), 1)
            lines.append(f"G{gene},DONOR{sample:02},{'case' if sample < 8 else 'control'},{value:.6f}")
    return "\n".join(lines) + "\n"


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    return Done(stopped.value.code or 0, out.getvalue(), err.getvalue())


def git(folder, *arguments):
    done = subprocess.run(["git", "-C", folder, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@dataclass
class Study:
    root: Path
    spec_name: str = "spec.yaml"

    @classmethod
    def create(cls, root, spec=SPEC):
        study = cls(root)
        for name, text in {"spec.yaml": spec, "panel.csv": PANEL, "data.csv": cohort()}.items():
            study.write(name, text)
        return study

    @property
    def spec(self):
        return self.root / self.spec_name

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def edit(self, old, new, name=None):
        text = (self.root / (name or self.spec_name)).read_text(encoding="utf-8")
        assert old in text
        self.write(name or self.spec_name, text.replace(old, new))

    def append(self, text):
        self.write(self.spec_name, self.spec.read_text(encoding="utf-8") + text)

    def sibling(self, name):
        """Another spec in the same project, on the same data."""
        self.write(f"{name}.yaml", SPEC.replace("name: serum", f"name: {name}"))
        return Study(self.root, f"{name}.yaml")

    def lock(self):
        return prespec.lock(self.spec).lock

    def run(self, **options):
        return prespec.run(self.spec, **options)

    def cli(self, command, *arguments):
        return cli(command, self.spec, *arguments)

    def records(self):
        """Every file under `locks/` that would be committed."""
        files = (path for path in (self.root / "locks").rglob("*") if path.is_file())
        return sorted(path for path in files if ".local" not in path.relative_to(self.root).parts)

    def events(self, kind=None):
        events = [json.loads(path.read_bytes()) for path in self.records() if path.parent.name in ("events", "copies")]
        return [event for event in events if kind in (None, event["kind"])]

    def git(self, *arguments):
        return git(self.root, *arguments)

    def commit(self, message="work"):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
