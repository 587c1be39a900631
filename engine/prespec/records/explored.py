"""Remember, outside the project, the digests of the files that were explored as stand-in or open data.

Exploring them is no event. But if the same bytes later arrive as sealed data, it was an opening, and is then
recorded as one at the place in the ledger where it happened.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from prespec.records import durable
from prespec.records.base import bare, digest_of
from prespec.records.events import Touched, parse_event
from prespec.records.ledger import Ledger
from prespec.records.project import Project


def _folder(project: Project) -> Path:
    from platformdirs import user_state_path

    return user_state_path("prespec") / "explored" / bare(digest_of(bytes(project.root)))


def note_explored(project: Project, ledger: Ledger, name: str, data: Mapping[str, str]) -> None:
    folder = _folder(project)
    with suppress(OSError):  # a read-only home must not stop an exploration
        for dataset, digest in data.items():
            if not (folder / bare(digest)).exists():
                event = Touched(
                    kind="opening",
                    command="explore",
                    parents=ledger.heads,
                    name=name,
                    lock=None,
                    data={dataset: digest},
                )
                durable.put(folder, folder / bare(digest), event.to_bytes())


def unrecorded_opening(project: Project, ledger: Ledger, digest: str) -> Touched | None:
    """The exploration of these bytes, if there was one and the ledger lacks it."""
    note = _folder(project) / bare(digest)
    try:
        event = parse_event(note.read_bytes(), str(note))
    except OSError:
        return None
    assert isinstance(event, Touched)
    event = event.model_copy(update={"parents": tuple(parent for parent in event.parents if parent in ledger.events)})
    return None if digest_of(event.to_bytes()) in ledger.events else event
