"""Damage one thing in a project's records, and `verify` exits 3 and names it."""

import json
import os
import shutil
import socket
import subprocess
from functools import cache

import pytest

import prespec
from prespec.records.base import bare, digest_of
from prespec.records.shelf import HEX
from study import SPEC, Study, cli, cohort, git

RICH = SPEC.replace(
    "\npanels:",
    "  pilot: {path: pilot.csv, access: open, columns: {site: design}}\n\ndocuments: [protocol.md]\n\npanels:",
).replace("kind: panel\n", "kind: panel\n    dataset: serum\n")
RICH = RICH.replace("{kind: group_counts,", "{kind: group_counts, dataset: serum,")
RICH = RICH.replace("{kind: coverage,", "{kind: coverage, dataset: serum,")


def crash(message):
    if message == "recording the verdict":
        raise KeyboardInterrupt


def build(root, seed):
    """A look, an amendment, an opening and a resumed PASS, then a post hoc lock with its own verdict."""
    study = Study.create(root, RICH.replace("seed: 7", f"seed: {seed}"))
    study.write("pilot.csv", f"site\nnorth\nsouth{seed}\n")
    study.write("protocol.md", f"# Protocol\nVersion {seed}\n")
    study.write("panel.csv", (root / "panel.csv").read_text().replace("0.43", f"0.4{seed}"))
    study.write("data.csv", cohort(seed=seed))
    first = study.lock()
    prespec.check(study.spec)
    study.edit("0.70", "0.75")
    study.append(f"amends: {{lock: '{first}', reason: stricter}}\n")
    study.lock()
    prespec.explore(study.spec, open=True)
    with pytest.raises(KeyboardInterrupt):
        study.run(progress=crash)
    assert study.run().verdict == "PASS"
    late = study.sibling("late")
    late.append("post_hoc: the first result was seen\n")
    late.lock()
    late.run()
    shutil.rmtree(root / "locks/.local")  # as a reader's clone would be
    return root


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        return Rich(build(folder / "ours", 1)), Rich(build(folder / "theirs", 2))


class Rich(Study):
    def event(self, kind, name="serum"):
        found = [(path, json.loads(path.read_bytes())) for path in self.records() if path.parent.name == "events"]
        found = [(path, event) for path, event in found if (event["kind"], event["name"]) == (kind, name)]
        return max(found, key=lambda pair: bool(pair[1].get("amends")))[0]

    def record(self, what, name="serum"):
        if what.endswith(" event"):
            return self.event(what.split()[0], name)
        if what in ("result.json", "recipe.json"):
            return self.event("verdict", name).parents[1] / what
        folder = self.event("lock", name).parents[1]
        inputs = json.loads((folder / "lock.json").read_bytes())["inputs"]
        return folder / what if what == "lock.json" else folder / "inputs" / bare(inputs[what])

    def forge(self, path, change):
        """Edit a record, then rewrite every digest and name that depends on it, as a careful forger would."""
        document = json.loads(path.read_bytes())
        change(document)
        digests = {p.relative_to(self.root).as_posix(): bare(digest_of(p.read_bytes())) for p in self.records()}
        texts = {digest: (self.root / name).read_bytes().decode() for name, digest in digests.items()}
        texts[bare(digest_of(path.read_bytes()))] = json.dumps(document)

        @cache
        def renamed(old):
            return bare(digest_of(rewritten(texts[old]).encode())) if old in texts else old

        def rewritten(text):
            return HEX.sub(lambda found: renamed(found[0]), text)

        shutil.rmtree(self.root / "locks")
        for name, digest in digests.items():
            self.write(rewritten(name), rewritten(texts[digest]))


@pytest.fixture
def rich(originals, tmp_path):
    return Rich(shutil.copytree(originals[0].root, tmp_path / "repository/project"))


def refused(done, *messages):
    assert done.code == 3, done.text
    for message in messages:
        assert message in done.text


def test_the_undamaged_project_verifies(rich):
    done = cli("verify", rich.root, "--json")
    assert done.code == 0, done.text
    assert done.json["evidence"] == {"lock": True, "git_history": False, "witness": False, "timestamps": False}
    assert {event["kind"] for event in rich.events()} == {"lock", "look", "opening", "claim", "resume", "verdict"}


def test_a_forgery_that_changes_no_meaning_passes_so_the_forger_here_is_sound(rich):
    rich.forge(rich.event("look"), lambda event: None)
    assert cli("verify", rich.root).code == 0


def to_folder(path):
    path.unlink()
    path.mkdir()


