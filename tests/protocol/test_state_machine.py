"""Two checkouts work on one cohort in any order. An outside clock, which prespec never has, judges the results."""

import itertools
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import prespec
from study import SPEC, Study, cohort, git

REFUSALS = (prespec.RefusedError, prespec.ChangedError, prespec.UsageError, prespec.DataError)
checkouts = st.sampled_from([0, 1])
names = st.sampled_from(["first", "second"])


class CrashError(Exception):
    pass


class Protocol(RuleBasedStateMachine):
    witnessed = False

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.roots = [Study.create(self.folder / side).root for side in ("here", "there")]
        self.clock = itertools.count()
        self.locked_at = {}
        self.verdicts = Counter()
        # When the data were opened, as far as each checkout could know. A witness tells both at once.
        self.openings = [set()] * 2 if self.witnessed else [set(), set()]
        if self.witnessed:
            git(self.folder, "init", "-q", "--bare", "remote")
        for root in self.roots:
            (root / "spec.yaml").unlink()
            (root / "locks").mkdir()
            Study(root).write("mislabelled.csv", cohort().replace("DONOR00,case", "DONOR00,pooled"))
            if self.witnessed:
                git(root, "init", "-q")
                git(root, "remote", "add", "origin", self.folder / "remote")
            for name in ("first", "second"):
                Study(root).write(f"{name}.yaml", self.text(name))

    def teardown(self):
        shutil.rmtree(self.folder)

    def text(self, name):
        return SPEC.replace("name: serum", f"name: {name}") + "witness: origin\n" * self.witnessed

    def study(self, side, name):
        return Study(self.roots[side], f"{name}.yaml")

    @initialize()
    def start_with_the_same_lock_on_both_sides(self):
        self.lock(0, "first")
        self.lock(1, "first")

    @rule(side=checkouts, name=names, renamed=st.booleans())
    def try_again_under_a_new_lock(self, side, name, renamed):
        self.amend(side, name, False, renamed)
        self.lock(side, name)
        self.run(side, name, "data.csv")

    @rule(side=checkouts, name=names)
    def lock(self, side, name):
        with suppress(*REFUSALS, prespec.SpecError):
            self.locked_at.setdefault(self.study(side, name).lock(), next(self.clock))

    @rule(side=checkouts, name=names, post_hoc=st.booleans(), renamed=st.booleans())
    def amend(self, side, name, post_hoc, renamed):
        study = self.study(side, name)
        if current := prespec.status(study.spec).specs[0].lock:
            tick = next(self.clock)
            lines = f"amends: {{lock: {current}, reason: change {tick}}}\n" + "post_hoc: seen\n" * post_hoc
            study.write(study.spec_name, self.text(f"{name}{tick}" if renamed else name) + lines)
            self.lock(side, name)

    @rule(side=checkouts, name=names)
    def check(self, side, name):
        with suppress(*REFUSALS):
            prespec.check(self.study(side, name).spec)

    @rule(side=checkouts, name=names, open=st.booleans())
    def explore(self, side, name, open):
        with suppress(prespec.RefusedError):
            prespec.explore(self.study(side, name).spec, open=open)
            assert open
            self.openings[side].add(next(self.clock))

    @rule(side=checkouts, name=names, file=st.sampled_from(["data.csv", "data.csv", "mislabelled.csv"]))
    def run(self, side, name, file):
        with suppress(*REFUSALS):
            result = self.study(side, name).run(data={"serum": self.roots[side] / file})
            self.decided(side, result)
            if result.prespecified and result.analyses and not result.resumed:
                assert all(self.locked_at[result.lock] < opened for opened in self.openings[side])
            if result.analyses:
                self.openings[side].add(next(self.clock))

    @rule(side=checkouts, name=names)
    def crash(self, side, name):
        with suppress(*REFUSALS), mock.patch("prespec.audit.evaluating.evaluate", side_effect=CrashError):
            try:
                self.study(side, name).run()
            except CrashError:
                self.openings[side].add(next(self.clock))

    @rule(side=checkouts, name=names)
    def abandon(self, side, name):
        with suppress(*REFUSALS):
            self.decided(side, prespec.abandon(self.study(side, name).spec))

    def decided(self, side, result):
        self.verdicts[result.lock, None if self.witnessed else side] += 1

    @rule(side=checkouts, with_specs=st.booleans())
    def merge(self, side, with_specs):
        source, target = Study(self.roots[1 - side]), self.roots[side]
        for record in source.records():
            copy = target / record.relative_to(source.root)
            assert not copy.exists() or copy.read_bytes() == record.read_bytes(), "a merge conflict"
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(record, copy)
        for spec in source.root.glob("*.yaml") if with_specs else ():
            shutil.copyfile(spec, target / spec.name)
        self.openings[side] |= self.openings[1 - side]
        self.merged_records_tell_the_truth(side)

    def merged_records_tell_the_truth(self, side):
        study = Study(self.roots[side])
        runs = [{(e["lock"], str(e)) for e in study.events(kind)} for kind in ("claim", "verdict")]
        if any(len(events) > len({lock for lock, _ in events}) for events in runs):
            assert not self.witnessed
            with pytest.raises(prespec.VerificationError, match=r"verdicts|claimed more than once"):
                prespec.verify(study.root)
        elif study.events():
            prespec.verify(study.root)
            for row in prespec.status(study.root).specs:
                if row.prespecified and row.verdict != "INCONCLUSIVE":
                    assert all(self.locked_at[row.lock] < opened for opened in self.openings[side])

    @invariant()
    def no_lock_gets_two_verdicts(self):
        assert max(self.verdicts.values(), default=1) == 1


class WitnessedProtocol(Protocol):
    witnessed = True


@pytest.mark.parametrize(
    ("machine", "examples"),
    [
        (Protocol, 25),
        (WitnessedProtocol, 4),
        pytest.param(Protocol, 200, marks=pytest.mark.slow),
        pytest.param(WitnessedProtocol, 60, marks=pytest.mark.slow),
    ],
)
def test_no_order_of_work_gives_two_verdicts_or_a_false_prespecified(machine, examples):
    chosen = settings(max_examples=examples, stateful_step_count=25, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(machine, settings=chosen)
