"""Compare the time to an event in two arms. Every statistic comes from the same rows."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.endpoints import recorded
from prespec.analyses.formulas import as_numbers, matrix_of
from prespec.analyses.survival.options import Survival, spelt
from prespec.errors import UsageError, joined
from prespec.stats.arguments import Integers
from prespec.stats.endpoints.cox import cox
from prespec.stats.endpoints.estimates import Estimate
from prespec.stats.endpoints.survival import SurvivalCurve, kaplan_meier, log_rank
from prespec.tables.table import Coded, Mask, Table, present

Found = dict[str, Estimate | float]


def compute(options: Survival, inputs: Inputs) -> Computed:
    rows, dropped = _complete(options, inputs.tables[options.dataset])
    time, event = rows.numbers(options.time), rows.numbers(options.event)
    arms, strata = options.arms(rows), _strata(options, rows)
    curves = {
        name: kaplan_meier(time[arm], event[arm], interval=options.interval, level=options.level)
        for name, arm in zip((options.case, options.reference), arms, strict=True)
    }
    found, notes = dict(_read_from(options, curves)), list(_curve_notes(options, curves))
    test = log_rank(time, event, arms[0], strata=strata, alternative=options.alternative)
    found |= {
        "log_rank": Estimate(test.chi_square, df=1, p=test.p),
        "log_rank_z": test.z,
        "log_rank_variance": test.variance,
        f"expected[{options.case}]": test.expected,
        f"expected[{options.reference}]": max(event.sum() - test.expected, 0),
    }
    if math.isnan(test.z):
        notes.append("No event tells the arms apart while both are at risk, so there is no log-rank test.")
    modelled, note = _cox(options, rows, arms[0], strata)
    statistics = recorded(found | modelled, options.offers(inputs.panels, {}))
    return Computed(
        statistics, len(rows), dropped, notes=(*notes, *filter(None, [note])), tables={"curves": _table(curves)}
    )


def _complete(options: Survival, table: Table) -> tuple[Table, dict[str, int]]:
    def filled(*names: str) -> Mask:
        return np.asarray(np.all([present(table.columns[name]) for name in names], axis=0))

    needs = {
        "the arm is missing": filled(options.group),
        "in another arm": np.logical_or(*options.arms(table)),
        "the time or the event is missing": filled(options.time, options.event),
        "a stratum or a covariate is missing": filled(*options.strata, *options.covariates),
    }
    kept, dropped = np.ones(len(table), bool), {}
    for why, met in needs.items():
        dropped[why] = int((kept & ~met).sum())
        kept &= met
    return table.take(kept), dropped


def _strata(options: Survival, rows: Table) -> Integers | None:
    codes = None
    for values in as_numbers(rows, options.strata).values():
        levels, own = np.unique(values, return_inverse=True)
        codes = own if codes is None else np.unique(codes * len(levels) + own, return_inverse=True)[1]
    return codes


def _read_from(options: Survival, curves: Mapping[str, SurvivalCurve]) -> Iterator[tuple[str, Estimate | float]]:
    for arm, curve in curves.items():
        yield f"n[{arm}]", curve.at_risk_at(0)
        yield f"events[{arm}]", int(curve.events.sum())
        yield f"median[{arm}]", curve.median()
        if options.horizon:
            yield f"rmst[{arm}]", curve.restricted_mean(options.horizon)
        for time in options.times:
            yield f"survival[{arm}:{spelt(time)}]", curve.at(time)
            yield f"at_risk[{arm}:{spelt(time)}]", curve.at_risk_at(time)
    (case, reference), side = curves.values(), options.survival_alternative or "two_sided"
    if options.horizon:
        yield "rmst_difference", case.restricted_mean_minus(reference, options.horizon, side)
    for time in options.times:
        yield f"survival_difference[{spelt(time)}]", case.minus(reference, time, side)


def _cox(options: Survival, rows: Table, case: Mask, strata: Integers | None) -> tuple[Found, str]:
    """The statistics, and a note if some are undefined."""
    try:
        matrix = matrix_of(rows, options.terms, options.factors, {})
    except UsageError as error:
        return {}, f"The Cox model was not fitted: {error.message}."
    time, event, columns = rows.numbers(options.time), rows.numbers(options.event), matrix.values
    columns[:, 0] = case  # in place of the intercept, which a Cox model does not have
    fit = cox(time, event, columns, strata=strata, ties=options.ties, **vars(options.inference))
    offered = options.coefficients
    named = dict(zip((next(iter(offered)), *matrix.names[1:]), fit.coefficients, strict=True))
    found: Found = {f"coef[{name}]": named[name] for name in offered}
    found |= {
        "hazard_ratio": fit.coefficients[0].exp(),
        "score_test": fit.score_test,
        "log_likelihood": fit.log_likelihood,
        "log_likelihood_null": fit.log_likelihood_null,
    }
    if not fit.converged:
        return found, "The Cox model did not converge, as when a covariate orders the events perfectly."
    if lost := [name for name in offered if math.isnan(named[name].value)]:
        why = "an arm or level has no events, the events are perfectly ordered, or other columns account for it"
        return found, f"The Cox model has no finite estimate for {joined(lost)}: {why}."
    return found, ""


def _curve_notes(options: Survival, curves: Mapping[str, SurvivalCurve]) -> Iterator[str]:
    asked = sorted({*options.times, *filter(None, [options.horizon])})
    for arm, curve in curves.items():
        if not len(curve.time):
            yield f"No row of {arm} can be analysed."
            continue
        if math.isnan((median := curve.median()).value):
            yield f"The curve of {arm} does not reach one half, so it has no median."
        elif math.isnan(median.low + median.high):
            yield f"A limit of the curve of {arm} does not reach one half, so its median lacks that limit."
        if late := [spelt(time) for time in asked if not curve.reaches(time)]:
            yield f"Follow-up in {arm} ends before {joined(late)}, so its curve is undefined there."
        if flat := [spelt(time) for time in asked if curve.at(time).value in (0, 1)]:
            yield f"Survival in {arm} is 1 or 0 at {joined(flat)}, where it has no interval."


def _table(curves: Mapping[str, SurvivalCurve]) -> Table:
    arms = Coded.of(list(curves))[np.repeat([0, 1], [len(curve.time) for curve in curves.values()])]
    names = ("time", "at_risk", "events", "survival", "se", "low", "high")
    return Table({"arm": arms, **{name: np.concatenate([getattr(c, name) for c in curves.values()]) for name in names}})