def to_link(path):
    outside = next(folder for folder in path.parents if folder.name == "project") / "elsewhere"
    path.rename(outside)
    path.symlink_to(outside)


def to_file(path):
    shutil.rmtree(path)
    path.write_text("x")


EVENTS = [f"{kind} event" for kind in ("lock", "look", "opening", "claim", "resume", "verdict")]
COPIES = ["panels.top", "documents.protocol.md", "datasets.pilot"]
RECORDS = ["lock.json", *COPIES, *EVENTS, "result.json", "recipe.json"]
DAMAGE = {
    "edited": (lambda path: path.write_bytes(path.read_bytes().replace(b"e", b"a", 1)), "has changed"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-5]), "has changed"),
    "emptied": (lambda path: path.write_bytes(b""), "has changed"),
    "removed": (lambda path: path.unlink(), "is missing"),
    "replaced by a folder": (to_folder, "is a folder, where a file belongs"),
    "replaced by a link": (to_link, "is a link, where a file belongs"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("what", RECORDS)
def test_a_damaged_record_is_named(rich, what, damage):
    spoil, message = DAMAGE[damage]
    spoil(path := rich.record(what))
    refused(cli("verify", rich.root), message, path.stem[:12])


@pytest.mark.parametrize("what", RECORDS)
def test_a_record_swapped_with_another_projects_is_named(rich, originals, what):
    shutil.copy(originals[1].record(what), path := rich.record(what))
    refused(cli("verify", rich.root), "has changed", path.name)


@pytest.mark.parametrize("what", RECORDS)
def test_a_renamed_record_is_noticed(rich, what):
    path = rich.record(what)
    path.rename(path.with_name("0" * 64 + path.suffix))
    message = "has changed" if what in EVENTS else "was added" if what.startswith("re") else "is missing"
    refused(cli("verify", rich.root), message)


@pytest.mark.parametrize("what", [*COPIES, "result.json", "recipe.json"])
def test_rewritten_line_ends_are_named_as_such(rich, what):
    path = rich.record(what)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    refused(cli("verify", rich.root), "its line ends were rewritten")


FOLDERS = {
    "the lock": lambda rich: rich.record("lock.json").parent,
    "the lock's inputs": lambda rich: rich.record("panels.top").parent,
    "the lock's events": lambda rich: rich.event("lock").parent,
    "the events": lambda rich: rich.root / "locks/events",
    "the runs": lambda rich: rich.root / "locks/runs",
    "the run": lambda rich: rich.record("result.json").parent,
    "the run's events": lambda rich: rich.event("verdict").parent,
}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(shutil.rmtree, "is missing"), (to_link, "is a link, where a folder"), (to_file, "is a file, where a folder")],
    ids=["removed", "replaced by a link", "replaced by a file"],
)
@pytest.mark.parametrize("folder", FOLDERS)
def test_a_damaged_folder_is_noticed(rich, folder, spoil, message):
    spoil(FOLDERS[folder](rich))
    refused(cli("verify", rich.root), message)


@pytest.mark.parametrize("folder", FOLDERS)
def test_an_added_file_is_named(rich, folder):
    (FOLDERS[folder](rich) / "extra.json").write_text("{}")
    refused(cli("verify", rich.root), "extra.json")


@pytest.mark.parametrize("what", EVENTS)
def test_an_event_added_from_another_project_is_noticed(rich, originals, what):
    shutil.copy(originals[1].record(what), rich.root / "locks/events")
    refused(cli("verify", rich.root), "is missing")


def setting(**fields):
    return lambda document: document.update(fields)


def at(*path, **fields):
    def change(document):
        for step in path:
            document = document[step]
        document.update(fields)

    return change


