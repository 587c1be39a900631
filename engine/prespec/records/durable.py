"""Writes that survive a crash or a power cut. Everything under `locks/` is written through these functions.

A file or folder is made whole and synced elsewhere on the same disk, then renamed into place: it is there entirely
or not at all.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # a folder cannot be opened there, and NTFS journals renames itself
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def stage(scratch: Path, files: Mapping[str, bytes]) -> Path:
    """Write files, by relative path, into a new folder under `scratch`, and return it."""
    folder = scratch / os.urandom(8).hex()
    for name, content in files.items():
        make_folder((folder / name).parent)
        with (folder / name).open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    for holder in {(folder / name).parent for name in files}:
        sync_folder(holder)
    return folder


def move(staged: Path, target: Path) -> None:
    make_folder(target.parent)
    staged.replace(target)
    sync_folder(target.parent)


def put(scratch: Path, target: Path, content: bytes) -> None:
    folder = stage(scratch, {"file": content})
    move(folder / "file", target)
    with suppress(OSError):  # the file is durable, and must not be reported as lost
        folder.rmdir()


def discard(scratch: Path, folder: Path) -> None:
    """Remove a folder, if it is there, so that a crash leaves all of it or none."""
    if folder.exists():
        move(folder, gone := scratch / os.urandom(8).hex())
        shutil.rmtree(gone, ignore_errors=True)
