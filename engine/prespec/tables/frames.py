"""A DataFrame as the bytes of a CSV file, so that it is hashed, read and replayed like any other data."""

from prespec.errors import UsageError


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
        floats = frame.select_dtypes(["float32", "float64"]).astype("float64")
        whole = (((floats % 1 == 0) & (floats.abs() < 2**53)) | floats.isna()).all()
        frame = frame.astype(dict.fromkeys(whole.index[whole], "Int64"))
    return frame.to_csv(index=False, lineterminator="\n").encode(errors="replace")
