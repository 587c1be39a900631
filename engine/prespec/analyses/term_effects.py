"""Where a model's planted effect goes: on the term, coefficient or contrast that the decision reads."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prespec.analyses.assumptions import Assumptions
from prespec.analyses.contrasts import Contrasted, Target
from prespec.analyses.formulas import known_levels
from prespec.analyses.planting import Needs, Setting
from prespec.errors import UsageError, joined, suggestion
from prespec.syntax.terms import Formula
from prespec.tables.cells import number_text
from prespec.tables.declarations import Dataset
from prespec.tables.table import Coded, Mask, Numbers, Table

Score = Callable[[Table], Numbers]


def formula_needs(formula: Formula, dataset: Dataset, assumed: Assumptions, groups: Sequence[str] = ()) -> Needs:
    """`groups` are the columns of random terms or clusters, the coarsest first."""
    factors, declared = known_levels(formula, dataset), dataset.declared
    treatments = [name for name in factors if declared[name].role == "treatment"]
    counted = set(assumed.n) if isinstance(assumed.n, dict) else set()
    group = min(treatments, key=lambda name: (counted.isdisjoint(factors[name]), name in assumed.crossed), default=None)
    blocks = [name for name in factors if declared[name].role == "design" and not assumed.n]
    unit = next(iter([*groups, *blocks]), None)
    is_subject = assumed.n and assumed.crossed and unit in dataset.key
    keyed = [one.name for one in formula.predictors if one.name in dataset.key]
    required = (name for name in dict.fromkeys([*factors, *groups, *keyed]) if declared[name].type != "boolean")
    return Needs(group, (), unit, {}, tuple(name for name in required if not (is_subject and name == unit)))


@dataclass(frozen=True)
class Pattern:
    """An effect of 1 moves each row by the product of its scores."""

    scores: Mapping[str, Score]
    words: str
    target: Target | None
    step: float = 1
    """How much of an effect moves the rows by about 1."""

    def of(self, rows: Table) -> Numbers:
        return np.asarray(math.prod(score(rows) for score in self.scores.values()))

    def unmoved(self, setting: Setting) -> Mask:
        """The rows that give a pilot's baseline. A covariate's slope has no reference group, so there it is all."""
        declared, rows = setting.dataset.declared, self.of(setting.table) == 0
        grouped = any(declared[name].role != "covariate" or not declared[name].numeric for name in self.scores)
        return rows if grouped and rows.any() else np.ones(len(rows), bool)


def pattern(formula: Formula, setting: Setting, options: Contrasted | None = None) -> Pattern:
    terms = {term.label: [variable.name for variable in term.variables] for term in formula.terms}
    factors = {name: _levels(setting.table, name, of) for name, of in known_levels(formula, setting.dataset).items()}
    for name, label in options.reference.items() if options else ():
        factors[name] = tuple(dict.fromkeys([label, *factors[name]]))
    targets = {target.key: target for target in (options.targets() if options else ()) if target.is_effect}
    stated = setting.assumed.term
    if stated and stated not in terms | targets:
        raise UsageError(f"the model has no term or contrast `{stated}`", suggestion(stated, terms | targets))
    treatments = set(setting.dataset.with_role("treatment"))
    keys = [stated, *(reference.statistic.partition("[")[2][:-1] for reference in setting.read)]
    keys += [label for label, names in terms.items() if treatments.intersection(names)]
    if (key := next((key for key in keys if key in terms or key in targets), None)) is None:
        raise UsageError("no term of the model is a treatment, or is read by a rule", "name one as `rehearsal.term`")
    target = targets.get(key)
    if target and target.at is not None:
        return _of_contrast(target, factors, list(terms.values()), setting)
    scores, parts, step = {}, [], 1.0
    for name in (target.columns or ()) if target else terms[key]:
        if name not in factors:
            scores[name] = _slope(name)
            parts.append(f"for each unit of {name}")
            step /= setting.assumed.sd.get(name) or float(np.nanstd(setting.table.numbers(name))) or 1
            continue
        levels = factors[name]
        named = [level for level in levels if target and f":{name}={level}:" in f":{key}:"]
        spaced = dict(zip(levels, np.linspace(0, 1, len(levels)).tolist(), strict=True))
        scores[name] = _by_level(name, {named[0]: 1} if named else spaced)
        many = f"between the extremes of the {len(levels):,} evenly spaced levels of {name}"
        parts.append(f"of {(named or levels)[-1]} against {levels[0]}" if named or len(levels) == 2 else many)
    return Pattern(scores, (" and " if len(parts) > 1 else "").join(parts), target, step)


def _of_contrast(
    target: Target, factors: Mapping[str, tuple[str, ...]], terms: Collection[list[str]], setting: Setting
) -> Pattern:
    """At a visit, the effect grows evenly from nothing at the first one, if the model can follow that."""
    assert target.at is not None
    assert target.columns
    group, weights = target.columns[0], target.at[target.columns[0]]
    assert isinstance(weights, Mapping)
    if len(set(weights.values())) == 2:  # one side against another: any other level is like the reference
        moved = {label: 1 / sum(w for w in weights.values() if w > 0) for label, w in weights.items() if w > 0}
    else:
        moved = {label: weight / sum(w * w for w in weights.values()) for label, weight in weights.items()}
    scores = {group: _by_level(group, moved)}
    for name, at in target.at.items():
        if name == group or not any({name, group} <= set(term) for term in terms):
            continue
        visits = setting.in_turn(name, factors.get(name, ()))
        if isinstance(at, str) and (last := [*visits, at].index(at)):
            scores[name] = _by_level(name, {level: min(i / last, 1) for i, level in enumerate(visits)})
        elif isinstance(at, float) and (first := float(np.nanmin(setting.table.numbers(name)))) < at:
            scores[name] = _ramp(name, first, at)
    growing = f", growing from nothing at the first {joined(sorted(scores.keys() - {group}))}" * (len(scores) > 1)
    return Pattern(scores, f"for {target.label}{growing}", target)


def _coded(table: Table, name: str) -> Coded:
    if isinstance(values := table.columns[name], Coded):
        return values
    distinct, codes = np.unique(values, return_inverse=True)
    return Coded(codes.astype(np.int32), tuple(map(number_text, distinct.tolist())))


def _levels(table: Table, name: str, declared: tuple[str, ...]) -> tuple[str, ...]:
    return declared or tuple(filter(None, _coded(table, name).counts()))


def _by_level(name: str, scores: Mapping[str, float]) -> Score:
    spelt = {{"false": "0", "true": "1"}.get(label, label): score for label, score in scores.items()} | dict(scores)
    return lambda rows: np.array([*spelt.values(), 0])[_coded(rows, name).positions_in(spelt)]


def _slope(name: str) -> Score:
    """From zero, unless that is far from the data and would only move the mean."""

    def score(rows: Table) -> Numbers:
        values = rows.numbers(name)
        return np.nan_to_num(values - float(np.clip(0, np.nanmin(values), np.nanmax(values))))

    return score


def _ramp(name: str, first: float, last: float) -> Score:
    return lambda rows: np.nan_to_num(rows.numbers(name) - first) / (last - first)