FORGERIES = {
    "verdict flipped in the result": ("result.json", setting(verdict="FAIL"), "does not follow from its own"),
    "verdict flipped in the event": ("verdict event", setting(verdict="FAIL"), "disagrees with its verdict event"),
    "statistic changed": ("result.json", at("analyses", "primary", "statistics", "auc", value=0.1), "not follow"),
    "threshold changed in the result": ("result.json", at("criteria", 0, rule="primary.auc >= 0.9"), "not follow"),
    "threshold changed in the lock": ("lock.json", at("spec", "decision", pass_if=["primary.auc > 0"]), "not follow"),
    "seed changed in the lock": ("lock.json", at("spec", seed=99), "another name, seed or question"),
    "spec made invalid": ("lock.json", at("spec", analyses={}), "valid"),
    "gate dropped": ("result.json", lambda result: result["gates"].pop("counts"), "does not follow"),
    "other locks hidden": ("result.json", at("history", other_locks=[]), "leaves out the earlier lock"),
    "other lock misshapen": ("result.json", at("history", other_locks=[{"lock": 1}]), "not a valid result"),
    "looks hidden": ("result.json", at("history", looks=[]), "leaves out the earlier look"),
    "openings hidden": ("result.json", at("history", openings=[]), "leaves out the earlier opening"),
    "claim's data changed": ("claim event", setting(data={"serum": "sha256:" + "0" * 64}), "disagrees with its claim"),
    "claim's data dropped": ("claim event", setting(data={}), "names other data than its lock seals"),
    "claim cut loose": ("claim event", setting(parents=[]), "no earlier lock"),
    "resume of no claim": ("resume event", setting(claim="sha256:" + "0" * 64), "follows no claim"),
    "look renamed": ("look event", setting(name="other"), "another name than its lock's"),
    "amendment hidden": ("lock event", setting(amends=None, reason=None), "misstates its amendment"),
    "kind left out": ("look event", lambda event: event.pop("kind"), "not a valid event"),
    "text not Unicode": ("look event", setting(name="\ud800"), "not valid JSON"),
    "panel made empty": ("panels.top", setting(rows=[]), "does not hold a valid spec"),
    "document dropped": ("lock.json", lambda lock: lock["inputs"].pop("documents.protocol.md"), "was added"),
    **{
        f"huge format in {what}": (what, setting(format=10**30), "altered, or written by a newer prespec")
        for what in ("lock.json", "claim event", "result.json", "recipe.json")
    },
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_record_rehashed_with_its_neighbours_is_contradicted(rich, forgery):
    what, change, message = FORGERIES[forgery]
    rich.forge(rich.record(what), change)
    refused(cli("verify", rich.root), message)


def test_a_panel_rehashed_into_no_table_is_refused(rich):
    rich.forge(rich.record("panels.top"), setting(rows=7))
    refused(cli("verify", rich.root), "does not hold a valid spec")


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("serum", {"verdict": "FAIL"}, "does not follow"),
        ("serum", {"verdict": "FAIL", "reason": "abandoned"}, "must be INCONCLUSIVE"),
        ("serum", {"prespecified": False}, "contradicts itself"),
        ("late", {"prespecified": True}, "says `prespecified`"),
    ],
    ids=["verdict flipped", "flipped and called abandoned", "prespecified withdrawn", "prespecified claimed"],
)
def test_a_result_and_its_event_forged_alike_are_contradicted(rich, name, fields, message):
    for what in ("result.json", "verdict event"):
        rich.forge(rich.record(what, name), setting(**fields))
    refused(cli("verify", rich.root), message)


def drop_last_run(study, name="late"):
    claim = study.event("claim", name)
    shutil.rmtree(study.event("verdict", name).parents[1])
    claim.unlink()


@pytest.mark.parametrize("depth", ["at the top", "in a subfolder"])
@pytest.mark.parametrize("how", ["uncommitted", "committed", "hidden in a merge"])
@pytest.mark.parametrize("lost", ["the tail", "all"])
def test_deleted_records_show_against_git(rich, lost, how, depth):
    repository = Study(rich.root if depth == "at the top" else rich.root.parent)
    if how == "hidden in a merge":
        repository.git("init", "-q", "-b", "main")
        repository.git("commit", "-q", "--allow-empty", "-m", "start")
        repository.git("checkout", "-q", "-b", "work")
    repository.commit()
    if how == "hidden in a merge":
        repository.git("checkout", "-q", "main")
        repository.git("merge", "-q", "--no-ff", "--no-commit", "work")
    drop_last_run(rich) if lost == "the tail" else shutil.rmtree(rich.root / "locks")
    if how != "uncommitted":
        repository.commit()
    refused(cli("verify", rich.root), "result.json was deleted: git history has it")


def test_records_dropped_in_a_move_show_against_git(rich):
    repository = Study(rich.root.parent)
    repository.commit()
    repository.git("mv", "project", "moved")
    drop_last_run(moved := Rich(repository.root / "moved"))
    repository.commit()
    refused(cli("verify", moved.root), "result.json was deleted: git history has it")


def test_a_history_forged_throughout_shows_against_git(rich):
    rich.commit()
    rich.forge(rich.event("look"), setting(time="2001-01-01T00:00:00Z"))
    rich.commit()
    refused(cli("verify", rich.root), "was deleted: git history has it")


