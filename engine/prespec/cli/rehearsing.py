"""The `rehearse` command, and what a person sees of it at a terminal."""

from typing import TYPE_CHECKING, Any

import click

from prespec.cli.shell import answering, data_option
from prespec.cli.terminal import Styled, columns, progress, say

if TYPE_CHECKING:
    from prespec.records.rehearsals import Rehearsal


def _screen(done: "Rehearsal") -> None:
    from prespec.spec.rehearsal_wording import findings, opening, table

    say(Styled(f"Rehearsal of {done.name}", bold=True))
    for sentence in opening(done):
        say(sentence)
    say()
    header, *rows = table(done)
    columns([[Styled(title, dim=True) for title in header], *rows])
    for title, sentences in (("Findings", findings(done)), ("Assumed", done.assumptions)):
        say()
        say(Styled(title, bold=True))
        for sentence in sentences:
            say("  ", sentence)
    if done.plan:
        from prespec.records.attachments import place_of

        say()
        say(Styled("Attached", "green", bold=True), f" as {place_of(done)}. Commit it with the spec.")


def _mishaps(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: float(severity) for name, _, severity in (pair.partition("=") for pair in given)}
    except ValueError:
        raise click.BadParameter("write NAME=NUMBER, as in `missing=0.1`") from None


@click.command()
@click.argument("spec", type=click.Path(readable=False))
@click.option("--effect", "effects", metavar="D", type=float, multiple=True, help="Plant this effect. Repeat for more.")
@click.option("--size", "sizes", metavar="N", type=int, multiple=True, help="Also try this sample size.")
@click.option(
    "--mishap",
    "mishaps",
    metavar="NAME=X",
    multiple=True,
    callback=_mishaps,
    help="Also try missing, dropout or lost_coverage at this share, or this many of stray_label.",
)
@click.option("--replicates", metavar="N", default=1000, show_default=True, help="Simulated audits in each scenario.")
@data_option
@click.option("--jobs", metavar="N", type=int, help="How many processes. By default one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Send the work to this dask.distributed cluster.")
@click.option("--attach", is_flag=True, help="Keep the result under locks/, for `review` and `report` to show.")
@answering(_screen)
def rehearse(spec: str, **options: Any) -> Any:
    """Find how often a spec gives each verdict, on simulated data."""
    from prespec.rehearsal.rehearsing import rehearse

    with progress() as report:
        return rehearse(spec, progress=report, **options)


COMMANDS: list[click.Command] = [rehearse]
