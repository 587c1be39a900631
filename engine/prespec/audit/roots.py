"""Keep one spec in one project.

A `locks/` folder that one checkout has and another lacks gives the same file two roots, and so two ledgers.
"""

from contextlib import suppress
from pathlib import Path

from prespec.errors import RefusedError
from prespec.records.events import Locked, WitnessAt
from prespec.records.project import Project
from prespec.records.shelf import Events, Shelf
from prespec.records.witness import UnreachableError, Witness, branch_for
from prespec.spec.loading import Draft


def refuse_second_root(draft: Draft, witness: WitnessAt | None) -> None:
    """Refuse a spec that is locked under another of the folders above it, here or on the witness."""
    spec = draft.files.spec
    for folder in spec.parents:
        if folder != draft.project.root:
            events = Shelf.read(Project(folder)).events if (folder / "locks").is_dir() else Events()
            if witness and (branch := branch_for(folder)) and branch != witness.branch:
                with suppress(UnreachableError):
                    Witness(draft.project, WitnessAt(remote=witness.remote, branch=branch)).fetch(events)
            _refuse_if_among(events, draft, folder)


def _refuse_if_among(events: Events, draft: Draft, folder: Path) -> None:
    path = Project(folder).relative(draft.files.spec)
    if any(isinstance(event, Locked) and event.spec == path for event in events.parsed.values()):
        locks = draft.project.relative(folder / "locks")
        raise RefusedError(
            f"`{draft.source.file}` is already locked in another project, with the records `{locks}`",
            "a spec belongs to the nearest `locks/` above it: pull that folder, or remove a nearer one that is empty",
        )
