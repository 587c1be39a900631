"""Write to a terminal. Text from a spec or a record stays text: it can neither move the cursor nor set a colour."""

import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import click

from prespec.audit.progress import Advance, Progress

QUIET_SECONDS = 1.0
"""Work that is over sooner shows no progress."""
LINE_SECONDS = 10.0
"""The least time between two lines that count progress."""
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Styled:
    text: str
    colour: str | None = None
    bold: bool = False
    dim: bool = False


Cell = str | Styled


def say(*cells: Cell, error: bool = False) -> None:
    line = ""
    for cell in map(_styled, cells):
        text = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], cell.text)
        line += text if cell == Styled(cell.text) else click.style(text, cell.colour, bold=cell.bold, dim=cell.dim)
    encoding = getattr(sys.stderr if error else sys.stdout, "encoding", None) or "utf-8"  # a Windows pipe has cp1252
    line = line.encode(encoding, "backslashreplace").decode(encoding)
    click.echo(line.rstrip(" "), err=error, color=False if os.environ.get("NO_COLOR") else None)


def columns(rows: Sequence[Sequence[Cell]], indent: str = "  ") -> None:
    """Rows in aligned columns."""
    widths = [max(len(_styled(cell).text) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        padding = [" " * (width - len(_styled(cell).text) + 2) for cell, width in zip(row, widths, strict=True)]
        say(indent, *(part for pair in zip(row, padding, strict=True) for part in pair))


def _styled(cell: Cell) -> Styled:
    return cell if isinstance(cell, Styled) else Styled(cell)


@contextmanager
def progress() -> Iterator[Progress]:
    """Show the current step on standard error once the work proves long: live at a terminal, else in lines."""
    latest = "starting"
    show: Progress | None = None

    def report(step: str) -> None:
        nonlocal latest
        latest = step
        if show is not None:
            show(step)

    def begin() -> None:
        nonlocal show
        show = _live(stack) if sys.stderr.isatty() else _lines()
        show(latest)

    timer = threading.Timer(QUIET_SECONDS, begin)
    with ExitStack() as stack:
        timer.start()
        try:
            yield report
        finally:
            timer.cancel()
            timer.join()


def _lines() -> Progress:
    due = 0.0

    def show(step: str) -> None:
        nonlocal due
        if isinstance(step, Advance):
            if time.monotonic() < due:
                return
            due = time.monotonic() + LINE_SECONDS
        say(f"{step} ...", error=True)

    return show


def _live(stack: ExitStack) -> Progress:
    """A spinner, with a bar for a step that is counted."""
    from rich import progress as bars
    from rich.console import Console

    words = (bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False))
    counted = (*words, bars.BarColumn(), bars.TimeRemainingColumn())
    display = bars.Progress(*words, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = stack.enter_context(display).add_task("", total=None)

    def show(step: str) -> None:
        display.columns = counted if isinstance(step, Advance) else words
        if not isinstance(step, Advance):
            display.update(task, description=step)
        elif step.total != display.tasks[0].total or display.finished:
            display.reset(task, description=step, completed=step.done, total=step.total)
        else:
            display.update(task, description=step, completed=step.done)

    return show
