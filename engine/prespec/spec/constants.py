"""Which columns a spec holds to one value, by their `levels` or by a population's condition. It may miss some."""

from typing import NamedTuple, Self

from prespec.syntax.conditions import Check, Condition, Term, checks
from prespec.tables.catalogue import Catalogue
from prespec.tables.declarations import Column


class _Values(NamedTuple):
    """These values, or all but these."""

    listed: frozenset[str | float] = frozenset()
    all_but: bool = True

    def others(self) -> Self:
        return self._replace(all_but=not self.all_but)

    def both(self, other: "_Values") -> "_Values":
        if self.all_but and other.all_but:
            return _Values(self.listed | other.listed)
        some, rest = (other, self) if self.all_but else (self, other)
        return _Values(some.listed - rest.listed if rest.all_but else some.listed & rest.listed, False)


def constant_columns(catalogue: Catalogue, name: str) -> set[str]:
    """The columns, as the files name them, that have one value in all rows of a dataset or population."""
    conditions = [catalogue.populations[one].where for one in catalogue.lineage(name) if one in catalogue.populations]
    tested = {check.column.text for condition in conditions for check in checks(condition)}
    found = set()
    for key, column in catalogue.prepared[name].declared.items():
        values = _declared(column)
        for condition in conditions if key in tested else ():
            values = values.both(_allowed(condition, key, column, wanted=True))
        if not values.all_but and len(values.listed) <= 1 and _tells_its_source(column, values):
            found.add(column.source or key)
    return found


def _declared(column: Column) -> _Values:
    if column.type == "boolean":
        return _Values(frozenset((0.0, 1.0)), False)
    return _Values(frozenset(column.levels), False) if column.levels else _Values()


def _tells_its_source(column: Column, values: _Values) -> bool:
    """A pooled label, or a truth, may stand for several labels of the file."""
    if column.pool:
        return column.pool.into not in values.listed
    return len(column.true_if if 1 in values.listed else column.false_if) <= 1


def _allowed(condition: Condition, name: str, column: Column, *, wanted: bool) -> _Values:
    """The values that the column may have in a row for which the condition is `wanted`."""
    if isinstance(condition, Check):
        against = condition.against or (Term("boolean", "true"),)
        literal = condition.operator in ("", "==", "!=", "in") and all(term.kind != "column" for term in against)
        if condition.column.text != name or not literal:
            return _Values()
        return _Values(frozenset(_value(term, column) for term in against), (condition.operator == "!=") == wanted)
    if condition.word == "not":
        return _allowed(condition.parts[0], name, column, wanted=not wanted)
    every, values = (condition.word == "and") == wanted, _Values()
    for part in condition.parts:
        allowed = _allowed(part, name, column, wanted=wanted)
        values = values.both(allowed if every else allowed.others())
    return values if every else values.others()


def _value(term: Term, column: Column) -> str | float:
    if column.type in ("label", "date"):
        return term.text
    return float(term.text == "true" if term.kind == "boolean" else term.text)
