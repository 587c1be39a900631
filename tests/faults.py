"""Break the disk, kill the process, and race: commands run in forked children, through local bare remotes only."""

import errno
import os
import pickle
import shutil
import signal
import subprocess
import tempfile
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest

from study import SPEC, Done, Study, cli, git

WITNESSED = SPEC + "\nwitness: origin\n"
KILLED = Done(-signal.SIGKILL, "", "")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def start(work):
    """Begin `work` in a child process. Returns a function that waits for its answer."""
    answer = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `wait`
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # forking beside idle threads
        child = os.fork()
    if not child:
        try:
            signal.alarm(120)
            os.write(answer.fileno(), pickle.dumps(work()))
        except BaseException:
            os.write(answer.fileno(), pickle.dumps(Done(1, "", traceback.format_exc())))
        finally:
            os._exit(0)

    def wait():
        with answer:
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            answer.seek(0)
            return Done(code, "", "") if code else pickle.load(answer)

    return wait


def together(works):
    """Let them all go at the same moment."""
    gate, opener = os.pipe()
    waits = [start(lambda work=work: os.read(gate, 1) and work()) for work in works]
    os.write(opener, b"." * len(waits))
    os.close(gate)
    os.close(opener)
    return [wait() for wait in waits]


@contextmanager
def watching(step):
    """Call `step(kind, *paths)` before each write, sync, mkdir and rename, and on either side of each git call."""
    real_open, real_run, opened = Path.open, subprocess.run, {}

    def before(kind, real, paths):
        def call(*arguments, **options):
            step(kind, *paths(*arguments))
            return real(*arguments, **options)

        return call

    def synced(descriptor):
        return [opened[os.fstat(descriptor).st_ino]]

    def open_descriptor(path, *arguments, real=os.open, **options):
        descriptor = real(path, *arguments, **options)
        opened[os.fstat(descriptor).st_ino] = Path(path)
        return descriptor

    def open_file(path, mode="r", *arguments, **options):
        if "r" not in mode:
            try:
                step("write", path)
            except OSError:
                with real_open(path, "wb") as torn:  # a full disk takes the start of a file
                    torn.write(b"{")
                raise
        file = real_open(path, mode, *arguments, **options)
        opened[os.fstat(file.fileno()).st_ino] = path
        return file

    def mkdir(path, *arguments, real=os.mkdir):
        if not Path(path).is_dir():
            step("mkdir", Path(path))
        real(path, *arguments)

    def run(command, **options):
        step("git", command)
        done = real_run(command, **options)
        step("git done", command)
        return done

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "open", open_descriptor)
        patch.setattr(os, "fsync", before("sync", os.fsync, synced))
        patch.setattr(os, "mkdir", mkdir)
        patch.setattr(os, "replace", before("rename", os.replace, lambda old, new: [Path(old), Path(new)]))
        patch.setattr(Path, "open", open_file)
        patch.setattr(subprocess, "run", run)
        yield


def traced(work):
    steps = []
    with watching(lambda *step: steps.append(step)):
        work()
    return steps


def broken_at(number, how, work):
    """Do `work` in a child whose step of this number fails `once`, fails `for good`, or is `killed`."""
    steps = []

    def step(*_):
        steps.append(None)
        if len(steps) == number + 1 and how == "killed":
            die()
        if len(steps) == number + 1 or (len(steps) > number and how == "for good"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def broken():
        with watching(step):
            return work()

    return start(broken)()


def interrupt(study):
    """Kill a run while it computes."""
    assert start(lambda: study.run(progress=lambda text: text == "recording the verdict" and die()))() == KILLED


def shared_study(folder, spec=WITNESSED, locked=True):
    """A committed project at `folder/project`, whose `origin` is the bare `folder/remote.git`."""
    study = Study.create(folder / "project", spec)
    git(folder, "init", "-q", "--bare", "--template=", "-b", "main", "remote.git")
    study.git("init", "-q", "--template=", "-b", "main")
    study.git("remote", "add", "origin", "../remote.git")
    if locked:
        study.lock()
    study.commit()
    study.git("push", "-q", "origin", "main")
    return study


def clone(study, name, *options):
    git(study.root.parent, "clone", "-q", "--template=", *options, (study.root.parent / "remote.git").as_uri(), name)
    return Study(study.root.parent / name)


def copy(study, folder):
    """The project and its remote, if it has one, in a new place."""
    shutil.copytree(study.root.parent, folder)
    return Study(folder / study.root.name)


def verified(study, *options):
    done = cli("verify", study.root, *options)
    assert done.code == 0, done.text
    return True


def distinct(study, kind):
    """The events of a kind, counting an event and its copy once."""
    return list({str(event): event for event in study.events(kind)}.values())


def merge_all(clones):
    """Everyone commits, merges and pushes; then everyone pulls."""
    for study in clones:
        study.commit()
        study.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
        study.git("push", "-q", "origin", "HEAD:main")
    for study in clones:
        study.git("pull", "-q", "--ff-only", "origin", "main")
