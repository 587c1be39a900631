"""The private record of how a clone was made. With it, every alias can be undone; it holds no measurement."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
from pydantic import ConfigDict, Field, ValidationError

from prespec.custody.actions import Action
from prespec.custody.aliasing import Maps, as_labels, relabel
from prespec.errors import DataError, UsageError, listed
from prespec.records.base import Part
from prespec.stats.cloning.cloner import Keep, Ladder
from prespec.tables.cells import number_text
from prespec.tables.declarations import Dataset
from prespec.tables.frames import frame_bytes
from prespec.tables.preparing import without_excluded
from prespec.tables.reading import read_table
from prespec.tables.table import Coded, Table, present

if TYPE_CHECKING:
    import pandas as pd


class Cloned(Part):
    """What may be told of a clone."""

    name: str
    dataset: str
    keep: Keep
    ladder: Ladder
    recorded: Literal["look", "opening"] | None
    clone: str
    """The clone's digest."""
    joined: dict[str, str] = Field(default_factory=dict)
    """The digest of the clone of each dataset that it joins."""
    conditioning_asked: tuple[str, ...]
    conditioning_used: tuple[str, ...]
    conditioning_dropped: tuple[str, ...]
    conditioning_shifted: tuple[str, ...]
    fallback_fraction: float
    allow_high: str | None
    notes: tuple[str, ...]


class CloneRecipe(Cloned):
    model_config = ConfigDict(hide_input_in_errors=True)

    private: str = "Keep this file with the real data. Its seed and its maps undo every alias in the clone."
    clone_recipe: Literal[1] = 1
    version: str
    time: str
    source: str
    """The real file's digest."""
    actions: dict[str, Action]
    findings: tuple[str, ...]
    declaration: dict[str, Any] = Field(repr=False)
    spellings: dict[str, list[str]] = Field(repr=False)
    fingerprint: str = Field(repr=False)
    seed: str = Field(repr=False)
    """As text, since many readers of JSON would round it."""
    maps: Maps = Field(repr=False)

    @classmethod
    def read(cls, file: str | os.PathLike[str]) -> Self:
        try:
            return cls.model_validate_json(Path(file).read_bytes())
        except OSError as error:
            raise DataError(f"`{os.fspath(file)}` cannot be read: {error.strerror}") from None
        except ValidationError:
            raise DataError(f"`{os.fspath(file)}` is not a clone recipe") from None

    def apply(self, real: "pd.DataFrame", *, check_fingerprint: bool = True) -> "pd.DataFrame":
        """The real table under the clone's labels, less excluded rows and dropped columns. The numbers are real.

        Where files are joined or melted, `real` is the one long table that they make.
        """
        dataset = Dataset.model_validate(self.declaration)
        retained = {name: column for name, column in dataset.declared.items() if self.actions[name] != "drop"}
        needed = retained | {name: column for name, column in dataset.declared.items() if column.exclude}
        if lacking := [name for name in needed if name not in real.columns]:
            raise DataError(f"the table lacks {listed(lacking)}")
        text = frame_bytes(real[list(needed)], self.dataset)
        table = without_excluded(read_table(text, needed, name="the table", spellings=self.spellings)[0], dataset)[0]
        if check_fingerprint and fingerprint(table, self.actions) != self.fingerprint:
            help = "read labels as text (`dtype=str`); for a table that has changed, pass `check_fingerprint=False`"
            raise DataError("this is not the table that was cloned", help)
        columns = {name: table.columns[name] for name in retained}
        for name, labels in self.maps.items():
            _refuse_unknown(name, as_labels(columns[name]).counts(), labels)
            columns[name] = relabel(columns[name], labels)
        return Table(columns).to_frame()

    @overload
    def unmask(self, masked: "pd.DataFrame") -> "pd.DataFrame": ...
    @overload
    def unmask(self, masked: Iterable[Any], column: str | None = None) -> list[Any]: ...
    def unmask(self, masked: Any, column: str | None = None) -> Any:
        """A table, or the labels of one column, under the real labels. Measurements pass through unchanged."""
        import pandas as pd

        if isinstance(masked, pd.DataFrame):
            frame = masked.copy()
            for name in self.maps.keys() & set(masked.columns):
                frame[name] = self.unmask(masked[name], name)
            return frame
        column = column or (next(iter(self.maps)) if len(self.maps) == 1 else getattr(masked, "name", None))
        if column not in self.maps:
            raise UsageError("name the column that these labels belong to", f"there are maps for {listed(self.maps)}")
        numeric = Dataset.model_validate(self.declaration).declared[column].type not in ("label", "date")
        back = {code: float(label) if numeric else label for label, code in self.maps[column].items()}
        codes = [
            None if pd.isna(cell) else cell if isinstance(cell, str) else number_text(float(cell)) for cell in masked
        ]
        _refuse_unknown(column, {code for code in codes if code is not None}, back)
        return [None if code is None else back[code] for code in codes]


def fingerprint(table: Table, actions: Mapping[str, Action]) -> str:
    """Of the labels, empty cells and numbers. In single precision, since CSV readers differ in the last digit."""
    digest = hashlib.sha256()
    for name in sorted(name for name, action in actions.items() if action != "drop"):
        values = table.columns[name]
        if isinstance(values, Coded):
            digest.update(json.dumps(values.tolist()).encode())
        else:
            with np.errstate(over="ignore"):
                digest.update(present(values).tobytes() + (np.nan_to_num(values) + 0.0).astype("<f4").tobytes())
    return f"sha256:{digest.hexdigest()}"


def _refuse_unknown(column: str, labels: Iterable[str], known: Mapping[str, object]) -> None:
    if any(label not in known for label in labels):
        raise DataError(f"column `{column}` holds a label that the recipe does not know")
