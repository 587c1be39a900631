"""The spec reference, as Markdown, from the models' own descriptions."""

import inspect
import re
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from prespec.analyses.base import Analysis
from prespec.analyses.priors import Prior, VariancePrior, WeightPrior
from prespec.analyses.registry import ANALYSES
from prespec.gates.base import Gate
from prespec.gates.registry import GATES
from prespec.spec.document import Amends, Decision, Document, Spec
from prespec.syntax.model import Model
from prespec.tables.declarations import Column, ColumnSet, Dataset, Panel

_OPENING = """# Spec reference

<!-- Generated from the models by `make generated`. -->

A spec is one YAML file. Unknown and repeated keys are errors, the order of keys means nothing, and a value is read as
its field's type asks, so `NO` and `007` stay text. Paths are relative to the spec. [Rules and verdicts](rules.md)
explains `decision`, and [Gates](gates.md) the gates that are added for you. For completion in an editor, start the
file with `# yaml-language-server: $schema=PATH/schemas/spec.schema.json`.
"""


def reference_page() -> str:
    parts: dict[str, type[Model]] = {
        "The top level": Spec,
        "`datasets.NAME`": Dataset,
        "`datasets.NAME.columns.NAME`": Column,
        "`datasets.NAME.column_sets.NAME`": ColumnSet,
        "`panels.NAME`": Panel,
        "`documents.NAME`": Document,
        "`priors.NAME`": Prior,
        "`priors.NAME.weights.SPLIT`": WeightPrior,
        "`priors.NAME.variances.ROOT`": VariancePrior,
        **{f"Gate `{kind}`": GATES.model(kind) for kind in sorted(GATES.homes)},
        **{f"Analysis [`{kind}`](kinds/{kind}.md)": ANALYSES.model(kind) for kind in sorted(ANALYSES.homes)},
        "`decision`": Decision,
        "`amends`": Amends,
    }
    sections: dict[type[Model], str] = {}
    for title, model in parts.items():
        sections[model] = _section(title, model)
        sections |= _inner_sections(title, model, {*parts.values(), *sections, Gate, Analysis})
    return _OPENING + "".join(sections.values())


def _inner_sections(title: str, model: type[Model], told: set[type[Model]]) -> dict[type[Model], str]:
    """The models within its fields, each where it is first met."""
    sections: dict[type[Model], str] = {}
    within = "" if model is Spec else " of " + re.sub(r"\[|\]\(.*?\)", "", title).replace("Analysis", "analysis")
    for name, field in model.model_fields.items():
        for inner in _models(field.annotation):
            if inner not in told and inner not in sections:
                heading = f"`{field.alias or name}`{within}"
                sections[inner] = _section(heading, inner)
                sections |= _inner_sections(heading, inner, {*told, *sections})
    return sections


def _models(annotation: Any) -> Iterator[type[Model]]:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for part in get_args(annotation):
        yield from _models(part)


def _section(title: str, model: type[Model]) -> str:
    inherited = (
        Column.model_fields if model is ColumnSet else {"kind": None} if model is Spec else Analysis.model_fields
    )
    rows = [
        f"| `{field.alias or name}` | {_default(field)} | {field.description}{_choices(field.annotation)} |\n"
        for name, field in model.model_fields.items()
        if name not in inherited
    ]
    about = inspect.cleandoc(model.__doc__ or "") + (
        " It also takes every key of a column." if model is ColumnSet else ""
    )
    return f"\n## {title}\n\n{about}\n\n| key | default | meaning |\n|---|---|---|\n{''.join(rows)}"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return (
        "" if default in (None, "", (), {}) else f"`{str(default).lower() if isinstance(default, bool) else default}`"
    )


def _choices(annotation: Any) -> str:
    choices = get_args(annotation) if get_origin(annotation) is Literal else ()
    return f" One of {', '.join(f'`{choice}`' for choice in choices)}." if len(choices) > 1 else ""
