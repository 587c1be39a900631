"""Workers of a dask.distributed cluster. The scheduler gives a lost worker's blocks to the others.

This uses dask's own client: joblib's dask backend scatters large arguments, which are lost with the worker that holds
them. The job goes as a task instead, which the scheduler can run again.
"""

import logging
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from prespec.errors import UsageError
from prespec.rehearsal.blocks import SAME_SOFTWARE, Block, Counted, Parcel, count_in_worker, software
from prespec.rehearsal.replicates import Job

ANSWER_SECONDS = 10.0
WORKER_SECONDS = 30.0
"""How long a cluster may be without workers."""
POLL_SECONDS = 0.05


@contextmanager
def connected(job: Job, address: str) -> Iterator["Cluster"]:
    try:
        from distributed import Client, KilledWorker
        from distributed.versions import VersionMismatchWarning
    except ImportError:
        help = 'install it from the folder of prespec\'s source: `pip install ".[cluster]"`'
        raise UsageError("`--scheduler` needs the `cluster` extra, which is not installed", help) from None
    help = "give the address that `dask scheduler` prints, such as `tcp://HOST:8786`"
    if not address.strip():
        raise UsageError("the scheduler's address is empty", help)
    with ExitStack() as stack:
        # What goes wrong is said once, below. Of the versions, those that matter are checked.
        log = logging.getLogger("distributed")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        # A client that fails or is interrupted as it connects must be closed too, or it holds up Python's exit.
        client = Client.__new__(Client)
        stack.callback(client.__del__)  # `close`, unless it failed before there was anything to close
        try:
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client.__init__(address, timeout=ANSWER_SECONDS, set_as_default=False)
        except (ValueError, TypeError, RuntimeError, ImportError) as error:
            raise UsageError(f"`{address}` cannot be used as a scheduler: {error}", help) from None
        except OSError:
            raise UsageError(f"no scheduler answers at `{address}`", help) from None
        try:
            yield Cluster(client, address, Parcel.of(job))
        except KilledWorker:
            raise UsageError("the same replicates ended several workers", "they may be short of memory") from None
        except (OSError, CancelledError):
            raise UsageError(f"the scheduler at `{address}` was lost", "start it, and rehearse again") from None


class Cluster:
    def __init__(self, client: Any, address: str, parcel: Parcel) -> None:
        self.client, self.address, self.parcel = client, address, parcel
        self.slots(0)
        self._check()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self.sent = client.submit(Parcel, *parcel, pure=False)

    def slots(self, seconds: float) -> int:
        deadline = time.monotonic() + WORKER_SECONDS
        while not (threads := int(sum(self.client.nthreads().values()))):
            if time.monotonic() > deadline:
                help = f"start some with `dask worker {self.address} --nworkers auto --nthreads 1`"
                raise UsageError(f"the scheduler at `{self.address}` has no workers", help)
            time.sleep(POLL_SECONDS)
        return threads

    def run(self, blocks: Sequence[Block]) -> Generator[Counted, None, None]:
        left = {self.client.submit(count_in_worker, self.sent, block, pure=False) for block in blocks}
        while left:
            time.sleep(POLL_SECONDS)
            ready = [future for future in left if future.done()]
            if results := self._gathered(ready):
                left.difference_update(ready)
                yield from results
            else:
                self.slots(0)

    def _gathered(self, futures: list[Any]) -> list[Counted]:
        """Nothing if it takes too long: a result that died with the last worker would be awaited for ever."""
        try:
            return list(self.client.sync(self.client.gather, futures, callback_timeout=ANSWER_SECONDS))
        except TimeoutError:
            return []
        except (ImportError, AttributeError):
            self._check()  # a worker may have joined since
            raise

    def _check(self) -> None:
        """The scheduler too unpickles tasks, so it needs prespec as well."""
        names = list(self.parcel.software)
        for worker, found in sorted(self.client.run(software, names, on_error="return").items()):
            if isinstance(found, OSError):
                continue  # it has just died
            difference = "cannot load this prespec" if isinstance(found, Exception) else self.parcel.difference(found)
            if difference:
                raise UsageError(f"the worker at `{worker}` {difference}", SAME_SOFTWARE)
        try:
            self.client.run_on_scheduler(software, [])
        except (ImportError, AttributeError):
            raise UsageError(f"the scheduler at `{self.address}` cannot load this prespec", SAME_SOFTWARE) from None
