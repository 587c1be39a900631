"""Check a spec's joins, groupings and populations against the columns that they name."""

import datetime
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from prespec.errors import Diagnostic, Place, listed, suggestion
from prespec.spec.document import Spec
from prespec.spec.limits import MOST_MISTAKES
from prespec.syntax.conditions import Check, Term, checks, columns_in
from prespec.tables.catalogue import Catalogue
from prespec.tables.declarations import Column, Dataset
from prespec.tables.scope import Scope, UnresolvedError
from prespec.tables.steps import Join

_WRITTEN = {"number": "a number", "label": 'a label, such as `"A"`', "date": "a date, as `2020-01-31`"}


def resolve_preparation(spec: Spec) -> tuple[Spec, list[Diagnostic]]:
    """The spec with each population's dataset written out. It is usable only if there are no mistakes."""
    main, populations = Catalogue(spec.datasets, {}).main, dict(spec.populations)
    whole, found = (
        Scope(dict.fromkeys(populations, next(iter(spec.datasets.values()))) | spec.datasets, {}, main=main),
        list[Diagnostic](),
    )
    for name, population in spec.populations.items():
        scope = whole.at("populations", name)
        with suppress(UnresolvedError):
            populations[name] = population.model_copy(update={"dataset": scope.dataset(population.dataset or None)})
        found += scope.mistakes
        if len(found) >= MOST_MISTAKES:
            break
    catalogue = Catalogue(spec.datasets, populations)
    for stage in (_unknown_partners, _circles, _joins, _groupings, _conditions):
        found = found or list(islice(stage(catalogue), MOST_MISTAKES))
    return spec.model_copy(update={"populations": populations}), found


def _place(name: str, dataset: Dataset, position: int, *at: str) -> Place:
    """One join may be written with no list, and then has no position in the file."""
    return ("datasets", name, "join", *[position] * (len(dataset.join) > 1), *at)


def _unknown_partners(catalogue: Catalogue) -> Iterator[Diagnostic]:
    for name, dataset in catalogue.datasets.items():
        for position, join in enumerate(dataset.join):
            if join.dataset not in catalogue.datasets:
                help = suggestion(join.dataset, catalogue.datasets.keys() - {name})
                place = _place(name, dataset, position, "dataset")
                yield Diagnostic("S101", f"there is no dataset `{join.dataset}` to join", place, help)


def _circles(catalogue: Catalogue) -> Iterator[Diagnostic]:
    if stuck := sorted({*catalogue.datasets, *catalogue.populations}.difference(catalogue.order)):
        seen = [stuck[0]]
        while seen.count(seen[-1]) == 1:
            seen.append(next(parent for parent in catalogue.parents(seen[-1]) if parent in stuck))
        name = seen[-1]
        place = ("datasets", name, "join") if name in catalogue.datasets else ("populations", name, "dataset")
        yield Diagnostic("S105", f"`{name}` is made from itself", place, " needs ".join(seen[seen.index(name) :]))


def _joins(catalogue: Catalogue) -> Iterator[Diagnostic]:
    for name, dataset in catalogue.datasets.items():
        so_far = dataset.as_prepared
        for position, join in enumerate(dataset.join):
            other = catalogue.prepared[join.dataset]
            for code, message, at, help in _join_faults(name, so_far, join, other):
                yield Diagnostic(code, message, _place(name, dataset, position, at), help)
            if join.if_unused == "add" and (position or dataset.long or not set(join.on) >= set(dataset.key)):
                help = "it suits the first join of a table with one row for each partner; else `fail` or `ignore`"
                place = _place(name, dataset, position, "if_unused")
                yield Diagnostic("S105", "an added row would have only a part of its key", place, help)
            so_far = so_far.beside(other)


def _join_faults(name: str, here: Dataset, join: Join, other: Dataset) -> Iterator[tuple[str, str, str, str]]:
    sides = {name: here.declared, join.dataset: other.declared}
    for key in join.on:
        if lacking := [side for side, declared in sides.items() if key not in declared]:
            yield "S101", f"dataset `{lacking[0]}` declares no column `{key}`", "on", suggestion(key, sides[lacking[0]])
            continue
        pair = [declared[key] for declared in sides.values()]
        if any(column.role == "outcome" or column.changed for column in pair):
            yield "S103", f"`{key}` is an outcome or has its values changed, so it is no key", "on", "join on an ID"
        elif _family(pair[0]) != _family(pair[1]):
            message = f"`{key}` has the type {pair[0].type} here, and {pair[1].type} in `{join.dataset}`"
            yield "S103", message, "on", "declare one `type` in both"
        elif pair[1].role == "treatment" and pair[0].role != "treatment":
            yield "S103", f"`{key}` is a treatment in `{join.dataset}`, and not here", "on", "give it that role in both"
    if shared := sorted((sides[name].keys() & sides[join.dataset].keys()).difference(join.on)):
        message = f"both `{name}` and `{join.dataset}` have {listed(shared)}"
        yield "S105", message, "dataset", "declare it in one of them; or add it to `on`, so that the two must agree"
    if other.long:
        message = f"`{join.dataset}` has a row for each feature, so no row can have one partner in it"
        yield "S105", message, "dataset", f"put the `join` in `{join.dataset}`"


