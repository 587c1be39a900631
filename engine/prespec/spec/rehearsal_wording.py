"""A rehearsal in plain words, for the terminal, a report or a review. All of it is text, with no markup."""

from collections.abc import Iterator

from prespec.errors import counted, joined
from prespec.records.rehearsals import MISHAPS, POWER, Binding, Rehearsal, Scenario
from prespec.records.results import figure


def clipped(text: str, most: int = 400) -> str:
    """A stored rehearsal's text may be a stranger's."""
    return text if len(text) <= most else f"{text[:most]}..."


def rate(share: float) -> str:
    return f"{share:.1%}"


def opening(done: Rehearsal) -> Iterator[str]:
    yield f"Effect: the {done.scale} (analysis {done.analysis}). Size: {done.unit}."
    yield f"{counted(done.replicates, 'simulated audit')} for each line, with a 95% Monte Carlo interval for PASS."


def table(done: Rehearsal) -> list[tuple[str, ...]]:
    """The header comes first."""
    header = ("Effect", "Size", "Mishap", "PASS", "Interval", "FAIL", "INCONCLUSIVE", "Most in the way")
    rows = [header, *map(_row, done.scenarios)]
    return rows if any(each.mishap for each in done.scenarios) else [(*row[:2], *row[3:]) for row in rows]


def binding(done: Rehearsal) -> Iterator[tuple[str, ...]]:
    """Each gate and criterion that was ever in the way, in the scenario where it most often was so alone.

    The scenarios that should not pass are the last resort.
    """
    null = done.false_pass.effect if done.false_pass else None
    worst: dict[str, tuple[Scenario, Binding]] = {}
    pairs = ((each, one) for each in done.scenarios for one in each.binding)
    for each, one in sorted(pairs, key=lambda pair: (pair[0].effect == null, -pair[1].alone, -pair[1].share)):
        worst.setdefault(_obstacle(one), (each, one))
    for name, (each, one) in worst.items():
        where = filter(None, [f"effect {each.effect:.6g}", f"size {each.size:,}", _mishap(each)])
        yield name, ", ".join(where), rate(one.share), rate(one.alone)


def _mishap(each: Scenario) -> str:
    return MISHAPS[each.mishap].format(each.severity) if each.mishap else ""


def _obstacle(one: Binding) -> str:
    return f"{'gate ' * (one.kind == 'gate')}{one.name}"


def _row(each: Scenario) -> tuple[str, ...]:
    mishap, binds = _mishap(each), next(map(_obstacle, each.binding), "")
    interval = "{:.1f} to {:.1f}".format(*(100 * end for end in each.intervals["pass"]))
    shares = rate(each.passed), interval, rate(each.fail), rate(each.inconclusive)
    return f"{each.effect:.6g}", f"{each.size:,}", mishap, *shares, binds


def findings(done: Rehearsal) -> Iterator[str]:
    if null := done.false_pass:
        where = "With no effect" if null.effect == done.no_effect else f"At the margin, {figure(null.effect)}"
        yield f"{where}, it passes {rate(null.share)} of the time: its false-pass rate."
    if power := done.power:
        yield f"At the planned effect, {figure(power.effect)}, it passes {rate(power.share)} of the time: its power."
    if effect := done.smallest_effect:
        yield f"It passes {POWER:.0%} of the time at an effect of about {figure(effect.effect)}."
    if size := done.smallest_size:
        yield f"At an effect of {figure(size.effect)}, {POWER:.0%} needs a size of about {size.size:,}."
    if never := [verdict for verdict, reached in done.reached.items() if not reached]:
        yield f"No scenario that was tried gave {joined(never, last='or')}."
    else:
        yield "All three verdicts can be reached."
