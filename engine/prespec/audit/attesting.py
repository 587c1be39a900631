"""The `statement` command: a recorded recipe as an in-toto Statement, version 1, for other tools to sign."""

import json
from typing import Any

from pydantic import ConfigDict, Field

from prespec.audit.exporting import write_export
from prespec.audit.matching import find_lock
from prespec.audit.verifying import verify
from prespec.errors import RefusedError, UsageError
from prespec.records.base import Part, bare
from prespec.records.runs import read_run
from prespec.spec.loading import PathLike


class Subject(Part):
    name: str
    """A path from the project's root."""
    digest: dict[str, str]


class Statement(Part):
    """`model_dump` gives the in-toto names."""

    model_config = ConfigDict(serialize_by_alias=True)

    type: str = Field("https://in-toto.io/Statement/v1", serialization_alias="_type")
    subject: tuple[Subject, ...]
    predicate_type: str = Field("urn:prespec:recipe:v1", serialization_alias="predicateType")
    predicate: dict[str, Any]
    """The recipe, as recorded."""

    @property
    def text(self) -> str:
        return json.dumps(self.model_dump(mode="json"), indent=2, allow_nan=False) + "\n"


def statement(spec: PathLike, *, out: PathLike | None = None) -> Statement:
    """Verify the records, then state how a spec's result was made. Reads no data. `out` gets it as JSON."""
    match = find_lock(spec)
    project, decided = match.project, match.ledger.verdict(match.locked.lock)
    if decided is None:
        raise UsageError(f"`{match.locked.name}` has no verdict, and so no recipe", "that takes `prespec run`")
    verify(spec)
    run = project.run_folder(decided.claim)
    if not run.is_dir():
        help = "bring in the branch that holds it, or restore `locks/`"
        raise RefusedError(f"the result of `{decided.name}` is on another branch or checkout", help)
    files = {
        run / "result.json": decided.result,
        run / "recipe.json": decided.recipe,
        project.lock_folder(decided.lock) / "lock.json": decided.lock,
    }
    stated = Statement(
        subject=tuple(Subject(name=project.relative(path), digest={"sha256": bare(d)}) for path, d in files.items()),
        predicate=json.loads(read_run(project, decided)[1]),
    )
    if out is not None:
        write_export(project, out, stated.text.encode())
    return stated
