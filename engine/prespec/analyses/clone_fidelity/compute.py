"""Draw clones by each ladder and judge them. The statistics are those of the ladder that the spec names."""

import math
from typing import Any

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.clone_fidelity.options import CHECKS, CloneFidelity, cloned_columns
from prespec.analyses.formulas import as_numbers, factors_of, terms_of
from prespec.errors import UsageError, counted, joined
from prespec.records.results import Statistic
from prespec.stats.cloning.cloner import Ladder
from prespec.stats.cloning.fidelity import CloneStudy, Estimate, Fidelity, clone_fidelity

LADDERS: tuple[Ladder, ...] = ("hierarchy", "levels")
_INFLATED = (
    "A conditional clone keeps the real treatment means and adds fresh noise, which raises a treatment's F by about 1. "
    "Take no error rate or power from it."
)


def compute(options: CloneFidelity, inputs: Inputs) -> Computed:
    table, dataset, formula = inputs.tables[options.dataset], inputs.datasets[options.dataset], options.formula
    declared, design, cloned = dataset.declared, dataset.with_role("design"), cloned_columns(dataset)
    data = as_numbers(table, (*options.treatments, *design, *cloned))
    studies, notes = {}, []
    # A ladder's stream is the same whichever one is judged.
    for ladder, rng in zip(LADDERS, inputs.rng.spawn(len(LADDERS)), strict=True):
        try:
            studies[ladder] = clone_fidelity(
                data,
                formula.response.name,
                terms_of(formula),
                treatments=options.treatments,
                design=design,
                factors=factors_of(formula, dataset),
                jointly=cloned,
                ladder=ladder,
                classes={name: given for name in design if (given := declared[name].design_class)},
                bounds={name: ends for name in cloned if (ends := declared[name].range)},
                clones=options.clones,
                f_floor=options.f_floor,
                correlation_floor=options.correlation_floor,
                rng=rng,
            )
        except UsageError as error:  # such as factors with more levels than can be fitted
            notes.append(f"No clone was judged under the {ladder} ladder: {error.message}.")
    if options.ladder not in studies:
        return Computed({}, len(table), notes=tuple(notes))

    study = studies[options.ladder]
    fidelity, rows = study.fidelity, study.fidelity.rows_used
    if left_out := len(table) - rows:
        notes.append(f"Cloned, but left out of the model for a missing variable: {counted(left_out, 'row')}.")
    ladders = {
        ladder: _stratum(each) | {"statistics": _values(options, each.fidelity)} for ladder, each in studies.items()
    }
    return Computed(
        {name: Statistic(value=value) for name, value in _values(options, fidelity).items()},
        rows,
        {"a model variable is missing": left_out},
        details=_stratum(study) | {"ladders": ladders},
        drawn=("ladders",),
        notes=(*_coarsened(study), *notes, *_shortfalls(options, fidelity), _INFLATED),
        mc_errors={
            (name, "value"): estimate.mc_error
            for name, estimate in _estimates(options, fidelity).items()
            if math.isfinite(estimate.mc_error)
        },
    )


def _estimates(options: CloneFidelity, fidelity: Fidelity) -> dict[str, Estimate]:
    terms = zip(options.formula.terms, fidelity.terms, strict=True)
    estimates = {f"f_clone[{term.label}]": judged.f_clone for term, judged in terms}
    for means in fidelity.means:
        estimates |= {f"{part}[{means.column}]": getattr(means, part) for part in ("correlation", "spread", "same_top")}
    return estimates | {"residual_ratio": fidelity.residual_ratio}


def _values(options: CloneFidelity, fidelity: Fidelity) -> dict[str, Any]:
    terms = zip(options.formula.terms, fidelity.terms, strict=True)
    numbers = {f"f_original[{term.label}]": judged.f_original for term, judged in terms}
    numbers |= {name: estimate.value for name, estimate in _estimates(options, fidelity).items()}
    return {
        **{check: getattr(fidelity, check) for check in CHECKS},
        **{name: number if math.isfinite(number) else None for name, number in numbers.items()},
        "n": fidelity.rows_used,
    }


def _stratum(study: CloneStudy) -> dict[str, Any]:
    columns = {part: list(getattr(study, part)) for part in ("used", "dropped", "shifted")}
    return columns | {"fallback_fraction": study.fallback_fraction}


def _coarsened(study: CloneStudy) -> list[str]:
    notes = []
    if study.dropped:
        notes.append(f"The stratum was coarsened to {joined(study.used)}, by giving up {joined(study.dropped)}.")
    if study.fallback_fraction:
        notes.append(f"Pooled in one stratum, as their own was too small: {study.fallback_fraction:.1%} of the rows.")
    return notes


def _shortfalls(options: CloneFidelity, fidelity: Fidelity) -> list[str]:
    """What the strict check alone can miss, since it is one truth over many parts."""
    terms = list(zip(options.formula.terms, fidelity.terms, strict=True))
    notes = []
    if lost := [term.label for term, judged in terms if judged.kept is False]:
        notes.append(f"The clones' F is under the floor for {joined(lost)}.")
    if inflated := [term.label for term, judged in terms if judged.bounded is False]:
        notes.append(f"The clones' F is over twice (the real F + 1) for {joined(inflated)}.")
    if fidelity.residual is False:
        notes.append("The clones' residual mean square is not within a factor of 2 of the real one.")
    if fidelity.copied:
        notes.append("A clone repeats the real rows in place far more often than chance would.")
    return notes
