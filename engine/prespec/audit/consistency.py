"""Whether records that are each whole also agree with each other and with the protocol. Reads no files.

Digests catch an edit. These checks catch a record that was rewritten under a new digest, as far as its neighbours
contradict it; a history rewritten throughout shows only against git, the witness or a timestamp.
"""

from collections.abc import Iterator

from prespec.audit.deciding import decide
from prespec.records.base import short
from prespec.records.events import Claimed, Decided, Locked, Resumed, Touched
from prespec.records.ledger import Ledger
from prespec.records.recipes import Recipe
from prespec.records.results import Result
from prespec.spec.plan import Plan


def order_faults(ledger: Ledger) -> Iterator[str]:
    """Each event comes after what it rests on."""

    def after_lock(lock: str, digest: str) -> bool:
        return any(ledger.earlier(made, digest) for made in ledger.lock_events.get(lock, ()))

    for digest, event in ledger.events.items():
        what = f"the {event.kind} event {short(digest)}"
        if isinstance(event, Locked):
            if event.amends and not after_lock(event.amends, digest):
                yield f"{what} amends {short(event.amends)}, which is no earlier lock of this project"
        elif event.lock and not after_lock(event.lock, digest):
            yield f"{what} names {short(event.lock)}, which is no earlier lock of this project"
        elif event.lock and event.name != ledger.locks[event.lock].name:
            yield f"{what} gives another name than its lock's"
        elif isinstance(event, Decided | Resumed):
            if event.claim not in ledger.claims[event.lock] or not ledger.earlier(event.claim, digest):
                yield f"{what} follows no claim of its lock"
        elif isinstance(event, Claimed):
            yield from _claim_faults(ledger, digest, event)


def _claim_faults(ledger: Ledger, digest: str, claim: Claimed) -> Iterator[str]:
    sealed, successor = ledger.locks[claim.lock].sealed, ledger.retired_by.get(claim.lock)
    if claim.data.keys() != sealed.keys() or any(
        file.sha256 not in (None, claim.data[n]) for n, file in sealed.items()
    ):
        yield f"the claim {short(digest)} names other data than its lock seals"
    if successor and any(ledger.earlier(made, digest) for made in ledger.lock_events[successor.lock]):
        yield f"the claim {short(digest)} was made after its lock was retired"


def repeated_runs(ledger: Ledger) -> Iterator[str]:
    for lock, locked in ledger.locks.items():
        which = f"lock {short(lock)} (`{locked.name}`)"
        if len(verdicts := ledger.verdicts[lock]) > 1:
            found = " and ".join(f"{decided.verdict} (event {short(digest)})" for digest, decided in verdicts.items())
            yield f"{which} has {'two' if len(verdicts) == 2 else len(verdicts)} verdicts: {found}"
        elif len(ledger.claims[lock]) > 1:
            yield f"{which} was claimed more than once: {', '.join(map(short, ledger.claims[lock]))}"


def lock_faults(locked: Locked, plan: Plan) -> Iterator[str]:
    spec = plan.spec
    pairs = {
        "name": (locked.name, spec.name),
        "amendment": (
            (locked.amends, locked.reason),
            (spec.amends.lock, spec.amends.reason) if spec.amends else (None, None),
        ),
        "witness": (locked.witness and locked.witness.remote, spec.witness),
        "sealed datasets": (
            {n: f.sha256 for n, f in locked.sealed.items()},
            {n: d.sha256 for n, d in spec.sealed.items()},
        ),
        "open datasets": (locked.opened.keys(), spec.datasets.keys() - spec.sealed.keys()),
    }
    for part, (stated, frozen) in pairs.items():
        if stated != frozen:
            yield f"the event of lock {short(locked.lock)} misstates its {part}"


def run_faults(ledger: Ledger, decided: Decided, result: Result, recipe: Recipe, plan: Plan | None) -> Iterator[str]:
    which = f"the result of lock {short(decided.lock)} (`{decided.name}`)"
    if (claim := ledger.claims[decided.lock].get(decided.claim)) is None:
        return
    stated = (decided.lock, decided.name, decided.verdict, decided.reason, decided.prespecified)
    if stated != (result.lock, result.name, result.verdict, result.reason, result.prespecified):
        yield f"{which} disagrees with its verdict event"
    sealed = {name: source.digest for name, source in recipe.data.items() if source.access == "sealed"}
    if (recipe.lock, recipe.claim, recipe.result, sealed) != (decided.lock, decided.claim, decided.result, claim.data):
        yield f"the recipe of lock {short(decided.lock)} (`{decided.name}`) disagrees with its claim or its verdict"
    if result.exploratory or result.prespecified != (result.not_prespecified_because is None):
        yield f"{which} contradicts itself on whether it is prespecified"
    if result.reason == "abandoned" and (result.verdict != "INCONCLUSIVE" or result.analyses):
        yield f"{which} was abandoned, so it can have no statistics and must be INCONCLUSIVE"
    yield from (f"{which} leaves out {omission}" for omission in _omissions(ledger, decided, result))
    if plan is None:
        return
    if (recipe.name, recipe.seed, result.question) != (plan.spec.name, plan.spec.seed, plan.spec.question):
        yield f"{which} or its recipe gives another name, seed or question than the lock"
    if result.prespecified:
        openings = ledger.openings_not_after(decided.lock, claim.data.values())
        if plan.spec.post_hoc or not plan.spec.sealed or any(ledger.earlier(o, decided.claim) for o in openings):
            yield f"{which} says `prespecified`, which its lock and the ledger before it rule out"
    if result.reason != "abandoned":
        again = decide(plan.spec, result.gates, result.analyses)
        if not result.gates.keys() >= plan.spec.gates.keys() or _judged(again) != _judged(result):
            yield f"{which} does not follow from its own gates and statistics"


def _omissions(ledger: Ledger, decided: Decided, result: Result) -> Iterator[str]:
    """What came before the claim, and is not in the result's history."""
    history = result.history
    for lock in sorted(ledger.locks.keys() - {other.lock for other in history.other_locks} - {decided.lock}):
        if any(ledger.earlier(made, decided.claim) for made in ledger.lock_events[lock]):
            yield f"the earlier lock {short(lock)}"
    listed = {contact.event for contact in (*history.looks, *history.openings)}
    for digest, event in ledger.contacts.items():
        if digest not in listed and isinstance(event, Touched) and ledger.earlier(digest, decided.claim):
            yield f"the earlier {event.kind} {short(digest)}"


def _judged(result: Result) -> object:
    lists = {("pass_if",): result.criteria, ("fail_if",): result.fail_criteria}
    criteria = {
        key: [(criterion.rule, criterion.holds, criterion.values) for criterion in judged]
        for key, judged in (*lists.items(), *((name, claim.criteria) for name, claim in result.secondary.items()))
    }
    return result.verdict, result.reason, criteria, {name: claim.holds for name, claim in result.secondary.items()}
