"""The layout of the rows, for the figures of a plan that has not run. No sealed file is parsed."""

from typing import TYPE_CHECKING

from prespec.analyses.drawing import design_columns
from prespec.audit.contacts import with_witnessed
from prespec.audit.data import DataFile, Given, check_names, fetch_given, read_file
from prespec.audit.guarding import sealed_stand_in, unopened_inputs
from prespec.errors import RefusedError, UsageError
from prespec.reporting.subject import Subject, stay_sealed
from prespec.spec.loading import Draft, load
from prespec.tables.freezing import thaw_dataset

if TYPE_CHECKING:
    from prespec.tables.table import Table


def layouts(subject: Subject, given: Given) -> dict[str, "Table"]:
    """The columns that the figures ask for, of each dataset that is open or has a stand-in."""
    frozen, spec = subject.frozen, subject.frozen.plan.spec
    check_names(given, spec.datasets)
    wanted: dict[str, set[str]] = {}
    for analysis in spec.analyses.values():
        for name, columns in design_columns(analysis).items():
            wanted.setdefault(name, set()).update(columns)
    catalogue = frozen.plan.catalogue
    if given.keys() - {file for name in wanted for file in catalogue.files(name)}:
        raise stay_sealed(spec.name)
    if copied := sorted(given.keys() - spec.sealed.keys()):
        raise UsageError(f"dataset `{copied[0]}` is open, so its own rows are used", "leave out its `--data`")
    known = sorted(name for name in wanted if spec.sealed.keys() & catalogue.files(name) <= given.keys())
    if not known:
        return {}
    if isinstance(frozen, Draft):
        for key, held in unopened_inputs(frozen, subject.ledger):
            raise _sealed(spec.path_of(key), held.holder)
    files = _stand_ins(subject, given) if given else {}

    from prespec.audit.evaluating import prepare_all
    from prespec.tables.preparing import without_excluded
    from prespec.tables.reading import read_table

    tables = {}
    for name in known:
        if name not in spec.datasets or not spec.datasets[name].plain:  # then a stand-in needs every declared column
            read = {
                one: read_file(frozen.plan, one, files[one])[0]
                if one in files
                else thaw_dataset(frozen.inputs[f"datasets.{one}"], spec.datasets[one])
                for one in catalogue.files(name)
            }
            tables[name] = prepare_all(frozen.plan, read)[name].table
            continue
        declared = {column: spec.datasets[name].declared[column] for column in sorted(wanted[name])}
        part = spec.datasets[name].model_copy(update={"columns": declared, "column_sets": {}})
        if file := files.get(name):
            table, _ = read_table(file.content, declared, name=file.shown, sheet=part.sheet)
        else:
            part = spec.datasets[name]  # nothing in it is secret, so every exclusion and missing value can count
            table = thaw_dataset(frozen.inputs[f"datasets.{name}"], part)
        tables[name] = without_excluded(table, part)[0]
    return tables


def _stand_ins(subject: Subject, given: Given) -> dict[str, DataFile]:
    if subject.place.is_dir():
        raise UsageError("a lock's folder takes no `--data` before its run", "give the spec's file instead")
    draft = subject.frozen if isinstance(subject.frozen, Draft) else load(subject.place)
    ledger = with_witnessed(draft, subject.ledger)
    files = {name: fetch_given(name, given) for name in given}
    for name, file in files.items():
        if held := sealed_stand_in(draft, ledger, name, file):
            raise _sealed(file.shown, held.holder)
    return files


def _sealed(shown: str, holder: str) -> RefusedError:
    return RefusedError(
        f"`{shown}` is sealed data of `{holder}`", "before the run, a layout must come from a clone or a design table"
    )
