"""The `check` command: the blind gates of a locked spec, on its sealed data. A look, which does not spend the run."""

from prespec.audit.claims import refuse_if_decided, refuse_if_retired
from prespec.audit.data import Given, read_sealed
from prespec.audit.guarding import known_as
from prespec.audit.matching import find_lock
from prespec.audit.progress import Progress, quiet
from prespec.audit.stand_ins import admit
from prespec.audit.standing import not_prespecified_because
from prespec.records.base import Part
from prespec.records.events import Touched
from prespec.records.ledger import Ledger
from prespec.records.results import GateResult
from prespec.records.writer import Entry, Writer
from prespec.spec.loading import PathLike


class Check(Part):
    name: str
    lock: str
    passed: bool
    """Whether every gate that was judged passed."""
    gates: dict[str, GateResult]
    """The blind gates."""
    skipped: tuple[str, ...]
    """The gates that use missingness by treatment group, and so wait for the run."""
    data: dict[str, str]
    """The digest of each sealed file."""
    prespecified: bool
    not_prespecified_because: str | None

    @property
    def exit_code(self) -> int:
        return 0 if self.passed else 11


def check(spec: PathLike, *, data: Given | None = None, progress: Progress = quiet) -> Check:
    """Judge the gates that cannot show the effect, and record the look before anything is shown."""
    match = find_lock(spec)
    lock, plan = match.locked.lock, match.frozen.plan

    def refuse_if_over(ledger: Ledger) -> None:
        refuse_if_decided(ledger, lock)
        refuse_if_retired(ledger, lock)

    def look(ledger: Ledger) -> Entry:
        refuse_if_over(ledger)
        return Entry(
            Touched(
                kind="look", command="check", parents=ledger.heads, name=plan.spec.name, lock=lock, data=sealed.sealed
            )
        )

    refuse_if_over(match.ledger)
    writer = Writer(match.project, match.locked.witness)
    sealed = read_sealed(match.draft, match.frozen, data or {}, progress)
    forms = known_as(match.draft, match.ledger, sealed)
    admit(match.draft, writer, match.ledger, forms, data or {})
    ledger, _ = writer.append(look)

    from prespec.audit.evaluating import judge_gates, prepare_all

    progress("checking the gates")
    gates = judge_gates(plan, prepare_all(plan, sealed.tables), blind_only=True)
    because = not_prespecified_because(plan.spec, ledger, lock, [digest for _, digest in forms])
    return Check(
        name=plan.spec.name,
        lock=lock,
        passed=all(gate.passed for gate in gates.values()),
        gates=gates,
        skipped=tuple(name for name in plan.gates if name not in gates),
        data=sealed.sealed,
        prespecified=because is None,
        not_prespecified_because=because,
    )
