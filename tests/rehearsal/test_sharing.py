"""Where replicates run never changes what comes of them. Every server here is started by the test, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import joblib
import pytest

from prespec.audit.progress import Advance
from prespec.cli import terminal
from prespec.errors import UsageError
from prespec.rehearsal import blocks, cluster, cores, sharing
from prespec.rehearsal.rehearsing import rehearse
from prespec.rehearsal.replicates import Job
from prespec.rehearsal.simulating import Case
from prespec.spec.loading import load
from study import SPEC, Study

OPTIONS = """\
from prespec.analyses.base import ANY, Offer, OnOneDataset

class Coin(OnOneDataset):
    notes: str

    def resolve(self, scope, gates):
        return self.model_copy(update={"dataset": scope.dataset(None)})

    def offers(self, panels, gates):
        return {"toss": Offer("toss", {"value": ANY})}

    def describe(self):
        yield "A random number."
"""
# Each process signs in. The first worker to find the file `fatal` at its tenth replicate or later dies on the spot.
COMPUTE = """\
import itertools, os, signal
from contextlib import suppress
from pathlib import Path
from prespec.analyses.base import Computed
from prespec.records.results import Statistic

calls = itertools.count(1)

def compute(options, inputs):
    notes = Path(options.notes)
    (notes / f"{os.getpid()}.pid").touch()
    if not (notes / f"{os.getpid()}.spared").exists():
        with suppress(FileNotFoundError):
            if (notes / "always").exists() or (next(calls) >= 10 and (notes / "fatal").rename(notes / "died")):
                os.kill(os.getpid(), signal.SIGKILL)
    return Computed({"toss": Statistic(value=inputs.rng.random())}, 1, {})
"""
WORK = {"effects": [0, 0.9], "sizes": [10], "replicates": 45}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A plug-in, installed for this process and for those that it starts."""
    site = tmp_path_factory.mktemp("site")
    for name, text in {
        "prespec_coin/options.py": OPTIONS,
        "prespec_coin/compute.py": COMPUTE,
        "prespec_coin-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: prespec-coin\nVersion: 1\n",
        "prespec_coin-1.dist-info/entry_points.txt": "[prespec.analyses]\ncoin = prespec_coin.options:Coin\n",
    }.items():
        Study(site).write(name, text)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        yield site


@pytest.fixture
def tossing(site, tmp_path):
    coin = f"  coin: {{kind: coin, notes: '{tmp_path}'}}\n\ndecision:"
    (tmp_path / f"{os.getpid()}.spared").touch()
    return Study.create(tmp_path, SPEC.replace("\ndecision:", coin) + "    - coin.toss < 0.7\n")


@pytest.fixture
def eager(monkeypatch):
    """Two workers, however short the job and however small the machine."""
    monkeypatch.setattr(cores, "START_SECONDS", 1e-9)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)


def outcome(study, **options):
    return rehearse(study.spec, **WORK, **options).model_dump(exclude={"versions"})


def signed_in(study):
    return {int(path.stem) for path in study.root.glob("*.pid")} - {os.getpid()}


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def until(happened):
    deadline = time.monotonic() + 120
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def started(folder, *arguments, **options):
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], cwd=folder, **options)
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dask_cluster(folder, workers):
    """The address, and the processes with the scheduler's first."""
    from distributed import Client

    file, quiet = folder / "scheduler.json", {"stderr": subprocess.DEVNULL}
    common = [*LOOPBACK, "--scheduler-file", file]
    worker = ["distributed.cli.dask_worker", *common, "--no-nanny", "--nthreads", 1, "--local-directory", folder]
    with ExitStack() as stack:
        commands = [["distributed.cli.dask_scheduler", *common, "--port", 0], *[worker] * workers]
        processes = [stack.enter_context(started(folder, *command, **quiet)) for command in commands]
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            until(lambda: len(client.nthreads()) == workers)
        yield address, processes


def test_two_workers_give_the_result_of_one_though_one_is_killed(tossing, eager):
    alone = outcome(tossing, jobs=1)
    assert not signed_in(tossing)
    assert 0 < alone["scenarios"][1]["pass"] < 1
    tossing.write("fatal", "")
    assert outcome(tossing, jobs=2) == alone
    assert (tossing.root / "died").exists()
    assert len(signed_in(tossing)) >= 2
    assert not any(map(alive, signed_in(tossing)))


def test_workers_that_always_die_end_in_a_message(tossing, eager, monkeypatch):
    monkeypatch.setattr(cores, "ATTEMPTS", 2)
    tossing.write("always", "")
    with pytest.raises(UsageError, match="died 2 times in a row"):
        outcome(tossing)


