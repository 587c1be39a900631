"""The `report` command: one self-contained file, made from the verified records. It writes no record."""

import os
from pathlib import Path
from typing import Literal

from prespec.audit.data import Given, paths_of
from prespec.audit.exploring import exploration
from prespec.audit.exporting import write_export
from prespec.audit.progress import Progress, quiet
from prespec.errors import UsageError
from prespec.records.base import Part
from prespec.records.results import Reason, Verdict
from prespec.reporting.composing import compose, compose_exploration
from prespec.reporting.layouts import layouts
from prespec.reporting.rendering import as_html, as_markdown
from prespec.reporting.subject import Subject, as_draft, gather, replayed
from prespec.spec.files import same_file
from prespec.spec.loading import Draft, PathLike


class Report(Part):
    file: str
    format: Literal["html", "markdown"]
    name: str
    state: str
    """`draft`, `locked`, `retired`, `claimed`, `decided`, `explored`, or `detached` for a lock away from its ledger."""
    lock: str | None
    verdict: Verdict | None
    reason: Reason | None
    prespecified: bool | None
    """As things now stand. Before the run it is false where that is already known, and otherwise null."""
    row_level: bool
    """Whether the run was replayed, to draw figures from its rows."""


def report(
    spec: PathLike,
    *,
    out: PathLike | None = None,
    data: Given | None = None,
    explore: bool = False,
    progress: Progress = quiet,
) -> Report:
    """Write the plan of a spec or a lock's folder and, once it has run, its results.

    `out` is Markdown if it ends in `.md`, and otherwise HTML; by default it is `<name>.html` beside the spec. `data`
    are the files that the run claimed, and add the row-level figures. Raises `ChangedError` if a record is damaged,
    the spec differs from its lock, or the data are not those of the run.

    Before the run, `data` are clones or design tables, for a plan whose figures need the layout of the rows. A sealed
    dataset's own file is refused with `RefusedError`.

    With `explore` it shows what the command of that name would find, and `data` are stand-ins.
    """
    progress("checking the records")
    subject = as_draft(spec, data or {}) if explore else gather(spec)
    name = subject.frozen.plan.spec.name
    beside = subject.home if subject.place.is_dir() else Path(spec).parent
    file = beside / f"{name}{'-explored' * explore}.html" if out is None else Path(out)
    _spare_inputs(subject, file, data or {})
    again = replayed(subject, data or {}, progress) if subject.run else None
    known = {} if explore or subject.run else layouts(subject, data or {})
    progress("drawing the report")
    markdown = file.suffix.lower() == ".md"
    if explore:
        assert isinstance(subject.frozen, Draft)
        page = compose_exploration(subject.frozen.plan, exploration(subject.frozen, data or {}, progress))
    else:
        page = compose(subject, again, known)
    write_export(subject.project, file, (as_markdown if markdown else as_html)(page).encode(errors="replace"))
    result = subject.run.result if subject.run else None
    return Report(
        file=os.fspath(file),
        format="markdown" if markdown else "html",
        name=name,
        state="explored" if explore else subject.state,
        lock=subject.lock,
        verdict=result.verdict if result else None,
        reason=result.reason if result else None,
        prespecified=False if page.warning else True if result else None,
        row_level=bool(again and again.evaluation.computed),
    )


def _spare_inputs(subject: Subject, file: Path, given: Given) -> None:
    """Also those that are absent, as sealed data may be, and an earlier report that was frozen as a document."""
    spec, project = subject.frozen.plan.spec, subject.project
    written = [*(dataset.path for dataset in spec.datasets.values()), *map(spec.path_of, subject.frozen.inputs)]
    taken = [subject.place, *paths_of(given), *(subject.home / path for path in written)]
    taken += [project.root / data.path for locked in subject.ledger.locks.values() for data in locked.sealed.values()]
    if any(same_file(file, path) for path in taken):
        raise UsageError(f"`{file}` is the spec, its data or one of its frozen inputs", "choose another `--out`")
    if Path(os.path.realpath(file)).is_relative_to(subject.place):
        raise UsageError(f"`{file}` cannot go inside the lock's folder", "choose another `--out`")
