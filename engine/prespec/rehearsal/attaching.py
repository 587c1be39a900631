"""Keep a rehearsal with the project's records. No lock changes, and none need exist yet."""

from prespec.audit.locking import lock_record
from prespec.audit.rehearsed import plan_digest
from prespec.errors import UsageError
from prespec.records.attachments import store
from prespec.records.rehearsals import Rehearsal
from prespec.spec.loading import Draft


def check_attachable(draft: Draft) -> None:
    """An open dataset is part of the digest, so a rehearsal on other rows is of no spec that could be locked."""
    for name, dataset in draft.plan.spec.datasets.items():
        if not dataset.sealed and f"datasets.{name}" not in draft.inputs:
            raise UsageError(
                f"a rehearsal with a stand-in for the open dataset `{name}` cannot be attached",
                f"leave out `--data {name}=...`, or `--attach`",
            )


def attached(draft: Draft, done: Rehearsal) -> Rehearsal:
    """The rehearsal as it was stored. It is durable by then."""
    done = done.model_copy(update={"plan": plan_digest(lock_record(draft))})
    store(draft.project, done)
    return done
