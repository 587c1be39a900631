"""The `report` command."""

from typing import TYPE_CHECKING, Any

import click

from prespec.cli.shell import answering, data_option
from prespec.cli.terminal import progress, say

if TYPE_CHECKING:
    from prespec.reporting.reports import Report


def _screen(written: "Report") -> None:
    what = written.verdict or ("an exploration" if written.state == "explored" else f"the plan, {written.state}")
    say(f"Wrote {written.file}: {what}", ", NOT PRESPECIFIED" * (written.prespecified is False))


@click.command()
@click.argument("spec", type=click.Path(readable=False))
@click.option("--out", metavar="FILE", help="Markdown if it ends in .md. By default NAME.html, beside the spec.")
@data_option
@click.option("--explore", is_flag=True, help="Show an exploration of open or stand-in data.")
@answering(_screen)
def report(spec: str, **options: Any) -> Any:
    """Write the plan, and any results, as one HTML file.

    SPEC may be a lock's folder. After the run, --data adds the row-level figures. Before it, --data gives a clone
    or a design table, to draw the priors that depend on the layout.
    """
    from prespec.reporting.reports import report

    with progress() as step:
        return report(spec, progress=step, **options)


COMMANDS: list[click.Command] = [report]
