"""Count the events by arm and stratum, and compare the arms."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.comparisons import NO_OUTCOME
from prespec.analyses.endpoints import recorded
from prespec.analyses.proportions.options import Proportions
from prespec.errors import counted
from prespec.stats.endpoints.estimates import Estimate
from prespec.stats.endpoints.fisher import conditional_odds_ratio, fisher_exact
from prespec.stats.endpoints.fourfold import FourfoldTables, chi_square, odds_ratio, risk_ratio
from prespec.stats.endpoints.risks import proportion, risk_difference
from prespec.tables.ordering import row_codes


def compute(options: Proportions, inputs: Inputs) -> Computed:
    table = inputs.tables[options.dataset]
    outcome, stratum = table.numbers(options.outcome), row_codes(table, options.strata)
    if options.strata:
        stratum = np.unique(stratum, return_inverse=True)[1]
    strata, missing = int(stratum.max(initial=0)) + 1, np.isnan(outcome)
    own: dict[str, Estimate | float] = {}
    counts, notes, left_out = [], [], 0
    for arm, rows in zip(options.both, options.arms(table), strict=True):
        handling, gaps = options.handling(arm), int((rows & missing).sum())
        used = rows & ~missing if handling == "drop" else rows
        had_event = used & ((outcome == 1) | (missing & (handling is True)))
        counts += [np.bincount(stratum[chosen], minlength=strata) for chosen in (had_event, used)]
        events, n = int(had_event.sum()), int(used.sum())
        risk = proportion(events, n, interval=options.risk_interval, level=options.level)
        own |= {f"risk[{arm}]": risk, f"events[{arm}]": events, f"n[{arm}]": n, f"missing[{arm}]": gaps}
        left_out += gaps * (handling == "drop")
        if gaps:
            fate = {"drop": "Left out", True: "Counted as an event", False: "Counted as a non-event"}[handling]
            notes.append(f"{fate} for a missing outcome in {arm}: {counted(gaps, 'row')}.")
        if not n:
            notes.append(f"No row of {arm} can be analysed, so the arms cannot be compared.")
    tables, analysed = FourfoldTables.of(*counts), int(counts[1].sum() + counts[3].sum())
    effects = _effects(options, tables)
    if counts[1].any() and counts[3].any():
        notes += _notes(tables, effects, analysed)
    statistics = recorded({**effects, **own, "n": analysed}, options.offers(inputs.panels, {}))
    return Computed(statistics, analysed, options.outside(table) | {NO_OUTCOME: left_out}, notes=tuple(notes))


def _effects(options: Proportions, tables: FourfoldTables) -> dict[str, Estimate]:
    inference = vars(options.inference)
    effects = {
        "difference": risk_difference(tables, interval=options.interval, null_value=options.null_value, **inference),
        "risk_ratio": risk_ratio(tables, **inference),
        "odds_ratio": odds_ratio(tables, **inference),
        "chi_square": chi_square(tables, stratified=bool(options.strata), continuity=options.continuity),
    }
    if options.strata:
        return effects
    p = fisher_exact(tables, two_sided=options.fisher_two_sided, alternative=options.alternative)
    return effects | {"fisher": Estimate(p, p=p), "odds_ratio_conditional": conditional_odds_ratio(tables, **inference)}


def _notes(tables: FourfoldTables, effects: Mapping[str, Estimate], analysed: int) -> Iterator[str]:
    if not len(tables):
        yield "No stratum holds both arms, so they cannot be compared."
        return
    if alone := analysed - int((tables.case_n + tables.reference_n).sum()):
        yield f"In a stratum with only one arm, and so without weight in the comparison: {counted(alone, 'row')}."
    if math.isnan(effects["chi_square"].p):
        yield "The outcome does not vary among the rows compared, so there is no chi-square test."
    for name in ("difference", "risk_ratio", "odds_ratio"):
        if math.isnan(effects[name].p):
            lacks = "has no interval or test" if math.isfinite(effects[name].value) else "is undefined"
            yield f"The {name.replace('_', ' ')} {lacks}, because an arm has no events or only events."
