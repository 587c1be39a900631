"""The `init` command. It replaces no file, and writes none until the spec is known to be valid."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from prespec.audit.contacts import record_contact
from prespec.audit.stand_ins import noted_as_revealing
from prespec.errors import DataError, UsageError
from prespec.records.base import Part, digest_of
from prespec.records.git import repository_of
from prespec.records.ignoring import ignore
from prespec.records.project import Project, relative
from prespec.records.writer import known_ledger
from prespec.shipped import shipped
from prespec.spec.files import Files
from prespec.spec.finding import SUFFIXES
from prespec.spec.loading import PathLike, load_files
from prespec.starting import companions, starters
from prespec.starting.quoting import scalar
from prespec.syntax.model import tidy

SCHEMA = ".prespec/spec.schema.json"


class Started(Part):
    spec: str
    template: str | None
    roles: dict[str, str]
    """By column, if it was drafted from a table."""
    look: bool
    """Whether a look at the table was recorded."""
    written: tuple[str, ...]
    notes: tuple[str, ...]
    next: tuple[str, ...]
    """The commands to give next."""


@dataclass(frozen=True)
class _Unwritten(Files):
    """A spec and its inputs, as they will be."""

    planned: Mapping[Path, bytes]

    def read_spec(self, shown: str) -> bytes:
        return self.planned[self.spec]

    def read_frozen(self, written: str) -> bytes:
        return self.planned.get(self.locate(written)) or super().read_frozen(written)


def init(
    spec: PathLike = "spec.yaml",
    *,
    template: str | None = None,
    table: PathLike | None = None,
    sheet: str | None = None,
    outcome: str | None = None,
    treatment: str | None = None,
    workflow: bool = False,
    action: str | None = None,
    witness: str | None = None,
) -> Started:
    """Write a commented spec from a template, or from a table's header. Reading a table's rows is recorded as a look.

    `workflow` also writes the pull-request check, which uses `action`. `witness` is the name of a git remote.
    """
    shown, path = os.fspath(spec), new_spec(spec)
    project = Project.at(path)
    if table is not None and template is not None:
        raise UsageError("a spec starts from a template or from a table, not both", "leave out one")
    if table is None and (sheet, outcome, treatment) != (None, None, None):
        raise UsageError("`--sheet`, `--outcome` and `--treatment` describe a table", "give it with `--from TABLE`")
    beside, notes = _workflow(path, action) if workflow or action else ({}, [])
    beside[project.root / SCHEMA] = (shipped("schemas") / "spec.schema.json").read_bytes()
    if witness is not None:
        companions.check_witness(path, witness)

    roles, looked = dict[str, str](), dict[str, str]()
    if table is None:
        purpose, body = starters.starter(template := starters.DEFAULT if template is None else template)
        purpose += " Change the names and numbers to those of your study."
        beside |= {path.parent / name: content for name, content in starters.inputs_of(template).items()}
    else:
        from prespec.starting.drafting import DATASET, Source, draft

        content, place = _read(Path(table)), relative(Path(table).resolve(), path.parent)
        drafted = draft(Source(content, os.fspath(table), sheet), place, outcome, treatment)
        purpose, body, roles = "Drafted from a table. Check each guess before you lock.", drafted.text, drafted.roles
        notes += drafted.notes
        if drafted.has_rows and noted_as_revealing(digest := digest_of(content)) is None:  # a clone is no sealed file
            looked[DATASET] = digest

    kept = [file for file in beside if os.path.lexists(file)]
    notes += [
        f"`{relative(file, Path.cwd())}` was there already, and is kept." for file in kept if file.suffix != ".json"
    ]
    planned = {path: (_opening(path, project, purpose, witness) + body).encode()}
    planned |= {file: content for file, content in beside.items() if file not in kept}
    loaded = load_files(_Unwritten(path, project, planned), shown)
    if looked:
        record_contact(loaded, known_ledger(project), looked, (), kind="look", command="init")
    if looked and table is not None and (ignoring := ignore(Path(table).resolve(), project, "Sealed data")):
        notes.append(f"`{relative(ignoring, Path.cwd())}` keeps the table out of git, since its outcomes are sealed.")
    _write(planned)
    steps = ["validate", *(["rehearse"] if loaded.plan.spec.rehearsal else []), "lock"]
    return Started(
        spec=shown,
        template=template,
        roles=roles,
        look=bool(looked),
        written=tuple(relative(file, Path.cwd()) for file in planned),
        notes=tuple(notes),
        next=tuple(f"prespec {step} {_argument(shown)}" for step in (*steps, "check", "run")),
    )


def new_spec(spec: PathLike) -> Path:
    """Where the spec will be. Refuses a place that is taken."""
    shown = os.fspath(spec)
    if not shown.lower().endswith(SUFFIXES):
        help = "give a table with `--from TABLE`, and a template with `--template NAME`"
        raise UsageError(f"`{shown}` would be the new spec, so its name must end in `.yaml`", help)
    if os.path.lexists(spec):
        raise UsageError(f"`{shown}` exists already", "name a new file, as in `prespec init other.yaml`")
    return Path(spec).resolve()


def _opening(path: Path, project: Project, purpose: str, witness: str | None) -> str:
    stem = path.parent.name if path.stem == "spec" else path.stem  # the ledger knows a spec by its name
    name = re.sub(r"\W+", "-", tidy(stem)).strip("-")[:100] or "study"
    lines = [
        f"# yaml-language-server: $schema={quote(relative(project.root / SCHEMA, path.parent))}",
        f"# {purpose}",
        "prespec: 1",
        f"name: {scalar(name)}",
        "seed: 1",
        *([f"witness: {scalar(witness)}   # the git remote through which all agree on one run"] if witness else []),
    ]
    return "".join(f"{line}\n" for line in lines)


def _workflow(spec: Path, action: str | None) -> tuple[dict[Path, bytes], list[str]]:
    if (repository := repository_of(spec)) is None:
        raise UsageError("the pull-request check needs a git repository", "make one with `git init`")
    file, known = repository / companions.WORKFLOW, action or companions.installed_action()
    note = f"In `{companions.WORKFLOW}`, replace OWNER with the GitHub account that holds prespec."
    notes = [note] if known in (None, companions.UNKNOWN_ACTION) and not file.exists() else []
    return {file: companions.workflow_using(known or companions.UNKNOWN_ACTION)}, notes


def _read(table: Path) -> bytes:
    try:
        return table.read_bytes()
    except OSError as error:
        raise DataError(f"`{table}` cannot be read: {error.strerror}") from None


def _argument(text: str) -> str:
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def _write(planned: Mapping[Path, bytes]) -> None:
    """The spec goes last, so that after a failure the same command can be given again."""
    for file, content in reversed(list(planned.items())):
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as stream:
                stream.write(content)
        except OSError as error:
            raise UsageError(f"`{file}` cannot be written: {error.strerror}") from None
