"""Writes that survive a crash or a power cut. Everything under `locks/` is written through these functions.

A file or folder is made whole and synced elsewhere on the same disk, then renamed into place: it is there entirely
or not at all.
"""

import errno
import os
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0) if os.name == "nt" else ()
"""Windows renames nothing that another program holds open, as a virus scanner briefly does with each new file."""


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where `fsync` leaves the bytes in the drive's own cache
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # a folder cannot be opened there, and NTFS journals renames itself
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # network shares may have no way to sync a folder
            raise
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
            _sync(file.fileno())
    for holder in {(folder / name).parent for name in files}:
        sync_folder(holder)
    return folder


def move(staged: Path, target: Path) -> None:
    make_folder(target.parent)
    for pause in _PAUSES:
        try:
            staged.replace(target)
            break
        except PermissionError:
            time.sleep(pause)
    else:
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
