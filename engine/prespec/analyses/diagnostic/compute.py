"""Judge a marker against the truth."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.chaining import values_of
from prespec.analyses.diagnostic.options import CELLS, Diagnostic
from prespec.analyses.endpoints import recorded
from prespec.errors import counted
from prespec.stats.endpoints.accuracy import diagnostic_accuracy
from prespec.stats.endpoints.delong import delong, delong_difference
from prespec.stats.endpoints.estimates import Estimate
from prespec.stats.roc import roc_curve
from prespec.tables.table import Coded, Mask, Numbers, Table, present

_SIGNS = {"higher": 1, "lower": -1, None: 1}


def compute(options: Diagnostic, inputs: Inputs) -> Computed:
    table = inputs.tables[options.dataset]
    case, reference = _classes(options, table)
    known, classed, scores = present(table.columns[options.truth]), case | reference, _scores(options, inputs)
    gaps = np.isnan(scores) & classed[:, None]
    if options.if_missing != "drop":
        positive = {"positive": True, "negative": False, "wrong": reference[:, None]}[options.if_missing]
        scores = np.where(gaps, np.where(np.asarray(positive), np.inf, -np.inf), scores)
    # With no value at all there is no marker to judge, whatever the missing ones would count as.
    used = classed & ~np.isnan(scores).any(axis=1) & ~gaps[classed].all(axis=0).any()
    cases, references = scores[used & case], scores[used & reference]
    found = _areas(options, cases, references)
    counts = _cells(options, cases[:, 0], references[:, 0])
    if counts:
        found |= vars(diagnostic_accuracy(**counts, interval=options.interval, **vars(options.inference)))  # type: ignore[arg-type]
    counts |= {"n_case": len(cases), "n_reference": len(references)}
    dropped = {
        "the truth is missing": ~known,
        "neither case nor reference": known & ~classed,
        "a marker is missing": classed & ~used,
    }
    return Computed(
        recorded({**found, **counts}, options.offers(inputs.panels, {})),
        int(used.sum()),
        {why: int(rows.sum()) for why, rows in dropped.items()},
        notes=tuple(_notes(options, found, counts, int(gaps[used].any(axis=1).sum()))),
        tables={"roc": _curves(options, cases, references)},
    )


def _classes(options: Diagnostic, table: Table) -> tuple[Mask, Mask]:
    truth = table.columns[options.truth]
    if isinstance(truth, Coded):
        position = truth.positions_in(filter(None, (options.case, options.reference)))
        return position == 0, position == 1
    return truth == 1, truth == 0


def _scores(options: Diagnostic, inputs: Inputs) -> Numbers:
    """A column for each marker, signed so that larger speaks for a case."""
    table = inputs.tables[options.dataset]
    columns = [
        table.numbers(name) if name in table.columns else values_of(name, inputs) for name in options.markers.values()
    ]
    signs = [_SIGNS[options.direction], _SIGNS[options.comparator_direction]]
    return np.column_stack([sign * column for sign, column in zip(signs, columns, strict=False)])


def _areas(options: Diagnostic, cases: Numbers, references: Numbers) -> dict[str, Estimate]:
    inference = vars(options.inference)
    found = {
        name: delong(cases[:, marker], references[:, marker], interval=options.auc_interval, **inference)
        for marker, name in enumerate(("auc", "comparator_auc")[: cases.shape[1]])
    }
    return found | ({"difference": delong_difference(cases, references, **inference)} if options.comparator else {})


def _cells(options: Diagnostic, cases: Numbers, references: Numbers) -> dict[str, int]:
    if options.threshold is None:
        return {}
    beyond = np.greater_equal if options.at_threshold == "positive" else np.greater
    true, false = (
        int(beyond(scores, _SIGNS[options.direction] * options.threshold).sum()) for scores in (cases, references)
    )
    return dict(zip(CELLS, (true, len(cases) - true, false, len(references) - false), strict=True))


def _curves(options: Diagnostic, cases: Numbers, references: Numbers) -> Table:
    # An infinite score stands for a missing one, which `roc_curve` would leave out.
    curves = [roc_curve(*map(np.nan_to_num, pair)) for pair in zip(cases.T, references.T, strict=True)]
    markers = Coded.of(list(options.markers.values()))[np.repeat(np.arange(len(curves)), [len(x) for x, _ in curves])]
    false, true = np.concatenate(curves, axis=1)
    return Table({"marker": markers, "false_positive_rate": false, "sensitivity": true})


def _notes(options: Diagnostic, found: Mapping[str, Estimate], counts: Mapping[str, int], filled: int) -> Iterator[str]:
    if filled:
        yield f"A missing marker was counted as {options.if_missing} in {counted(filled, 'row')}."
    if not (least := min(counts["n_case"], counts["n_reference"])):
        yield "There is no case or no reference with a marker, so nothing that compares them is defined."
        return
    if least < 2:
        yield "An area's interval needs two cases and two references."
    elif any(math.isnan(found[name].se) for name in ("auc", "comparator_auc", "difference") if name in found):
        yield (
            "DeLong's standard error is 0, as for a marker that separates perfectly or is constant, or two that rank "
            "alike. That area or difference has no interval and no test."
        )
    if options.threshold is not None and not all(counts[cell] for cell in CELLS):
        yield "One of the four counts is 0. What divides by it is undefined, and a ratio of 0 has no interval."
