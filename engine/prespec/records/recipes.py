"""The recipe of a run: all that is needed to do it again and to compare."""

from typing import Literal

from pydantic import Field

from prespec.records.base import Part, Record, Sha256


class Source(Part):
    access: Literal["sealed", "open"] = Field(description="Whether it was sealed, or frozen in the lock.")
    digest: Sha256 = Field(description="The digest of the bytes that were parsed.")
    reading: dict[str, str | int] = Field(description="How the file was read: its format, separator and so on.")


class Step(Part):
    step: Literal["prepare", "gates", "analysis", "decision"] = Field(description="What was done.")
    name: str | None = Field(None, description="The dataset or analysis.")
    rows_in: int | None = Field(None, description="Rows that it was given.")
    dropped: dict[str, int] = Field(default_factory=dict, description="Rows that it left out, by reason.")
    rows_out: int | None = Field(None, description="Rows that it kept.")
    stream: int | None = Field(None, description="The key of its random stream under the spec's seed.")
    outputs: dict[str, Sha256] = Field(default_factory=dict, description="The digest of each thing that it made.")


class Recipe(Record):
    """The manifest of a run."""

    schema_name = "recipe"

    name: str = Field(description="The spec's name.")
    lock: Sha256 = Field(description="The lock that was run.")
    claim: Sha256 = Field(description="The ledger event that began the run.")
    seed: int = Field(description="The spec's seed.")
    data: dict[str, Source] = Field(description="Each dataset.")
    versions: dict[str, str] = Field(description="The platform, and the versions of Python and the libraries.")
    steps: tuple[Step, ...] = Field(description="What was done, in order.")
    result: Sha256 = Field(description="The digest of `result.json`.")
