"""Write to a terminal. Text from a spec or a record stays text: it can neither move the cursor nor set a colour."""

import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import click

from prespec.audit.progress import Progress

QUIET_SECONDS = 1.0
"""Work that is over sooner shows no progress."""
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
    """Show the current step on standard error once the work proves long: a spinner at a terminal, else a line each."""
    latest = "starting"
    show: Progress | None = None

    def report(step: str) -> None:
        nonlocal latest
        latest = step
        if show is not None:
            show(step)

    def begin() -> None:
        nonlocal show
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            spinner = stack.enter_context(Console(stderr=True).status(""))
            show = lambda step: spinner.update(Text(step))  # noqa: E731
        else:
            show = lambda step: say(f"{step} ...", error=True)  # noqa: E731
        show(latest)

    timer = threading.Timer(QUIET_SECONDS, begin)
    with ExitStack() as stack:
        timer.start()
        try:
            yield report
        finally:
            timer.cancel()
            timer.join()
