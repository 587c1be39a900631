"""Whether a clone could show a result, and so is an opening. It follows from the specs alone, never from the data."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from prespec.analyses.base import OnOneDataset
from prespec.audit.matching import frozen_in
from prespec.custody.actions import Handling
from prespec.records.ledger import Ledger
from prespec.spec.files import same_file
from prespec.spec.loading import Draft
from prespec.spec.plan import Plan
from prespec.stats.cloning.cloner import Keep

Reads = Mapping[str, tuple[str, ...] | None]
"""The columns that each statistic contrasts, or None where it does more than that."""

SHOWS_ALL = "`--keep all` keeps the treatment effects"
INFLATED = "The clone's treatment F is inflated by about 1, so take no error rates or power from it"


def decisions_read(draft: Draft, ledger: Ledger, name: str, path: Path, digest: str) -> Reads:
    """By this spec, and by each lock that still waits to run on the same file."""
    reads = dict(_read_by(draft.plan, name))
    places = (path, draft.files.locate(draft.plan.spec.datasets[name].path))
    for locked in ledger.locks.values():
        for theirs, file in locked.sealed.items() if ledger.state(locked.lock) in ("locked", "claimed") else ():
            same = file.sha256 == digest or any(same_file(draft.project.root / file.path, place) for place in places)
            if same or (locked.name, theirs) == (draft.plan.spec.name, name):
                frozen = frozen_in(draft.project, locked.lock)
                read = _read_by(frozen.plan, theirs) if frozen else [("the unknown rule", None)]
                reads |= {f"{statistic} of the lock `{locked.name}`": columns for statistic, columns in read}
    return reads


def _read_by(plan: Plan, name: str) -> Iterator[tuple[str, tuple[str, ...] | None]]:
    if decision := plan.spec.decision:
        secondary = (rule for rules in decision.secondary.values() for rule in rules)
        for rule in (*decision.pass_if, *(decision.fail_if or ()), *secondary):
            for reference in rule.references:
                analysis = plan.spec.analyses[reference.analysis]
                of = analysis.dataset if isinstance(analysis, OnOneDataset) else name
                if name in plan.catalogue.files(of):
                    if columns := plan.offer(reference).contrasts:
                        columns = tuple(plan.catalogue.in_file(of, column) for column in columns)
                    yield f"`{reference.analysis}.{reference.statistic}`", columns


def opening_because(keep: Keep, handlings: Mapping[str, Handling], reads: Reads) -> str | None:
    if keep == "all":
        return SHOWS_ALL
    if kept := [name for name, handling in handlings.items() if handling.measured and handling.action == "keep"]:
        return f"the real values of `{kept[0]}` are kept"
    for statistic, columns in reads.items() if keep == "design" else ():
        if columns is None or not _with_role(handlings, "treatment").issuperset(columns):
            return f"`--keep design` can show {statistic}, which is more than a treatment contrast"
    return None


def features_tell(handlings: Mapping[str, Handling], reads: Reads) -> bool:
    """Whether each feature's own level may be the result, as in a table of effects."""
    features = _with_role(handlings, "feature")
    compared = any(columns is None or features.intersection(columns) for columns in reads.values())
    return compared or not _with_role(handlings, "treatment")


def _with_role(handlings: Mapping[str, Handling], role: str) -> set[str]:
    return {name for name, handling in handlings.items() if handling.column.role == role}
