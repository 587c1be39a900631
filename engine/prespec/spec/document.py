"""The model of a whole spec: the single source of `schemas/` and of the spec reference."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.base import Analysis
from prespec.analyses.estimands import EstimandOrText
from prespec.analyses.priors import Prior
from prespec.analyses.registry import ANALYSES
from prespec.gates.base import Gate
from prespec.gates.registry import GATES
from prespec.syntax.direction import Neutral
from prespec.syntax.model import Count, Digest, FilePath, Identifier, Model, Slug, Text, as_list, invalid
from prespec.syntax.rules import RuleText
from prespec.tables.declarations import Dataset, Panel
from prespec.tables.steps import Population

Rules = Annotated[
    tuple[RuleText, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str), Field(min_length=1)
]


class Decision(Model):
    """The rule that turns statistics into a verdict. An undefined statistic is unknown, and unknown never passes."""

    pass_if: Rules = Field(description="PASS if all of these hold.")
    fail_if: Rules | None = Field(
        None, description="Otherwise FAIL if all of these hold; by default, if `pass_if` is false. Else INCONCLUSIVE."
    )
    secondary: dict[Slug, Rules] = Field(
        default_factory=dict, description="Further claims by name, each a list of rules, judged only after PASS."
    )


class Amends(Model):
    """Names the lock that this spec replaces, and retires it."""

    lock: Annotated[Digest, Neutral()] = Field(description="The digest of the lock to retire.")
    reason: Annotated[Text, Neutral()] = Field(description="What changed, and why.")


class Document(Model):
    """A file frozen with the spec, such as a protocol. `name: path` is short for `name: {path: path}`."""

    path: Annotated[FilePath, Neutral()] = Field(
        description="The file, relative to the spec. It must lie inside the project."
    )


def _version(number: int) -> int:
    if number != 1:
        raise invalid(f"this release reads `prespec: 1`, not {number}", "upgrade prespec, if the spec is newer")
    return number


def _remote(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}", name):
        raise invalid("the witness is the name of a git remote, never an address", "for example, `witness: origin`")
    return name


def _named(given: Any) -> Any:
    paths = as_list(given)
    listed = isinstance(paths, list | tuple) and all(isinstance(path, str) for path in paths)
    return {path: path for path in paths} if listed else given


DocumentOrPath = Annotated[
    Document,
    BeforeValidator(
        lambda given: {"path": given} if isinstance(given, str) else given, json_schema_input_type=Document | str
    ),
]
Documents = Annotated[
    dict[Text, DocumentOrPath],
    BeforeValidator(_named, json_schema_input_type=dict[str, DocumentOrPath] | list[str] | str),
]


class Spec(Model):
    """An analysis and its decision rule, written down before the outcomes are seen."""

    prespec: Annotated[int, AfterValidator(_version)] = Field(description="The version of the spec format: 1.")
    name: Slug = Field(description="The audit's name. The ledger knows a spec by it.")
    question: Annotated[Text | None, Neutral()] = Field(
        None, description="The question that the audit answers, in words."
    )
    estimand: EstimandOrText = Field(
        None, description="What the decision is about, for the report to print. An analysis may also have its own."
    )
    seed: Count = Field(description="Every random stream is derived from it.")
    datasets: dict[Identifier, Dataset] = Field(min_length=1, description="The tables of data, by name.")
    populations: dict[Identifier, Population] = Field(
        default_factory=dict, description="Subsets of the datasets' rows, by name."
    )
    panels: dict[Slug, Panel] = Field(default_factory=dict, description="Frozen lists of features, by name.")
    documents: Documents = Field(
        default_factory=dict, description="Other files to freeze: a list, or a mapping by name."
    )
    priors: dict[Slug, Prior] = Field(default_factory=dict, description="Prior trees for variances, by name.")
    gates: dict[Slug, Annotated[Gate, GATES]] = Field(
        default_factory=dict, description="Preconditions, by name. If any fails, no analysis starts."
    )
    analyses: dict[Identifier, Annotated[Analysis, ANALYSES]] = Field(
        min_length=1, description="The analyses, by name."
    )
    decision: Decision | None = Field(None, description="Needed to lock. A spec without one can only be explored.")
    rehearsal: Annotated[Assumptions | None, Neutral()] = Field(None, description="Assumptions for `rehearse`.")
    amends: Amends | None = Field(None, description="Needed to lock a spec that has changed since it was locked.")
    post_hoc: Text | None = Field(
        None, description="Why this lock runs although its data were opened. Its result says `prespecified: false`."
    )
    witness: Annotated[Text, AfterValidator(_remote)] | None = Field(
        None, description="The name of a git remote through which all checkouts agree on one run."
    )

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if shared := sorted(self.datasets.keys() & self.analyses.keys()):
            raise invalid(f"`{shared[0]}` names both a dataset and an analysis", "rename one", at="analyses")
        if shared := sorted(self.populations.keys() & {*self.datasets, *self.analyses}):
            message = f"`{shared[0]}` names a population, and also a dataset or an analysis"
            raise invalid(message, "rename one", at="populations")
        return self

    @property
    def sealed(self) -> dict[str, Dataset]:
        return {name: dataset for name, dataset in sorted(self.datasets.items()) if dataset.sealed}

    @property
    def run_order(self) -> list[str]:
        """The analyses by name, but each after those that it reads. Of a cycle, the first finds its source missing."""
        order: dict[str, None] = {}
        waiting = {name: analysis.reads() for name, analysis in sorted(self.analyses.items())}
        while waiting:
            for name in [name for name, reads in waiting.items() if waiting.keys().isdisjoint(reads)] or list(waiting):
                order[name] = None
                del waiting[name]
        return list(order)

    def path_of(self, key: str) -> str:
        """The file of an input such as `panels.top20`."""
        section, _, name = key.partition(".")
        if section == "analyses":
            name, _, place = name.partition(".")
            return self.analyses[name].files()[tuple(place.split("."))].path
        part: Dataset | Panel | Document = getattr(self, section)[name]
        return part.path