def _groupings(catalogue: Catalogue) -> Iterator[Diagnostic]:
    for name, dataset in catalogue.datasets.items():
        prepared = catalogue.prepared[name]
        for section in ("columns", "column_sets"):
            for key, column in getattr(dataset, section).items():
                scope = Scope(catalogue.prepared, {}, place=("datasets", name, section, key))
                named = [("centre", by) for by in (column.centre.by if column.centre else ())]
                named += [("pool", column.pool.unit)] if column.pool and column.pool.unit else []
                for option, other in named:
                    scope.column(name, other, option, role="design")
                    if (group := prepared.declared.get(other)) and (group.centre or (group.pool and option == "pool")):
                        scope.report("S103", f"`{other}` is changed in the same step, so it cannot group rows", option)
                if column.pool and not column.pool.unit and prepared.long:
                    message = "in a table with a `feature`, the number of rows depends on what was measured"
                    scope.report("S102", message, "pool", help="say what to count, as in `unit: sample`")
                yield from scope.mistakes


def _conditions(catalogue: Catalogue) -> Iterator[Diagnostic]:
    for name, population in catalogue.populations.items():
        scope = Scope(catalogue.prepared, {}, place=("populations", name))
        declared = catalogue.prepared[name].declared
        for check in checks(population.where):
            before = len(scope.mistakes)
            for term in columns_in(check):
                _check_column(scope, population.dataset, check, term)
            if len(scope.mistakes) == before:
                _check_types(scope, population.dataset, check, declared)
        yield from scope.mistakes


def _check_column(scope: Scope, dataset: str, check: Check, term: Term) -> None:
    declared, name = scope.datasets[dataset].declared, term.text
    if term is not check.column and (name not in declared or check.operator == "in"):
        message = f"`{name}` is read as a column here, and cannot be one"
        scope.report("S101", message, "where", help=f'a label needs quotes: `"{name}"`', offset=term.offset)
    elif name not in declared:
        scope.column(dataset, name, "where", offset=term.offset)
    elif declared[name].role == "outcome":
        message = f"a population cannot be chosen by the outcome `{name}`"
        scope.report("S103", message, "where", help="choose it by what was known beforehand", offset=term.offset)
    elif declared[name].transform or declared[name].centre:
        help = "leave it as it is, and change a copy that is made with `from`"
        message = f"`{name}` is transformed or centred, so the scale of this comparison is in doubt"
        scope.report("S103", message, "where", help=help, offset=term.offset)


def _check_types(scope: Scope, dataset: str, check: Check, declared: Mapping[str, Column]) -> None:
    name, family = check.column.text, _family(declared[check.column.text])
    if not check.operator and family != "boolean":
        message = f"`{name}` is not true or false"
        scope.report("S103", message, "where", help="compare it with something", offset=check.column.offset)
    elif check.operator[:1] in ("<", ">") and family in ("label", "boolean"):
        help = "use `==`, `!=` or `in [...]`, or declare `type: number`"
        scope.report("S103", f"the values of `{name}` have no order", "where", help=help, offset=check.column.offset)
        return
    for term in check.against:
        if not (_family(declared[term.text]) == family if term.kind == "column" else _suits(term, family)):
            message = f"`{name}` has the type {declared[name].type}, and cannot be compared with `{term}`"
            help = f"write {_WRITTEN.get(family, '`true` or `false`')}"
            scope.report("S103", message, "where", help=help, offset=term.offset)
        elif family == "label" and term.kind != "column":
            scope.label(dataset, name, term.text, "where")


def _family(column: Column) -> str:
    return "number" if column.numeric else column.type


def _suits(term: Term, family: str) -> bool:
    if family == "date":
        with suppress(ValueError):
            return datetime.date.fromisoformat(term.text).isoformat() == term.text
        return False
    if family == "boolean":
        return term.kind == "boolean" or (term.kind == "number" and term.text in ("0", "1"))
    return term.kind == "number" or (family == "label" and term.kind == "text")
