"""Remember, outside the project, the digests of the files that were explored as stand-in or open data.

Exploring them is no event. But a stand-in must not be run by mistake; and if the same bytes do turn out to be the
sealed data, it was an opening, and is recorded at the place in the ledger where it happened. Notes are kept by the
project's root and by the spec's folder, for this user alone, and do not follow a project that is moved.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from prespec.errors import RefusedError
from prespec.records import durable
from prespec.records.base import bare, digest_of
from prespec.records.events import Touched, parse_event
from prespec.records.ledger import Ledger
from prespec.records.writer import Entry, Writer
from prespec.spec.loading import Draft


def _notes(draft: Draft, digest: str) -> list[Path]:
    from platformdirs import user_state_path

    places = dict.fromkeys((draft.project.root, draft.files.spec.parent))
    return [user_state_path("prespec") / "explored" / bare(digest_of(bytes(place))) / bare(digest) for place in places]


def note_explored(draft: Draft, ledger: Ledger, data: Mapping[str, str]) -> None:
    for dataset, digest in data.items():
        event = Touched(
            kind="opening",
            command="explore",
            parents=ledger.heads,
            name=draft.plan.spec.name,
            lock=None,
            data={dataset: digest},
        )
        for note in _notes(draft, digest):
            with suppress(OSError):  # a read-only home must not stop an exploration
                if not note.exists():
                    durable.put(note.parent, note, event.to_bytes())


def _clone_note(digest: str) -> Path:
    from platformdirs import user_state_path

    return user_state_path("prespec") / "clones" / bare(digest)


def note_clones(digests: Collection[str], *, revealing: bool) -> None:
    for note in map(_clone_note, digests):
        with suppress(OSError):
            durable.put(note.parent, note, b"revealing" if revealing else b"blind")


def noted_as_revealing(digest: str) -> bool | None:
    """None unless this user made a clone with these bytes."""
    with suppress(OSError):
        return _clone_note(digest).read_bytes() != b"blind"
    return None


def unrecorded_opening(draft: Draft, ledger: Ledger, digest: str) -> Touched | None:
    """The exploration of these bytes, if there was one and the ledger lacks it."""
    for note in _notes(draft, digest):
        with suppress(OSError):
            event = parse_event(note.read_bytes(), str(note))
            assert isinstance(event, Touched)
            event = event.model_copy(update={"parents": tuple(p for p in event.parents if p in ledger.events)})
            if digest_of(event.to_bytes()) not in ledger.events:
                return event
    return None


def record_explorations(draft: Draft, writer: Writer, ledger: Ledger, digests: Iterable[str]) -> None:
    for digest in digests:
        while event := unrecorded_opening(draft, ledger, digest):
            ledger, _ = writer.append(lambda _, event=event: Entry(event))  # type: ignore[misc]


def admit(
    draft: Draft, writer: Writer, ledger: Ledger, data: Collection[tuple[str, str]], given: Collection[str]
) -> None:
    """Refuse explored files as sealed data, unless they are clearly meant; then record that they were opened."""
    refuse_stand_ins(draft, ledger, data, given)
    record_explorations(draft, writer, ledger, [digest for _, digest in data])


def refuse_stand_ins(draft: Draft, ledger: Ledger, data: Iterable[tuple[str, str]], given: Collection[str]) -> None:
    """Editing an `explore` command into a `run` must not spend the run."""
    spec = draft.plan.spec
    for name, digest in data:
        meant = spec.datasets[name].sha256 or ledger.opened(digest) or (spec.post_hoc and name not in given)
        if not meant and unrecorded_opening(draft, ledger, digest):
            raise RefusedError(
                f"the file for dataset `{name}` was explored earlier, as a stand-in or as open data",
                "give the sealed file. If this really is it, say so with `prespec explore --open`, which records "
                "that it was opened",
            )
