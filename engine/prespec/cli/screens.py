"""What a person sees of each command's answer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.cli.terminal import Cell, Styled, columns, say
from prespec.errors import counted
from prespec.records.base import short
from prespec.records.project import Project
from prespec.records.results import REASONS, AnalysisResult, Criterion, GateResult, History, Result, figure

if TYPE_CHECKING:
    from prespec.audit.attesting import Statement
    from prespec.audit.checking import Check
    from prespec.audit.demonstration import Demo
    from prespec.audit.locking import Lock
    from prespec.audit.overview import Standing, Status
    from prespec.audit.stamping import Timestamp
    from prespec.audit.validating import Validation
    from prespec.audit.verifying import Verification
    from prespec.custody.sealing import Seal
    from prespec.spec.changes import Change
    from prespec.spec.differing import Diff

MOST_STATISTICS = 8
"""Per analysis, so that a result fits one screen. `--json` has them all."""
MOST_CHANGES = 60
_COLOURS = {"PASS": "green", "FAIL": "red", "INCONCLUSIVE": "yellow"}


def _heading(text: str) -> None:
    say()
    say(Styled(text, bold=True))


def _mark(holds: bool | None, words: tuple[str, str, str]) -> Styled:
    position = (True, False, None).index(holds)
    return Styled(words[position], ("green", "red", "yellow")[position])


def _warn(text: str) -> None:
    say(Styled("warning: ", "yellow", bold=True), text, error=True)


def _gates(gates: Mapping[str, GateResult], skipped: Sequence[str] = ()) -> None:
    _heading("Gates")
    words = ("passed", "FAILED", "skipped")
    withheld = "its counts are withheld: by group, they could hint at the effect"
    rows = [(_mark(g.passed, words), name, g.summary or withheld * (not g.passed)) for name, g in gates.items()]
    columns(rows + [(_mark(None, words), name, "left for the run: it could hint at the effect") for name in skipped])


def _criteria(title: str, criteria: Sequence[Criterion]) -> None:
    def seen(criterion: Criterion) -> str:
        values = criterion.values
        text = ", ".join(
            figure(value, against=criterion.rule) if len(values) == 1 else f"{name} = {figure(value)}"
            for name, value in values.items()
        )
        return text + (" (within Monte Carlo error of the threshold)" if criterion.near_threshold else "")

    _heading(title)
    columns([(_mark(c.holds, ("holds", "MISSED", "unknown")), c.rule, seen(c)) for c in criteria])


def _analysis(name: str, analysis: AnalysisResult) -> None:
    _heading(f"Analysis {name} ({analysis.kind})")
    rows = []
    headline = [(key, analysis.statistics[key]) for key in analysis.headline][:MOST_STATISTICS]
    for key, statistic in headline:
        low, high = figure(statistic.low), figure(statistic.high)
        ends = {(False, False): [f"{low} to {high}"], (False, True): [f"from {low}"], (True, False): [f"up to {high}"]}
        parts = ends.get((statistic.low is None, statistic.high is None), [])
        parts += [f"p = {figure(statistic.p)}"] if statistic.p is not None else []
        rows.append((key, figure(statistic.value), ", ".join(parts)))
    columns(rows)
    for note in analysis.notes:
        say(Styled(f"  {note}", dim=True))


def _history(history: History) -> str:
    counts = {
        "amendment": history.amendments,
        "look": history.looks,
        "opening": history.openings,
        "other lock": history.other_locks,
    }
    return ", ".join(counted(len(items), noun) for noun, items in counts.items() if items)


def result(result: Result) -> None:
    say(Styled(result.name, bold=True), f": {result.question}" if result.question else "")
    if result.gates:
        _gates(result.gates)
    for name, analysis in result.analyses.items():
        _analysis(name, analysis)
    if result.analyses:
        claims = {f"Secondary claim {name}": claim.criteria for name, claim in result.secondary.items()}
        for title, criteria in {"Pass if": result.criteria, "Fail if": result.fail_criteria, **claims}.items():
            if criteria:
                _criteria(title, criteria)
    say()
    verdict = Styled(result.verdict or "No verdict", _COLOURS.get(result.verdict or ""), bold=True)
    why = (
        f" ({result.reason}): {REASONS[result.reason]}" if result.reason else "" if result.verdict else ": no decision"
    )
    say(verdict, why)
    if result.exploratory:
        say(Styled("EXPLORATORY: not the audit, and not recorded as a verdict", "yellow", bold=True))
        return
    if not result.prespecified:
        say(Styled(f"NOT PRESPECIFIED: {result.not_prespecified_because}", "yellow", bold=True))
    facts = ["prespecified" * result.prespecified, f"lock {short(result.lock or '')}", "resumed" * result.resumed]
    say(", ".join(filter(None, facts)), f"; on record: {before}" if (before := _history(result.history)) else "")


def check(check: "Check") -> None:
    say(Styled(check.name, bold=True), f": lock {short(check.lock)}")
    _gates(check.gates, check.skipped)
    say()
    if check.passed:
        say(Styled("The blind gates pass.", "green", bold=True), " The look is recorded, and the run is unspent.")
    else:
        advice = " The run is unspent: have the file put right, or amend the spec."
        say(Styled("A run now would be INCONCLUSIVE.", "yellow", bold=True), advice)
    if not check.prespecified:
        _warn(f"not prespecified: {check.not_prespecified_because}")


def validation(validation: "Validation") -> None:
    for spec in validation.specs:
        for warning in spec.warnings:
            say(f"{warning}\n", error=True)
        say(Styled("valid", "green"), f"  {spec.spec}", "" if spec.lockable else " (needs a `decision` to be locked)")


def lock(lock: "Lock") -> None:
    say(Styled("Locked" if lock.created else "Already locked", "green", bold=True), f" {lock.name} as {lock.lock}")
    if lock.created:
        retires = f"It retires {short(lock.amends)}. " if lock.amends else ""
        say(f"{retires}Commit {Project(Path.cwd()).relative(Path(lock.folder).parent)}/ with the spec.")
    for warning in lock.warnings:
        _warn(warning)


def changes(found: Sequence["Change"], indent: str = "") -> None:
    colours = {"easier": "red", "unknown": "yellow", "harder": "green", "neutral": None}
    shown = found[:MOST_CHANGES]
    columns([(Styled(c.direction, colours[c.direction]), c.sentence) for c in shown], indent)
    if len(found) > len(shown):
        say(f"{indent}and {len(found) - len(shown):,} more, none worse; `--json` lists them all")


def diff(diff: "Diff") -> None:
    from prespec.spec.changes import OVERALL

    changes(diff.changes)
    say(
        "\n" * bool(diff.changes),
        Styled(OVERALL[diff.direction] if diff.changes else "No change in meaning.", bold=True),
    )


def seal(seal: "Seal") -> None:
    say(f"sha256: {seal.sha256}")


def timestamp(stamp: "Timestamp") -> None:
    what = f"the {stamp.of} of {stamp.name}, {stamp.subject}"
    if stamp.request is not None:
        say(Styled("Wrote", "green", bold=True), f" {stamp.request}, a request for {what}")
        say("Send it to an authority, and take in the answer with `--reply FILE`.")
        return
    say(Styled("Stamped" if stamp.created else "Already stamped", "green", bold=True), f" {what}")
    say(f"at {stamp.time}, by {stamp.authority}")
    say("Commit locks/. " * stamp.created, "`prespec verify --roots FILE` checks who signed it.")


def statement(statement: "Statement") -> None:
    say(statement.text.rstrip())


def verification(verification: "Verification") -> None:
    width = max(map(len, verification.checks))
    for name, checked in verification.checks.items():
        holds = {"passed": True, "failed": False, "absent": None}[checked.status]
        say(_mark(holds, ("ok    ", "FAILED", "--    ")), f"  {name.replace('_', ' '):<{width}}  {checked.summary}")
        for fault in checked.faults:
            say(Styled(f"          {fault}", "red"))
        for remark in checked.remarks:
            say(Styled(f"          note: {remark}", "yellow"))
    say()
    if verification.verified:
        found = ", ".join(name.replace("_", " ") for name, held in verification.evidence.items() if held)
        say(Styled("Verified.", "green", bold=True), f" Evidence found: {found or 'none'}.")
    else:
        say(Styled("Not verified:", "red", bold=True), " something locked or recorded has changed.")


def status(status: "Status") -> None:
    def state(row: "Standing") -> Cell:
        text = (row.verdict or row.state) + (f" ({row.reason})" if row.reason else "")
        text += ", NOT PRESPECIFIED" * (row.prespecified is False) + ", spec changed since" * row.changed
        return Styled(text, _COLOURS.get(row.verdict or ""))

    if not status.specs:
        say(f"No specs or locks under {status.root}.")
        return
    header = [Styled(title, bold=True) for title in ("spec", "name", "lock", "state")]
    columns([header, *([row.spec, row.name or "", short(row.lock or ""), state(row)] for row in status.specs)], "")


def demo(demo: "Demo") -> None:
    for spec, answer in demo.results.items():
        say(Styled(f"--- prespec run {demo.folder}/{spec}", dim=True))
        result(answer)
        say()
    say(Styled(f"--- prespec verify {demo.folder} --replay", dim=True))
    verification(demo.verification)
    _heading("The examples are made to reach all three verdicts")
    verdicts = {spec: answer.verdict or "" for spec, answer in demo.results.items()}
    columns([(Styled(verdict, _COLOURS[verdict]), spec) for spec, verdict in verdicts.items()])
    say()
    say(f"A second run is refused. Try it: prespec run {demo.folder}/{next(iter(verdicts))}")
