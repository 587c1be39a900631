"""The `demo` command: take the shipped examples from lock to verified verdict, in a folder of their own."""

import shutil
from itertools import count
from pathlib import Path

from prespec.audit.locking import lock
from prespec.audit.progress import Progress, quiet
from prespec.audit.running import run
from prespec.audit.validating import validate
from prespec.audit.verifying import Verification, verify
from prespec.errors import UsageError
from prespec.records.base import Part
from prespec.records.results import Result
from prespec.shipped import shipped
from prespec.spec.finding import specs_under
from prespec.spec.loading import PathLike


class Demo(Part):
    folder: str
    results: dict[str, Result]
    """By spec, from the folder."""
    verification: Verification


def demo(folder: PathLike | None = None, *, progress: Progress = quiet) -> Demo:
    """`folder` must be new or empty. By default it is `prespec-demo`, numbered if that exists."""
    names = (Path("prespec-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    root = Path(folder) if folder is not None else next(name for name in names if not name.exists())
    try:
        if root.exists() and any(root.iterdir()):
            raise UsageError(f"`{root}` is not empty", "name a new folder, or none")
        (root / "locks").mkdir(parents=True)
        ignored = shutil.ignore_patterns("__pycache__", "locks")
        shutil.copytree(shipped("specs"), root / "specs", ignore=ignored, copy_function=shutil.copyfile)
    except OSError as error:
        raise UsageError(f"the examples cannot be copied to `{root}`: {error.strerror}") from None
    specs = [spec.spec for spec in validate(*specs_under(root)).specs if spec.lockable]
    for spec in specs:
        lock(spec)
    results = {}
    for spec in specs:
        progress(f"running {spec}")
        results[Path(spec).relative_to(root).as_posix()] = run(spec)
    return Demo(folder=str(root), results=results, verification=verify(root, replay=True, progress=progress))
