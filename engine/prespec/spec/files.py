"""The files that a spec names. A spec may be a stranger's, so what it freezes must be a plain file of the project."""

from dataclasses import dataclass
from pathlib import Path

from prespec.errors import DataError
from prespec.records.project import Project

MAX_SPEC_BYTES = 2_000_000
MAX_FROZEN_BYTES = 500_000_000


@dataclass(frozen=True)
class Files:
    spec: Path
    """Absolute, with symbolic links resolved."""
    project: Project

    def locate(self, written: str) -> Path:
        return self.spec.parent / written

    def same(self, first: str, second: str) -> bool:
        return same_file(self.locate(first), self.locate(second))

    def read_spec(self, shown: str) -> bytes:
        return _read(self.spec, shown, MAX_SPEC_BYTES)

    def read_frozen(self, written: str) -> bytes:
        path = _resolved(self.locate(written))
        if not path.is_relative_to(self.project.root):
            help = (
                "copy it into the project: the nearest folder with `locks/`, else the git root, else the spec's folder"
            )
            raise DataError(f"`{written}` lies outside the project, so it cannot be frozen", help)
        if ".git" in (part.lower() for part in path.relative_to(self.project.root).parts):
            raise DataError(f"`{written}` belongs to git, so it cannot be frozen")
        return _read(path, written, MAX_FROZEN_BYTES)


def same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return _resolved(first) == _resolved(second)


def _resolved(path: Path) -> Path:
    import os.path

    return Path(os.path.realpath(path))  # unlike `Path.resolve`, it bears a loop of links


def _read(path: Path, shown: str, limit: int) -> bytes:
    try:
        if not path.is_file():
            raise DataError(f"`{shown}` is not a file" if path.exists() else f"there is no file `{shown}`")
        if path.stat().st_size > limit:
            raise DataError(f"`{shown}` is larger than the limit of {limit // 1_000_000} MB")
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"`{shown}` cannot be read: {error.strerror}") from None
