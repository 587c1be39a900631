"""What 1,000 locks cost `verify` and `run`. Whole processes and wall time, against the time allowed."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import prespec
from bench_commands import PRESPEC, seconds
from cohorts import SPEC, serum_project
from harness import Row
from prespec.records.base import bare, digest_of
from prespec.records.events import Claimed
from prespec.records.locks import lock_files, open_lock
from prespec.records.project import Project, home_of
from prespec.records.results import History, OtherLock
from prespec.records.runs import open_run, verdict_entry
from prespec.records.writer import Entry, known_ledger

LOCKS = 1000


class Crowd:
    """Writes variations on one real lock and its run straight to disk, since each real command reads the ledger."""

    def __init__(self, model: Path, root: Path) -> None:
        lock = prespec.lock(model).lock
        prespec.run(model)
        project = Project.at(model)
        ledger = known_ledger(project)
        self.stored, self.locked = open_lock(project.lock_folder(lock), lock), ledger.locks[lock]
        self.run = open_run(project, ledger.verdict(lock))
        self.root, self.heads, self.locks = root, (), []

    def _write(self, entry: Entry) -> str:
        content = entry.event.to_bytes()
        self.heads = (digest_of(content),)
        for name, file in {**entry.files, f"events/{bare(self.heads[0])}.json": content}.items():
            path = self.root / "locks" / home_of(entry.event) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file)
        return self.heads[0]

    def add_lock(self, name: str) -> None:
        record = self.stored.record.model_copy(update={"spec": self.stored.record.spec | {"name": name}})
        files = lock_files(record, self.stored.inputs)
        own = {"name": name, "lock": digest_of(files["lock.json"])}
        self._write(Entry(self.locked.model_copy(update=own | {"parents": self.heads, "spec": f"{name}.yaml"}), files))
        self.locks.append(OtherLock(**own, state="locked"))

    def add_run(self, index: int) -> None:
        own = {"name": self.locks[index].name, "lock": self.locks[index].lock}
        data = {name: source.digest for name, source in self.run.recipe.data.items()}
        claim = self._write(Entry(Claimed(**own, parents=self.heads, data=data, nonce=str(index))))
        history = History(other_locks=(*self.locks[:index], *self.locks[index + 1 :]))
        result = self.run.result.model_copy(update=own | {"history": history})
        recipe = self.run.recipe.model_copy(update=own | {"claim": claim})
        self._write(verdict_entry(result, lambda digest: recipe.model_copy(update={"result": digest}), self.heads))
        self.locks[index] = OtherLock(**own, state=result.verdict)


def commit(root: Path) -> None:
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-q", "-m", "records"]):
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(["git", *settings, "-C", root, *arguments], check=True, env=environment)


def run_time(root: Path) -> float:
    """The best of three first runs, each of its own spec."""
    specs = [root / f"timed{turn}.yaml" for turn in range(3)]
    for spec in specs:
        spec.write_text(SPEC.format(name=spec.stem, each=20))
        prespec.lock(spec)
    return min(seconds([PRESPEC, "run", spec]) for spec in specs)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        model, crowded, empty = (serum_project(Path(scratch, name), 320, 60) for name in ("model", "crowded", "empty"))
        crowd = Crowd(model, crowded.parent)
        for index in range(LOCKS):
            crowd.add_lock(f"audit{index}")
        busy = run_time(shutil.copytree(crowd.root, Path(scratch, "copy")))
        alone = run_time(empty.parent)
        note = f"{busy:.2f} s against {alone:.2f} s"
        yield Row(f"what {LOCKS:,} locks add to `run`", max(busy - alone, 0.001), "the time allowed", 1, 1, note)
        for runs in (0, LOCKS):
            for index in range(runs):
                crowd.add_run(index)
            commit(crowd.root)
            best = min(seconds([PRESPEC, "verify", crowd.root]) for _ in range(2))
            yield Row(f"`verify`, {LOCKS:,} locks, {runs:,} of them run", best, "the time allowed", 5, 1)
