"""Which attached rehearsals are those of a spec. All of them count, so none can hide another, and no clock decides."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from prespec.audit.locking import lock_record
from prespec.records.base import digest_of
from prespec.records.ledger import Ledger
from prespec.records.locks import LockRecord, open_lock
from prespec.records.project import Project
from prespec.records.rehearsals import Rehearsal
from prespec.spec.loading import Frozen


@dataclass(frozen=True)
class Rehearsed:
    current: dict[str, Rehearsal]
    """By digest."""
    stale: dict[str, Rehearsal]
    """Those of other versions of the spec."""


def plan_digest(record: LockRecord) -> str:
    """Saying why a spec was changed does not change its chances."""
    return digest_of(record.model_copy(update={"spec": record.spec | {"amends": None, "post_hoc": None}}).to_bytes())


def known_as(project: Project, frozen: Frozen, lock: str | None) -> set[str]:
    """The digests that a rehearsal of this spec may bear. An earlier release's lock lacks the fields added since."""
    records = [lock_record(frozen)]
    if lock and (folder := project.lock_folder(lock)).is_dir():
        records.append(open_lock(folder, lock).record)
    return {digest for record in records for digest in (digest_of(record.to_bytes()), plan_digest(record))}


def names_of(frozen: Frozen, ledger: Ledger) -> set[str]:
    spec = frozen.plan.spec
    return {spec.name, *(locked.name for locked in ledger.lineage(spec.amends.lock if spec.amends else ""))}


def rehearsed(attached: Mapping[str, Rehearsal], digests: Collection[str], names: Iterable[str] = ()) -> Rehearsed:
    names = set(names)
    current = {digest: done for digest, done in attached.items() if done.lock in digests or done.plan in digests}
    stale = {digest: done for digest, done in attached.items() if done.name in names and digest not in current}
    return Rehearsed(current, stale)
