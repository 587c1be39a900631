"""Columns from SPSS, Stata and SAS files, whose codes may carry value labels. Files are read from memory.

The parser's errors can quote a cell, so none is shown or chained.
"""

import io
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from prespec.errors import DataError
from prespec.tables.arrays import Cells, strings
from prespec.tables.cells import TRUTH, loose, missing_numbers, number, padded, typed_text
from prespec.tables.declarations import Column
from prespec.tables.layout import locate
from prespec.tables.unpacking import extra

MAX_CELLS = 50_000_000
_READERS = {
    "sav": ("an SPSS file", "spss", "read_sav"),
    "dta": ("a Stata file", "stata", "read_dta"),
    "sas7bdat": ("a SAS file", "sas", "read_sas7bdat"),
    "xpt": ("a SAS transport file", "sas", "read_xport"),
}
_ZEROS = re.compile(r"(?:N|Z|%0)([0-9]{1,2})(?:\.0?[fg]?)?")  # the formats of SPSS, SAS and Stata
_QUANTITY = re.compile(r"([-+]?[0-9]*[.,]?[0-9]+) ?(?:%|[^\W\d]{1,7}(?:/\w+)*)?")
_NO_ANSWER = re.compile(
    r"\b(?:missing|refus\w+|declined|unknown|(?:don.?t|do not) know|no (?:answer|response|data)|n/a"
    r"|not (?:applicable|answered|asked|available|done|known|measured|recorded))\b|^(?:na|dk)$"
)
_XPT_RECORD = 80
_XPT_MEMBER = b"HEADER RECORD*******MEMB"


class LabelledFile:
    def __init__(self, content: bytes, name: str, format: str) -> None:
        self._kind, needed, reader = _READERS[format]
        self._reader = getattr(extra("pyreadstat", needed, f"{name} is {self._kind}"), reader)
        self._content, self._name = content, name
        self._encodings = (None, "WINDOWS-1252") if format == "xpt" else (None,)  # a transport file states none
        if format == "xpt" and content.count(_XPT_MEMBER) > 1:  # the parser would read the second as rows of the first
            raise DataError(f"{name} is {self._kind} with several datasets", "export the one that is meant, alone")
        if format == "xpt" and len(content) % _XPT_RECORD:
            raise self._damaged()
        self._about = self._read(metadataonly=True)[1]
        self.header: list[str] = [name or "" for name in self._about.column_names]
        self.by_label: list[str] = []
        """The columns that were read as their value labels."""

    def _damaged(self) -> DataError:
        return DataError(f"{self._name} is {self._kind} that is cut short or damaged", "copy or export it again")

    def _read(self, **options: Any) -> tuple[dict[str, list[Any]], Any]:
        for encoding in self._encodings:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                found, about = self._reader(
                    io.BytesIO(self._content), output_format="dict", encoding=encoding, **options
                )
                return found, about
        raise self._damaged()

    def columns(
        self, declared: Mapping[str, Column], spellings: Mapping[str, Sequence[str]], optional: Collection[str] = ()
    ) -> dict[str, Cells]:
        required = [key for key in declared if key not in optional]
        wanted = {key: self.header[at] for key, at in locate(self.header, required, optional, self._name).items()}
        most = MAX_CELLS // len(wanted)
        if (self._about.number_rows or 0) <= most:
            found = self._read(usecols=list(wanted.values()), row_limit=most + 1)[0]
            if any(name not in found for name in wanted.values()):
                raise self._damaged()
            if all(len(values) <= most for values in found.values()):
                return {
                    key: self._cells(key, name, found[name], declared[key], spellings.get(key, ()))
                    for key, name in wanted.items()
                }
        raise DataError(f"{self._name} holds more than the limit of {MAX_CELLS:,} declared cells", "save it as Parquet")

    def _cells(self, key: str, stored: str, values: list[Any], column: Column, known: Sequence[str]) -> Cells:
        single = self._about.readstat_variable_types.get(stored) == "float"

        def code(value: Any) -> str:
            # Through its shortest text, a single-precision 0.1 stays 0.1.
            return typed_text(float(str(np.float32(value))) if single and isinstance(value, float) else value)

        labels = {code(value): text for value, text in self._about.variable_value_labels.get(stored, {}).items()}
        if column.numeric and not labels and set(map(type, values)) <= {int, float, type(None)}:
            numbers = np.array(values, np.float32 if single else np.float64)
            return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(values), [None, pa.py_buffer(numbers)])
        codes = {value: code(value) for value in set(values)}
        missing = {*map(loose, column.missing), *map(typed_text, missing_numbers(column))}
        dropped = {one for one, text in labels.items() if {loose(one), loose(text)} & missing}
        labels = {one: text for one, text in labels.items() if one not in dropped and text.strip()}
        where = f"{self._name}, column `{key}`"
        if column.numeric:
            _refuse_unanswered(labels, [codes.get(value, "") for value in values], column, where)
        if labels and _labels_are_meant(labels, set(codes.values()), column, known, where):
            self.by_label.append(key)
            excluded = set(map(loose, column.exclude)) - set(map(loose, labels.values()))
            labels = {one: text for one, text in labels.items() if loose(one) not in excluded}
        else:
            excluded = set(map(loose, column.exclude))
            labels = {one: text for one, text in labels.items() if loose(text) in excluded}
        zeros = _ZEROS.fullmatch(self._about.original_variable_types.get(stored) or "")
        if zeros and column.type == "label":
            labels = {
                one: padded(one, one.zfill(int(zeros[1])), column) for one in codes.values() if one.isdigit()
            } | labels
        texts = {value: "" if one in dropped else labels.get(one, one) for value, one in codes.items()}
        if column.numeric and not any(isinstance(value, str) for value in texts):
            with suppress(pa.ArrowInvalid):  # as text, another column could make thousands of a stored 1.234
                return strings(texts[value] or "nan" for value in values).cast(pa.float64())
        return strings(texts[value] for value in values)


