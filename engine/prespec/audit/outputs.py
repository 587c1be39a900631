"""What an evaluation leaves behind: its row-level tables, and the steps of its recipe."""

import platform
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.analyses.plugins import packages
from prespec.errors import StorageError, UsageError
from prespec.records.base import digest_of
from prespec.records.project import Project
from prespec.records.recipes import Step
from prespec.spec.document import Spec
from prespec.spec.loading import PathLike
from prespec.version import VERSION

if TYPE_CHECKING:
    from prespec.audit.evaluating import Evaluation

_LIBRARIES = ("numpy", "pandas", "pyarrow", "pydantic", "scipy", "statsmodels")


def writable_folder(project: Project, out: PathLike) -> Path:
    """Make the folder for row-level tables and try it, so that a mistake in it is found before a run is spent."""
    folder = Path(out).resolve()
    if any(folder.is_relative_to(locks.resolve()) for locks in (project.locks, Project.at(folder).locks)):
        raise UsageError("row-level tables cannot go under `locks/`, which gets committed", "choose another `--out`")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"`{out}` cannot be used as the `--out` folder: {error.strerror}") from None
    return folder


def table_files(evaluation: "Evaluation") -> dict[str, bytes]:
    from prespec.tables.writing import csv_bytes

    return {
        f"{analysis}.{name}.csv": csv_bytes(table)
        for analysis, computed in evaluation.computed.items()
        for name, table in computed.tables.items()
    }


def write_tables(folder: Path, files: Mapping[str, bytes], help: str | None = None) -> None:
    try:
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise StorageError(f"the tables could not be written to `{folder}`: {error.strerror}", help) from None


def steps(evaluation: "Evaluation", tables: Mapping[str, bytes]) -> tuple[Step, ...]:
    """Each step that was taken, with the rows that it kept and dropped and the digest of each thing that it made."""
    import rfc8785

    from prespec.audit.evaluating import stream_key

    result = evaluation.result.model_dump(mode="json")

    def part(document: object) -> str:
        return digest_of(rfc8785.dumps(document))  # type: ignore[arg-type]

    def flow(kept: int, dropped: Mapping[str, int]) -> dict[str, object]:
        return {
            "rows_in": kept + sum(dropped.values()),
            "dropped": {why: n for why, n in dropped.items() if n},
            "rows_out": kept,
        }

    taken = []
    for name, prepared in evaluation.prepared.items():
        taken += [Step(step="prepare", name=f"{name}.{key}", **asdict(one)) for key, one in prepared.stages.items()]
        if evaluation.computed or not prepared.telling:  # a run that a gate stopped is only a look
            kept = flow(len(prepared.table), prepared.dropped)
            taken.append(Step.model_validate({"step": "prepare", "name": name, **kept}))
    taken.append(Step(step="gates", outputs={"gates": part(result["gates"])}))
    for name, computed in evaluation.computed.items():
        outputs = {f"analyses.{name}": part(result["analyses"][name])}
        outputs |= {file: digest_of(content) for file, content in tables.items() if file.startswith(f"{name}.")}
        step = {"step": "analysis", "name": name, "stream": stream_key(name), "outputs": outputs}
        taken.append(Step.model_validate(step | flow(computed.rows, computed.dropped)))
    return (*taken, Step(step="decision", outputs={"criteria": part(result["criteria"])}))


def versions(spec: Spec) -> dict[str, str]:
    """Of prespec, Python, the spec's plug-ins, and the libraries that this process has loaded."""
    loaded = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    system = f"{platform.system()} {platform.machine()}"
    return {"prespec": VERSION, "python": platform.python_version(), "platform": system, **loaded} | packages(
        spec.analyses.values()
    )
