"""Specs as other systems save them, and writes on disks that do not behave as Linux's do."""

import errno
import os
import unicodedata
from pathlib import Path

import pytest

import prespec
from prespec.records import durable
from prespec.records.project import Project
from prespec.spec.loading import load

SPEC = """\
prespec: 1
name: été
seed: 1
datasets:
  d:
    path: données/été.csv
    columns:
      variété: {role: treatment, levels: [Müller, Noël]}
      y: outcome
populations:
  early: {where: 'variété == "Noël"'}
analyses:
  fit:
    kind: anova
    formula: y ~ variété
decision:
  pass_if:
    - fit.f[variété].p <= 0.05
"""
SAVED = {
    "BOM": SPEC.encode("utf-8-sig"),
    "CRLF": SPEC.replace("\n", "\r\n").encode(),
    "CR": SPEC.replace("\n", "\r").encode(),
    "UTF-16": SPEC.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": SPEC.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", SPEC).encode(),
    "stray spaces": SPEC.replace("\n", " \t\n").replace(": ", " :  ").encode(),
    "backslashes": SPEC.replace("/", "\\").encode(),
}


def loaded(folder, content):
    (folder / "spec.yaml").write_bytes(content)
    return load(folder / "spec.yaml").plan.spec.model_dump(mode="json")


@pytest.mark.parametrize("form", SAVED)
def test_a_spec_means_the_same_however_it_was_saved(tmp_path, form):
    assert loaded(tmp_path, SAVED[form]) == loaded(tmp_path, SPEC.encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"Noël"', "“Noël”"),
        ("y ~ variété", "“y ~ variété”"),
        ("Müller,", "“Müller”,"),
        ("données/été.csv", "\u2018a.csv\u2019"),
    ],
)
def test_curly_quotes_are_never_taken_for_part_of_a_value(tmp_path, old, new):
    with pytest.raises(prespec.SpecError, match="curly quotes"):
        loaded(tmp_path, SPEC.replace(old, new).encode())


def test_analyses_whose_tables_could_be_one_file_are_refused(tmp_path):
    with pytest.raises(prespec.SpecError, match="differ only in letter case"):
        loaded(tmp_path, SPEC.replace("  fit:", "  Fit: {kind: anova, formula: y ~ variété}\n  fit:").encode())


def failing(error, times, then=None):
    left = [error] * times

    def call(*arguments):
        if left:
            raise left.pop()
        return then(*arguments)

    return call


def test_a_rename_waits_for_a_program_that_briefly_holds_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(durable, "_PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", failing(PermissionError(), 2, Path.replace))
    durable.put(tmp_path / "scratch", tmp_path / "record", b"kept")
    assert (tmp_path / "record").read_bytes() == b"kept"
    monkeypatch.setattr(Path, "replace", failing(PermissionError(), 3))
    with pytest.raises(PermissionError):
        durable.put(tmp_path / "scratch", tmp_path / "record", b"other")


@pytest.mark.skipif(os.name == "nt", reason="folders are never synced there")
def test_a_disk_that_cannot_sync_folders_is_used_but_a_failing_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(OSError(errno.EINVAL, "unsupported"), 1))
    durable.sync_folder(tmp_path)
    monkeypatch.setattr(os, "fsync", failing(OSError(errno.EIO, "broken"), 1))
    with pytest.raises(OSError, match="broken"):
        durable.sync_folder(tmp_path)


def test_a_file_on_another_drive_is_recorded_by_its_whole_path(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(os.path, "relpath", failing(ValueError("path is on mount 'D:'"), 1))
        recorded = Project(tmp_path / "project").relative(tmp_path / "data.csv")
    assert tmp_path / "project" / recorded == tmp_path / "data.csv"


@pytest.mark.parametrize("question", ['"“Why?”"', "“Stress” is measured, is it not?"])
def test_curly_quotes_that_are_meant_are_kept(tmp_path, question):
    assert loaded(tmp_path, f"{SPEC}question: {question}".encode())["question"] == question.strip('"')
