"""Find the specs that a branch changed, each with its version at the base. Any other YAML is left alone."""

import os.path
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from prespec.errors import DataError, SpecError
from prespec.records.events import Locked
from prespec.records.project import Project
from prespec.reviewing.projects import Projects
from prespec.spec.document import Spec
from prespec.spec.files import Files
from prespec.spec.finding import SUFFIXES, is_spec
from prespec.spec.text import decode
from prespec.syntax.yaml_source import YamlSource

_NOT_OURS = {"node_modules", "site-packages"}


@dataclass(frozen=True)
class Version:
    """What a spec's own text says, valid or not, with none of its inputs read."""

    file: str
    content: bytes

    @cached_property
    def _data(self) -> Any:
        with suppress(DataError, SpecError):
            return YamlSource(decode(self.content, self.file), self.file).data
        return None

    @property
    def name(self) -> str | None:
        name = self._data.get("name") if isinstance(self._data, dict) else None
        return name if isinstance(name, str) else None

    @cached_property
    def inputs(self) -> list[str]:
        """The paths of its frozen inputs, as written."""
        try:
            spec = Spec.model_validate(self._data)
        except ValidationError:
            return []
        opened = [dataset.path for dataset in spec.datasets.values() if not dataset.sealed]
        return [*opened, *(one.path for one in spec.panels.values()), *(one.path for one in spec.documents.values())]


@dataclass(frozen=True)
class Pair:
    old: Version | None
    new: Version | None
    touched: bool = True
    """False where nothing of the spec changed, but its records did."""


def changed_specs(projects: Projects) -> Iterator[Pair]:
    branch = projects.branch
    # A lock may have been made from a file of any suffix.
    locked = {branch.name(root / lock.spec) for root in projects.roots for lock in projects.ledger(root).locks.values()}

    def eligible(file: str) -> bool:
        return file in locked or (file.lower().endswith(SUFFIXES) and _NOT_OURS.isdisjoint(file.split("/")))

    before = branch.read_before(sorted(filter(eligible, branch.changed & branch.before.keys())))
    olds = {file: Version(file, content) for file, content in before.items() if is_spec(content)}
    news = {
        file: Version(file, content)
        for file in sorted(branch.now)
        if (eligible(file) or branch.renamed_from.get(file) in olds)
        if (content := _read(branch.top / file)) is not None
        if is_spec(content) or file in olds or branch.renamed_from.get(file) in olds
    }
    recorded = {(root, e.name) for root in projects.roots for e in projects.added(root) if isinstance(e, Locked)}
    recorded |= {(root, done.name) for root in projects.roots for done in projects.attached(root)}
    for file in sorted(news.keys() - branch.changed):
        same, path = news.pop(file), branch.top / file
        project, former = Project.at(path), projects.former(path)[0]
        touched = any(branch.touches(path.parent / written) for written in same.inputs)
        estranged = project != former and bool(projects.ledger(former.root).locks)
        if touched or estranged or (project.root, same.name) in recorded:
            yield Pair(same, same, touched)
    yield from _paired(olds, news, branch.renamed_from)


def _paired(olds: dict[str, Version], news: dict[str, Version], renamed_from: dict[str, str]) -> Iterator[Pair]:
    """By place, then by name, and only then by git's guess, which confuses specs that are much alike."""
    for same in (
        lambda old, new: old.file == new.file and old.name == new.name,
        lambda old, new: old.content == new.content,
        lambda old, new: old.name is not None and old.name == new.name,
        lambda old, new: old.file == new.file,
        lambda old, new: old.file == renamed_from.get(new.file),
    ):
        for new in list(news.values()):
            if old := next((old for old in olds.values() if same(old, new)), None):  # type: ignore[no-untyped-call]
                yield Pair(olds.pop(old.file), news.pop(new.file))
    yield from (Pair(None, new) for new in news.values())
    yield from (Pair(old, None) for old in olds.values())


def _read(path: Path) -> bytes | None:
    """A link is not followed: it could lead to any file of the machine, which an error would then quote."""
    with suppress(DataError):
        if Path(os.path.realpath(path)) == path:
            return Files(path, Project(path.parent)).read_spec("")
    return None
