"""Analysis kinds from other packages, found through an entry point. The package and its version go into the lock.

A spec can only name a kind that is already installed, so it never chooses what code is fetched. A lock still opens,
and its verdict still verifies, where the package is absent: only computing and describing need it.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, Self

from pydantic import ConfigDict, Field, GetJsonSchemaHandler, ValidationError, create_model
from pydantic_core import CoreSchema

from prespec.analyses.base import Analysis, Computed, Inputs, Offer
from prespec.errors import PrespecError, UsageError, joined, suggestion
from prespec.gates.base import Gate, Panels
from prespec.records.results import AnalysisResult
from prespec.syntax.kinds import Kinds
from prespec.syntax.model import Model, Text, invalid
from prespec.tables.scope import Scope

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "prespec.analyses"


class PluginError(PrespecError):
    """A bug in a plug-in. Like one of ours, it leaves a claimed run open to be resumed."""

    exit_code = 1


class Package(Model):
    """The installed package that provides a kind. It is filled in for you, and locked."""

    name: Text = Field(description="The package's name.")
    version: Text = Field(description="Its version.")

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class FromPackage(Analysis):
    """Mixed into a plug-in's own class."""

    package: Package

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        if self.package != (installed := _package(_entry_points(self.kind)[0])):
            help = f"install {self.package}, or leave `package` out"
            scope.refuse("S104", f"the kind `{self.kind}` is installed from {installed}", "package", help=help)
        if not self.has_module("compute"):
            scope.refuse("S104", f"{self._named} has no module `compute` beside its options", "kind")
        return super().resolve(scope, gates)  # type: ignore[safe-super]

    @property
    def _named(self) -> str:
        return f"the kind `{self.kind}` of {self.package}"

    def module(self, name: str) -> ModuleType:
        try:
            module = super().module(name)
            getattr(module, name if name in ("compute", "figures") else "__name__")
        except Exception as error:
            message = f"{self._named} cannot load `{name}`: {type(error).__name__}: {error}"
            raise UsageError(message, "install the package again, with what it depends on") from None
        return module

    def compute(self, inputs: Inputs) -> Computed:
        self.module("compute")
        try:
            done = super().compute(inputs)
            parts = {"statistics": dict(done.statistics), "details": dict(done.details), "notes": done.notes}
            AnalysisResult.model_validate({"kind": self.kind, "headline": (), **parts}).model_dump(mode="json")
        except Exception as error:  # its own text may quote sealed data
            raise PluginError(
                f"{self._named} failed, or gave what cannot be recorded: {type(error).__name__}",
                "once the package is mended, under the same version, a claimed run resumes with the same command. "
                "PRESPEC_DEBUG=1 shows the whole error, which may quote your data",
            ) from error
        return done

    def describe(self) -> Iterable[str]:
        yield from super().describe()  # type: ignore[safe-super]
        yield f"This kind is no part of prespec: it comes from the package {self.package}."


class Uninstalled(Analysis):
    """Holds a locked analysis's options as they were stored."""

    model_config = ConfigDict(extra="allow")

    package: Package

    def _absent(self) -> tuple[str, str]:
        return f"the kind `{self.kind}` comes from {self.package}, which is not installed", "install that version"

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> NoReturn:
        message, help = self._absent()
        scope.refuse("S104", message, "kind", help=help)

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        raise UsageError(*self._absent())

    def describe(self) -> Iterable[str]:
        raise UsageError(*self._absent())

    def module(self, name: str) -> ModuleType:
        raise UsageError(*self._absent())


def packages(analyses: Iterable[Analysis]) -> dict[str, str]:
    """The installed version of each plug-in that these use."""
    installed = (
        _package(_entry_points(analysis.kind)[0]) for analysis in analyses if isinstance(analysis, FromPackage)
    )
    return {package.name: package.version for package in installed}


class AnalysisKinds(Kinds[Analysis]):
    """Our own kinds, then those of installed packages. A package cannot replace one of ours."""

    def model(self, kind: str) -> type[Analysis]:
        if kind in self.homes:
            return super().model(kind)
        return _model(found[0]) if (found := _entry_points(kind)) else Uninstalled

    def unregistered(self, kind: str, given: dict[str, Any]) -> Analysis:
        found = _entry_points(kind)
        if len(found) > 1:
            rivals = joined(sorted(str(_package(entry)) for entry in found))
            raise invalid(f"the kind `{kind}` is provided by {rivals}", "uninstall all but one", at="kind")
        if not found and "package" not in given:
            help = f"{suggestion(kind, self.homes)}; a plug-in's package must be installed"
            raise invalid(f"there is no analysis of kind `{kind}`", help, at="kind")
        if not found:
            return Uninstalled.model_validate(given)
        installed = _package(found[0]).model_dump()
        try:
            return _model(found[0]).model_validate({"package": installed} | given)
        except ValidationError:
            if given.get("package", installed) == installed:
                raise
            return Uninstalled.model_validate(given)  # the options are those of another version

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        ours = super().__get_pydantic_json_schema__(schema, handler)
        Package.model_rebuild()
        package = handler(Package.__pydantic_core_schema__) | {"description": "For a kind from another package."}
        kind = ours["properties"]["kind"]
        ours["properties"] = {"kind": {"type": "string", "description": kind["description"]}, "package": package}
        return ours | {"if": {"required": ["package"]}, "else": {"properties": {"kind": kind}}}


def _entry_points(kind: str) -> list["EntryPoint"]:
    from importlib.metadata import entry_points

    return list(entry_points(group=GROUP, name=kind))


def _package(entry: "EntryPoint") -> Package:
    assert entry.dist is not None
    return Package(name=entry.dist.name, version=entry.dist.version)


def _model(entry: "EntryPoint") -> type[Analysis]:
    try:
        theirs = entry.load()
    except Exception as error:
        message = f"the kind `{entry.name}` of {_package(entry)} cannot be loaded: {type(error).__name__}: {error}"
        raise invalid(message, "install the package again", at="kind") from None
    if not (isinstance(theirs, type) and issubclass(theirs, Analysis)) or theirs.__abstractmethods__:
        message = f"the kind `{entry.name}` of {_package(entry)} is not a complete subclass of `Analysis`"
        raise invalid(message, "it needs `resolve`, `offers` and `describe`", at="kind")
    return _provided(theirs)


@cache
def _provided(theirs: type[Analysis]) -> type[Analysis]:
    """One class for each of theirs, since `diff` takes another class for another kind."""
    order: Any = (FromPackage, theirs)
    return create_model(theirs.__name__, __base__=order, __module__=theirs.__module__)
