"""Load a spec in stages: YAML, the models, the frozen inputs, the checks across parts, the JSON Schema.

Each stage reports all its mistakes at once. No sealed dataset is read.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from prespec.errors import ChangedError, DataError, Diagnostic, SpecError, dotted
from prespec.records.base import digest_of, schema_fault, short
from prespec.records.locks import StoredLock
from prespec.records.project import Project
from prespec.spec.document import Spec
from prespec.spec.files import Files
from prespec.spec.limits import excesses
from prespec.spec.messages import diagnostics
from prespec.spec.plan import Plan
from prespec.spec.preparation import resolve_preparation
from prespec.spec.resolving import resolve
from prespec.spec.text import decode
from prespec.syntax.yaml_source import YamlSource
from prespec.tables.freezing import freeze_dataset, freeze_document, freeze_panel, thaw_panel
from prespec.tables.panels import read_panel
from prespec.tables.pins import check_pin

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Frozen:
    """A plan, and the copy of each frozen input by its place in the spec, such as `panels.top20`."""

    plan: Plan
    inputs: Mapping[str, bytes]


@dataclass(frozen=True)
class Draft(Frozen):
    """A spec as its files now stand."""

    files: Files
    source: YamlSource
    originals: Mapping[str, str]
    """The digest of the file that each input was read from."""
    warnings: tuple[Diagnostic, ...]

    @property
    def project(self) -> Project:
        return self.files.project


def files_of(spec: PathLike) -> Files:
    path = Path(os.path.realpath(spec))
    return Files(path, Project.at(path))


def load(spec: PathLike, *, replaced: Iterable[str] = ()) -> Draft:
    """Raises `SpecError`. The open datasets in `replaced` are not read, since other data stand in for them."""
    return load_files(files_of(spec), os.fspath(spec), replaced=replaced)


def load_files(files: Files, shown: str, *, replaced: Iterable[str] = ()) -> Draft:
    try:
        source = YamlSource(decode(files.read_spec(shown), shown), shown)
    except DataError as error:
        raise SpecError([Diagnostic("S001", error.message, help=error.help, file=shown)]) from None
    if too_many := list(excesses(source.data)):
        raise _refusal(source, too_many)
    try:
        spec = Spec.model_validate(source.data)
    except ValidationError as error:
        raise _refusal(source, diagnostics(error, source.data)) from None

    reader = _FrozenReader(files, spec)
    panels, inputs = {}, {}
    for name, panel in spec.panels.items():
        with reader.reporting("panels", name, "path"):
            panels[name] = read_panel(reader.read(f"panels.{name}", panel.path), name=panel.path, sheet=panel.sheet)
            inputs[f"panels.{name}"] = freeze_panel(panels[name])
    for name, document in spec.documents.items():
        with reader.reporting("documents", name, "path"):
            inputs[f"documents.{name}"] = freeze_document(reader.read(f"documents.{name}", document.path))
    spec, mistakes = resolve_preparation(spec)
    if mistakes or len(panels) < len(spec.panels):
        raise _refusal(source, [*mistakes, *reader.found])

    plan, found = resolve(spec, panels)
    plan = replace(plan, files=inputs)
    for name, analysis in spec.analyses.items():
        for place, file in analysis.files().items():
            with reader.reporting("analyses", name, *place):
                key = dotted(("analyses", name, *place))
                inputs[key] = file.freeze(reader.read(key, file.path), file.path)
    for name, dataset in plan.spec.datasets.items():
        if not dataset.sealed and name not in replaced:
            from prespec.tables.reading import read_dataset

            with reader.reporting("datasets", name, "path"):
                content = reader.read(f"datasets.{name}", dataset.path)
                check_pin(content, reader.originals[f"datasets.{name}"], dataset.sha256, dataset.path)
                table, _ = read_dataset(content, dataset, name=dataset.path, spellings=plan.spellings(name))
                inputs[f"datasets.{name}"] = freeze_dataset(table, dataset)
    found += reader.found
    if any(diagnostic.severity == "error" for diagnostic in found):
        raise _refusal(source, found)
    if fault := schema_fault("spec", plan.spec.model_dump(mode="json")):
        raise _refusal(source, [Diagnostic("S016", f"the resolved spec breaks its JSON Schema at {fault}")])
    return Draft(plan, inputs, files, source, reader.originals, tuple(map(source.locate, found)))


def load_lock(stored: StoredLock) -> Frozen:
    """A stored spec goes through today's models, which give any newer field its old behaviour."""
    try:
        spec = Spec.model_validate(stored.record.spec)
        panels = {name: thaw_panel(stored.inputs[f"panels.{name}"]) for name in spec.panels}
        return Frozen(Plan(spec, panels, stored.inputs), stored.inputs)
    except (ValueError, KeyError, TypeError):
        raise ChangedError(f"lock {short(stored.digest)} does not hold a valid spec") from None


def _refusal(source: YamlSource, found: Iterable[Diagnostic]) -> SpecError:
    """A part that aliases repeat is written once, so its mistake is told once."""
    once: dict[object, Diagnostic] = {}
    for mistake in map(source.locate, found):
        once.setdefault((mistake.line, mistake.column, mistake.message), mistake)
    return SpecError(sorted(once.values(), key=lambda mistake: (mistake.line or 0, mistake.column or 0)))


class _FrozenReader:
    """Reads frozen inputs, and refuses any that is one of the spec's sealed datasets."""

    def __init__(self, files: Files, spec: Spec) -> None:
        self._files, self._sealed = files, spec.sealed
        self.originals: dict[str, str] = {}
        self.found: list[Diagnostic] = []

    @contextmanager
    def reporting(self, *place: str | int) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self.found.append(Diagnostic("S201", error.message, place, error.help))

    def read(self, key: str, written: str) -> bytes:
        self._refuse(
            written, [name for name, dataset in self._sealed.items() if self._files.same(written, dataset.path)]
        )
        content = self._files.read_frozen(written)
        self.originals[key] = digest_of(content)
        self._refuse(written, [name for name, dataset in self._sealed.items() if dataset.sha256 == self.originals[key]])
        return content

    @staticmethod
    def _refuse(written: str, sealed_as: list[str]) -> None:
        if sealed_as:
            raise DataError(
                f"`{written}` is the sealed dataset `{sealed_as[0]}`, and freezing it would publish its rows"
            )
