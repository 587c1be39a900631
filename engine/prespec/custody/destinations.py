"""Where a clone and its recipe may go. They replace only empty files, or an earlier clone along with its own recipe."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prespec.audit.guarding import sealed_files
from prespec.custody.clone_recipe import CloneRecipe
from prespec.errors import DataError, StorageError, UsageError
from prespec.records.base import digest_of
from prespec.records.ledger import Ledger
from prespec.records.project import Project
from prespec.spec.files import same_file
from prespec.spec.loading import Draft

_NOT_CSV = (".xlsx", ".xls", ".xlsb", ".ods", ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt", ".parquet")


def clone_places(out: str, datasets: Sequence[str]) -> dict[str, str]:
    """The first dataset's clone goes to `out`, and those of the datasets that it joins go beside it."""
    stem, suffix = os.path.splitext(out)  # noqa: PTH122
    return {datasets[0]: out} | {name: f"{stem}.{name}{suffix}" for name in datasets[1:]}


def check_destinations(draft: Draft, ledger: Ledger, outs: Sequence[str], recipe: str, given: Iterable[Path]) -> None:
    """Tried before the data are touched, so that a slip here costs no opening."""
    spec, project = draft.plan.spec, draft.project
    sealed = (*sealed_files(draft).values(), *(file for lock in ledger.locks.values() for file in lock.sealed.values()))
    inputs = [
        draft.files.spec,
        *given,
        *(project.root / file.path for file in sealed),
        *(draft.files.locate(part.path) for part in spec.datasets.values()),
        *(draft.files.locate(spec.path_of(key)) for key in draft.originals),
    ]
    if any(same_file(Path(out), Path(recipe)) for out in outs):
        raise UsageError("the clone and its recipe cannot be the same file", "choose another `--recipe`")
    if Path(outs[0]).suffix.lower() in _NOT_CSV:
        raise UsageError(f"a clone is a CSV file, so it cannot be called `{outs[0]}`", "end its name in `.csv`")
    earlier = [out for out in outs if _is_clone_of(Path(out), Path(recipe))]
    for shown in (*outs, recipe):
        path, replaceable = Path(os.path.realpath(shown)), (outs[0] if shown == recipe else shown) in earlier
        if any(path.is_relative_to(locks.resolve()) for locks in (project.locks, Project.at(path).locks)):
            raise UsageError(f"`{shown}` cannot go under `locks/`, which gets committed", "choose another place")
        if any(same_file(path, other) for other in inputs):
            raise UsageError(f"`{shown}` is the place of the spec or of one of its inputs", "choose another name")
        if path.exists() and not (path.is_file() and (replaceable or not path.stat().st_size)):
            raise UsageError(f"`{shown}` exists, and holds something else", "choose another name")
    for shown in (*outs, recipe):
        try:
            (folder := Path(os.path.realpath(shown)).parent).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise UsageError(f"`{shown}` cannot be written: {error.strerror}") from None


def _is_clone_of(out: Path, recipe: Path) -> bool:
    with suppress(OSError, DataError):
        if recipe.is_file() and out.is_file():
            made = CloneRecipe.read(recipe)
            return digest_of(out.read_bytes()) in (made.clone, *made.joined.values())
    return False


def write_clones(clones: Mapping[str, bytes], recipe: str, private: bytes) -> None:
    """All are written in full before any is renamed into place. Only its owner can ever read the recipe."""
    staged: dict[Path, Path] = {}
    try:
        for shown, content, mode in ((recipe, private, 0o600), *((*clone, 0o666) for clone in clones.items())):
            path = Path(os.path.realpath(shown))
            staged[path] = path.with_name(f".{os.urandom(8).hex()}.tmp")
            with open(staged[path], "xb", opener=lambda name, flags, mode=mode: os.open(name, flags, mode)) as file:  # type: ignore[misc]
                file.write(content)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise StorageError(f"the clone and its recipe could not be written: {error.strerror}") from None
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
