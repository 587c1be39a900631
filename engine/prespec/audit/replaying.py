"""Recompute a recorded run and compare. Never makes a verdict, and never runs on bytes that the claim did not name."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prespec.audit.data import DataFile, Given, fetch, fetch_given, parse
from prespec.audit.outputs import table_files, versions
from prespec.audit.progress import Progress
from prespec.errors import ChangedError, DataError, dotted
from prespec.records.base import short
from prespec.records.runs import StoredRun
from prespec.spec.comparing import differences
from prespec.spec.loading import Frozen

if TYPE_CHECKING:
    from prespec.audit.evaluating import Evaluation

TOLERANCE = 1e-7
"""Relative, for numbers that involve no random draws. Other linear algebra libraries round otherwise."""
FLOOR = 1e-12
MC_TOLERANCE = 6
"""Standard errors of the difference, for Monte Carlo numbers, where another release of numpy may draw otherwise."""


@dataclass(frozen=True)
class Replay:
    faults: list[str]
    """Disagreements beyond the tolerance."""
    remarks: list[str]
    """What differed within it, and which versions differ."""
    tables: dict[str, bytes]
    evaluation: "Evaluation"


def claimed_files(run: StoredRun, frozen: Frozen, homes: Sequence[Path], given: Given) -> dict[str, DataFile]:
    """For each sealed dataset, whichever file has the claimed bytes: the one given, or the one beside the spec.

    `homes` are the folders where the spec is, or was when it was locked.
    """
    files = {}
    for name, dataset in frozen.plan.spec.sealed.items():
        claimed = run.recipe.data[name].digest
        places = [
            (home / dataset.path, dataset.path) for home in dict.fromkeys(homes) if (home / dataset.path).is_file()
        ]
        if not places and name not in given:
            places = [(homes[0] / dataset.path, dataset.path)]
        try:
            found = [fetch_given(name, given)] if name in given else []
            found += [fetch(name, place, shown) for place, shown in places]
        except DataError as error:
            raise DataError(f"`{run.recipe.name}` cannot be replayed: {error.message}", error.help) from None
        if not (same := [file for file in found if file.digest == claimed]):
            raise ChangedError(
                f"`{found[0].shown}` is not the file that `{run.recipe.name}` was run on: "
                f"its digest is {short(found[0].digest)}, and the claim's is {short(claimed)}"
            )
        files[name] = same[0]
    return files


def replay(run: StoredRun, frozen: Frozen, files: dict[str, DataFile], progress: Progress) -> Replay:
    from prespec.audit.evaluating import evaluate

    evaluation = evaluate(frozen.plan, parse(frozen, files).tables, progress)
    then, now = run.recipe.versions, versions(frozen.plan.spec)
    moved = [f"{name} {then[name]} is now {now[name]}" for name in then if now.get(name, then[name]) != then[name]]
    faults, close = list[str](), list[str]()
    for place, recorded, recomputed, agrees in _compared(run, evaluation, same_draws=then.get("numpy") == now["numpy"]):
        (close if agrees else faults).append(f"{place} was recorded as {recorded} and replays as {recomputed}")
    within = [f"within tolerance, {close[0]}" + (f" (and {len(close) - 1} more)" if close[1:] else "")] if close else []
    return Replay(faults, within + moved, table_files(evaluation), evaluation)


def _compared(run: StoredRun, evaluation: "Evaluation", *, same_draws: bool) -> Iterator[tuple[str, Any, Any, bool]]:
    def essence(result: Any) -> dict[str, Any]:
        """Sentences are left out: a later release may word them better."""
        return {
            "verdict": result.verdict,
            "reason": result.reason,
            "gates": {name: {"passed": gate.passed, **gate.counts} for name, gate in result.gates.items()},
            "statistics": {name: done.model_dump()["statistics"] for name, done in result.analyses.items()},
            "details": {name: done.details for name, done in result.analyses.items()},
        }

    for place, recorded, recomputed in differences(essence(run.result), essence(evaluation.result)):
        if recorded is None and isinstance(recomputed, dict) and len(place) > 2:
            continue  # a statistic that this kind has gained since
        if recorded is None and place[0] == "gates" and len(place) == 2 and recomputed["passed"]:
            continue  # likewise an automatic gate
        margin = 0.0
        computed = evaluation.computed.get(str(place[1])) if place[0] in ("statistics", "details") else None
        repeatable = same_draws and not (computed and computed.adaptive)
        if computed and not repeatable and place[0] == "statistics" and len(place) == 4:
            error = math.inf if place[3] == "mc_error" else computed.mc_errors.get((str(place[2]), str(place[3])), 0)
            margin = MC_TOLERANCE * math.sqrt(2) * error
        detail = place[0] == "details" and len(place) > 2
        if computed and detail and (recorded is None or (place[2] in computed.drawn and not repeatable)):
            continue
        yield dotted(place), _brief(recorded), _brief(recomputed), _agree(recorded, recomputed, margin)


def _agree(recorded: Any, recomputed: Any, margin: float) -> bool:
    if isinstance(recorded, list) and isinstance(recomputed, list) and len(recorded) == len(recomputed):
        return all(_agree(one, other, margin) for one, other in zip(recorded, recomputed, strict=True))
    if type(recorded) in (int, float) and type(recomputed) in (int, float):
        return math.isclose(recorded, recomputed, rel_tol=TOLERANCE, abs_tol=max(FLOOR, margin))
    return bool(recorded == recomputed)


def _brief(value: Any) -> str:
    text = "undefined" if value is None else str(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
