"""The `validate` command."""

import os

from prespec.audit.open_gates import refuse_doomed
from prespec.errors import Diagnostic, SpecError
from prespec.records.base import Part
from prespec.spec.loading import PathLike, load


class ValidSpec(Part):
    spec: str
    name: str
    lockable: bool
    """False where there is no `decision`."""
    warnings: tuple[Diagnostic, ...]


class Validation(Part):
    valid: bool = True
    specs: tuple[ValidSpec, ...]


def validate(*specs: PathLike) -> Validation:
    """Check specs against the schema, their own cross-references and frozen inputs, and for rules that can never pass.

    Reads no sealed data. Raises `SpecError`, with the mistakes of every spec given.
    """
    valid, mistakes = [], list[Diagnostic]()
    for path in specs:
        try:
            refuse_doomed(draft := load(path))
        except SpecError as error:
            mistakes += error.diagnostics
            continue
        spec = draft.plan.spec
        valid.append(
            ValidSpec(spec=os.fspath(path), name=spec.name, lockable=spec.decision is not None, warnings=draft.warnings)
        )
    if mistakes:
        raise SpecError(mistakes)
    return Validation(specs=tuple(valid))