def test_cluster_gives_the_same_result_as_it_loses_its_workers_one_by_one(tossing, tmp_path_factory, monkeypatch):
    alone = outcome(tossing, jobs=1)
    with dask_cluster(tmp_path_factory.mktemp("dask"), 2) as (address, (scheduler, *workers)):
        assert outcome(tossing, scheduler=address) == alone
        assert signed_in(tossing) == {worker.pid for worker in workers}

        with monkeypatch.context() as patch:
            patch.setattr(blocks, "_code", lambda: "edited")
            with pytest.raises(UsageError, match=r"the worker at .* has prespec .*, where this has .*edited"):
                outcome(tossing, scheduler=address)

        tossing.write("fatal", "")
        assert outcome(tossing, scheduler=address) == alone
        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}

        tossing.write("fatal", "")
        monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.1)
        for _ in ("midway", "from the start"):
            with pytest.raises(UsageError, match="has no workers"):
                outcome(tossing, scheduler=address)
        assert scheduler.poll() is None


def test_scheduler_that_does_not_answer_is_named(study, monkeypatch):
    monkeypatch.setattr(cluster, "ANSWER_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = study.cli("rehearse", "--scheduler", address, "--json")
    assert (done.code, done.json["error"]["message"]) == (2, f"no scheduler answers at `{address}`")


@pytest.mark.parametrize("address", ["", "127.0.0.1:port"])
def test_malformed_address_is_refused(study, address):
    with pytest.raises(UsageError, match="give the address"):
        outcome(study, scheduler=address)


def test_missing_extra_names_the_install_command(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = study.cli("rehearse", "--scheduler", "")
    assert done.code == 2
    assert 'pip install ".[cluster]"' in done.err


def test_worker_that_joins_with_other_software_refuses_its_block(study):
    parcel = blocks.Parcel.of(Job(load(study.spec).plan, {}))
    other = parcel._replace(software=parcel.software | {"prespec-absent": "2"})
    with pytest.raises(UsageError, match="has no prespec-absent, where this has 2"):
        blocks.count_in_worker(other, blocks.Block(0, Case(0), range(1)))


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"jobs": -1}, {"jobs": 1.5}, {"jobs": True}, {"scheduler": " ", "jobs": 2}]
)
def test_nonsense_for_jobs_is_refused(study, options):
    with pytest.raises(UsageError, match="jobs"):
        outcome(study, **options)


def test_workers_start_only_for_work_that_repays_them(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    assert [cores.Cores(None, None).slots(seconds) for seconds in (0.1, 1.9, 3, 1e6)] == [0, 0, 3, 8]
    assert [cores.Cores(None, jobs).slots(1e6) for jobs in (1, 2, 1000)] == [0, 2, 8]


def test_every_replicate_runs_once_in_waves_of_bounded_size():
    class Instant:
        waves, ends = [], {}

        def slots(self, seconds):
            return 2

        def run(self, wave):
            self.waves.append(len(wave))
            for block in wave:
                assert self.ends.get(block.case, 0) == block.replicates.start
                self.ends[block.case] = block.replicates.stop
                yield block, {"n": len(block.replicates)}, 0

    sharer = sharing._Sharer(None, Instant(), lambda step: None)
    sharer.warm, sharer.pace = True, 1e-3
    assert sharer.tallies([Case(0), Case(1)], 1_000_003) == [{"n": 1_000_003}] * 2
    assert max(Instant.waves) == 2 * sharing.WAVE


def test_interrupt_stops_the_command_and_its_workers(tossing):
    if joblib.cpu_count() < 2:
        pytest.skip("one core starts no workers")
    command = ["prespec", "rehearse", tossing.spec, "--effect", 1, "--replicates", 100_000, "--jobs", 2, "--json"]
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}  # a background job ignores it
    with started(
        tossing.root, *command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **heeding
    ) as process:
        until(lambda: len(signed_in(tossing)) == 3)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert json.loads(out)["error"]["message"] == "interrupted"
    assert "Traceback" not in err
    assert "Warning" not in err
    assert not any(map(alive, signed_in(tossing)))


def test_counted_progress_is_sparse_in_a_log(capsys):
    show = terminal._lines()
    for done in range(1, 2001):
        show(Advance("rehearsing", done, 2000))
    assert capsys.readouterr() == ("", "rehearsing: 1 of 2,000 ...\n")


def test_counted_progress_is_a_bar_at_a_terminal(capsys, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "100"}.items():
        monkeypatch.setenv(name, value)
    with ExitStack() as stack:
        terminal._live(stack)(Advance("[red]rehearsing", 5, 10))
    out, err = capsys.readouterr()
    assert not out
    assert "[red]rehearsing: 5 of 10" in err
    assert "━" in err
