"""Look up the datasets, columns and panels that one part of a spec names, and collect its mistakes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn, Self

from prespec.errors import Diagnostic, Place, listed, suggestion
from prespec.tables.declarations import ColumnType, Dataset, Role
from prespec.tables.panels import FrozenPanel

LABEL: tuple[ColumnType, ...] = ("label",)
NUMERIC: tuple[ColumnType, ...] = ("number", "integer")


class UnresolvedError(Exception):
    """Checking this part cannot go on. Its mistakes are already in the scope."""


@dataclass(frozen=True)
class Scope:
    datasets: Mapping[str, Dataset]
    """Datasets and populations, with the columns that they have once prepared."""
    panels: Mapping[str, FrozenPanel]
    priors: Mapping[str, object] = field(default_factory=dict)
    analyses: Mapping[str, object] = field(default_factory=dict)
    """Those resolved so far."""
    place: Place = ()
    mistakes: list[Diagnostic] = field(default_factory=list)
    main: Collection[str] | None = None
    """The datasets that are neither populations nor joined into another. By default, all."""

    def at(self, *place: str | int) -> Self:
        """A scope for the part at `place`, with no mistakes yet."""
        return replace(self, place=place, mistakes=[])

    def report(self, code: str, message: str, *at: str | int, help: str | None = None, offset: int = 0) -> None:
        self.mistakes.append(Diagnostic(code, message, (*self.place, *at), help, offset=offset))

    def refuse(self, code: str, message: str, *at: str | int, help: str | None = None) -> NoReturn:
        self.report(code, message, *at, help=help)
        raise UnresolvedError

    def settle(self) -> None:
        """Stop here if a name was wrong: what follows would only repeat that mistake."""
        if self.mistakes:
            raise UnresolvedError

    def dataset(self, name: str | None, option: str = "dataset") -> str:
        """The dataset named, or the only one."""
        if name is None and len(main := self.main or self.datasets) == 1:
            return next(iter(main))
        if name is None:
            self.refuse(
                "S102", f"`{option}` must say which dataset is meant", help=f"choose from {listed(self.datasets)}"
            )
        if name not in self.datasets:
            self.refuse("S101", f"there is no dataset `{name}`", option, help=suggestion(name, self.datasets))
        return name

    def panel(self, name: str, option: str) -> FrozenPanel:
        if name not in self.panels:
            self.refuse("S101", f"there is no panel `{name}`", option, help=suggestion(name, self.panels))
        return self.panels[name]

    def column(
        self,
        dataset: str,
        name: str | None,
        option: str,
        *,
        role: Role | None = None,
        types: Collection[ColumnType] = (),
        offset: int = 0,
    ) -> str:
        """The column that `option` names, or the only one with `role`. Call `settle` before using the answer."""
        declared = self.datasets[dataset].declared
        if name is None:
            assert role is not None
            if len(names := self.datasets[dataset].with_role(role)) != 1:
                if names:
                    message = f"`{option}` must say which {role} column of `{dataset}` is meant"
                    self.report("S102", message, help=f"choose from {listed(names)}")
                else:
                    message = f"this needs a column with the role `{role}`, and `{dataset}` has none"
                    self.report("S102", message, help="declare one under its `columns`")
                return ""
            name = names[0]
        if name not in declared:
            message = f"dataset `{dataset}` declares no column `{name}`"
            self.report("S101", message, option, help=suggestion(name, declared), offset=offset)
        elif (role == "outcome") != (declared[name].role == "outcome") and role is not None:
            need = "an outcome" if role == "outcome" else "a column that is not an outcome"
            message = f"`{option}` needs {need}, but `{name}` has the role `{declared[name].role}`"
            self.report("S103", message, option, offset=offset)
        elif role == "feature" and declared[name].role != role:
            # Only with this role are rows without a value dropped, so that they never count as measured.
            message = f"`{option}` needs the role `feature`, but `{name}` has the role `{declared[name].role}`"
            self.report("S103", message, option, offset=offset)
        elif types and declared[name].type not in types:
            message = f"`{option}` needs the type {' or '.join(types)}, but `{name}` has the type {declared[name].type}"
            self.report("S103", message, option, help="declare its `type`", offset=offset)
        return name

    def label(self, dataset: str, column: str, label: str, *at: str) -> None:
        """Report a label that no prepared row can have."""
        declared = self.datasets[dataset].declared[column]
        place, at_key = (*self.place, *at), at[-1:] == (label,)
        if label in (*declared.exclude, *declared.missing):
            message = f"no row can have `{label}`: column `{column}` excludes it or reads it as missing"
            self.mistakes.append(Diagnostic("S301", message, place, at_key=at_key))
        elif declared.levels is not None and label not in declared.levels:
            message = f"`{label}` is not one of the levels of `{column}`"
            self.mistakes.append(Diagnostic("S101", message, place, suggestion(label, declared.levels), at_key=at_key))
