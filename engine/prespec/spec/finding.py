"""Find the specs of a project."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prespec.errors import DataError
from prespec.spec.files import MAX_SPEC_BYTES
from prespec.spec.text import decode

SUFFIXES = (".yaml", ".yml")
_VERSION_KEY = re.compile(r"""^(\s*\{.*?)?["']?\bprespec["']?\s*:""", re.MULTILINE)


def is_spec(content: bytes) -> bool:
    """Whether a YAML file means to be a spec, valid or not: it has the key `prespec`."""
    with suppress(DataError):
        return len(content) <= MAX_SPEC_BYTES and bool(_VERSION_KEY.search(decode(content, "")))
    return False


def specs_under(root: Path) -> Iterator[Path]:
    """Hidden folders, and folders that are projects of their own, are passed over."""
    for folder, folders, names in os.walk(root):
        here = Path(folder)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and name not in ("locks", "node_modules", "site-packages")
            if not (here / name / "locks").is_dir()
        )
        for path in (here / name for name in sorted(names) if name.lower().endswith(SUFFIXES)):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= MAX_SPEC_BYTES and is_spec(path.read_bytes()):
                    yield path