def _refuse_unanswered(labels: Mapping[str, str], codes: Sequence[str], column: Column, where: str) -> None:
    excluded = set(map(loose, column.exclude))
    doubtful = {code for code, text in labels.items() if _NO_ANSWER.search(loose(text))}
    doubtful = {code for code in doubtful if excluded.isdisjoint((code, loose(labels[code])))}
    if (row := next((row for row, code in enumerate(codes, 1) if code in doubtful), None)) is not None:
        raise DataError(
            f"{where}: row {row} has a code whose value label says that it is missing, where a number is declared",
            "list the code under `missing`, or mark it as missing in the file; if it is a value, remove its label",
        )


def _labels_are_meant(
    labels: Mapping[str, str], codes: Collection[str], column: Column, known: Sequence[str], where: str
) -> bool:
    """Whether the declaration speaks of a column's value labels or of its codes."""
    if all(loose(code) == loose(text) for code, text in labels.items()):
        return False
    if column.type == "boolean":
        return any(loose(text) in TRUTH for text in labels.values())
    if column.type != "label":
        # R saves a factor of the doses 0, 5 and 10 as the codes 1, 2 and 3.
        amounts = {code: found[1] for code, text in labels.items() if (found := _QUANTITY.fullmatch(loose(text)))}
        differ = any(number(code, ".") not in (number(t, "."), number(t, ",")) for code, t in amounts.items())
        as_labels = as_codes = int(differ and 2 * len(amounts) >= len(labels))
        if not as_codes:
            return False
    else:
        declared = set(map(loose, column.levels or known))
        as_labels = len(declared & {loose(labels.get(code, code)) for code in (*codes, *labels)})
        as_codes = len(declared & set(map(loose, (*codes, *labels))))
        if as_labels == as_codes and declared.isdisjoint(map(loose, labels.values())):
            return not as_codes and len(set(map(loose, labels.values()))) == len(labels)
    if as_labels == as_codes:
        raise DataError(
            f"{where} is ambiguous: its codes and its value labels differ, and both fit the declaration",
            "save the column without value labels, holding the values that are meant",
        )
    return as_labels > as_codes
