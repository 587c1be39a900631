"""A DataFrame as the bytes of a CSV file, so that it is hashed, read and replayed like any other data."""

import re

from prespec.errors import UsageError
from prespec.tables.cells import EITHER_MARK, number_text


def frame_bytes(frame: object, dataset: str) -> bytes:
    """A named index becomes columns. Numbers keep every digit, and a column of whole ones has no `.0`."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        message = f"the data for `{dataset}` must be a path or a pandas DataFrame, not a {type(frame).__name__}"
        raise UsageError(message, "convert it with `pandas.DataFrame(...)` or `.to_pandas()`")
    if frame.columns.nlevels > 1:
        raise UsageError(f"the DataFrame for `{dataset}` has several rows of column names", "give each column one name")
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    if frame.columns.is_unique:
        frame = frame.infer_objects()
        for name, kind in frame.dtypes.items():
            if pd.api.types.is_object_dtype(kind) or isinstance(kind, pd.CategoricalDtype):
                cells = frame[name].astype(object)
                if any(isinstance(cell, float) for cell in cells.dropna()):
                    numbers = pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float")
                    frame[name] = cells.astype("float64") if numbers else cells.map(_among_texts)
        floats = frame.select_dtypes(["float32", "float64"]).astype("float64")
        whole = (((floats % 1 == 0) & (floats.abs() < 2**53)) | floats.isna()).all()
        frame = frame.astype(dict.fromkeys(whole.index[whole], "Int64"))
    gap = "NaN" if frame.shape[1] == 1 else ""  # an empty line is no row
    if "\r" in (text := frame.to_csv(index=False, na_rep=gap, lineterminator="\n")):
        text = frame.to_csv(index=False, na_rep=gap, lineterminator="\r\n")  # only then is a lone CR quoted
    return text.encode(errors="replace")


def _among_texts(cell: object) -> object:
    """A stored 1.234 gets a fourth decimal, lest a text with a decimal comma make thousands of it."""
    if not isinstance(cell, float):
        return cell
    text = number_text(float(cell))
    return f"{text}0" if re.fullmatch(EITHER_MARK, text) else text or None