@pytest.mark.parametrize("in_git", [False, True])
def test_a_run_deleted_before_any_commit_is_remembered(locked_study, in_git):
    if in_git:
        locked_study.commit()
    locked_study.run()
    drop_last_run(Rich(locked_study.root), "serum")
    refused(cli("verify", locked_study.root), "this checkout remembers it")
    assert locked_study.cli("run").code == 4


def test_two_verdicts_merged_from_two_clones_are_refused(locked_study, tmp_path):
    locked_study.commit()
    git(tmp_path, "clone", "-q", locked_study.root, "other")
    for study in (locked_study, Study(tmp_path / "other")):
        study.run()
        study.commit()
    locked_study.git("pull", "-q", "--no-rebase", "--no-edit", tmp_path / "other", "main")
    refused(cli("verify", locked_study.root), "has two verdicts")


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("damage", ["edited", "removed", "replaced by a link"])
@pytest.mark.parametrize("what", ["lock.json", "panels.top", "lock event"])
def test_run_and_check_refuse_damaged_records(locked_study, what, damage, command):
    spoil, message = DAMAGE[damage]
    spoil(Rich(locked_study.root).record(what))
    before = locked_study.records()
    refused(locked_study.cli(command), message)
    assert locked_study.records() == before


@pytest.fixture
def witnessed(study, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "witness.git")
    study.append("witness: origin\n")
    study.commit()
    study.git("remote", "add", "origin", tmp_path / "witness.git")
    study.lock()
    study.run()
    return Rich(study.root)


@pytest.mark.parametrize(
    ("kind", "damage", "message"),
    [
        ("verdict", "removed", "was deleted from the witness"),
        ("lock", "removed", "is missing from the witness"),
        ("claim", "edited", "on the witness has changed"),
    ],
)
def test_damage_on_the_witness_is_noticed(witnessed, tmp_path, kind, damage, message):
    git(tmp_path, "clone", "-q", "-b", "prespec/witness", "witness.git", "copy")
    DAMAGE[damage][0](tmp_path / "copy" / witnessed.event(kind).name)
    Study(tmp_path / "copy").commit()
    git(tmp_path / "copy", "push", "-q")
    refused(cli("verify", witnessed.root, "--witness"), message)


def test_a_run_deleted_here_shows_against_the_witness(witnessed):
    drop_last_run(witnessed, "serum")
    shutil.rmtree(witnessed.root / "locks/.local")
    assert cli("verify", witnessed.root).code == 0
    refused(cli("verify", witnessed.root, "--witness"), "is on the witness but not here")


def test_verify_writes_nothing_and_says_which_evidence_it_found(witnessed, tmp_path):
    def snapshot():
        # Git refreshes the time of a pack when it is sent an object that the pack holds.
        return {
            path: (path.suffix == ".pack" or path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in tmp_path.rglob("*")
        }

    witnessed.commit()
    git(tmp_path, "clone", "-q", "--no-local", witnessed.root, "reader")  # it has yet to fetch the witness's objects
    git(tmp_path / "reader", "remote", "set-url", "origin", tmp_path / "witness.git")
    before = snapshot()
    for root in (witnessed.root, tmp_path / "reader"):
        assert "Evidence found: lock, git history." in cli("verify", root).out
        assert "Evidence found: lock, git history, witness." in cli("verify", root, "--witness").out
    assert snapshot() == before


def test_verify_contacts_nothing_unless_asked(witnessed, monkeypatch):
    witnessed.commit()
    calls, real = [], subprocess.run
    monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("a socket was opened"))
    monkeypatch.setattr(subprocess, "run", lambda words, **how: calls.append((words, how)) or real(words, **how))
    assert cli("verify", witnessed.root).code == 0
    assert calls
    for words, how in calls:
        assert {"fetch", "ls-remote", "push"}.isdisjoint(words)
        assert how["env"]["GIT_ALLOW_PROTOCOL"] == "none"


@pytest.mark.parametrize("place", ["away/{}", "away/renamed", "locks/{}"])
def test_a_lock_verifies_alone_wherever_it_is_moved(rich, tmp_path, place):
    folder = rich.record("lock.json").parent
    moved = shutil.move(folder, tmp_path / place.format(folder.name))
    assert "Evidence found: lock." in cli("verify", moved).out
    with (moved / "lock.json").open("ab") as file:
        file.write(os.linesep.encode())
    refused(cli("verify", moved), "is not that of lock" if "renamed" in place else "lock.json has changed")
