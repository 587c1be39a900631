"""The `clone` command, and what a person sees of it at a terminal."""

from typing import TYPE_CHECKING, Any

import click

from prespec.cli.shell import answering, data_option
from prespec.cli.terminal import Styled, columns, progress, say
from prespec.errors import counted

if TYPE_CHECKING:
    from prespec.custody.cloning import Clone


def _screen(done: "Clone") -> None:
    say(f"Cloned {done.dataset} to {done.file}: {counted(done.rows, 'row')}, keeping {done.keep}")
    recorded = {"look": "Recorded as a look.", "opening": f"Recorded as an opening: {done.opening_because}."}
    say(recorded[done.recorded] if done.recorded else "The dataset is open, so nothing is recorded.")
    columns([(name, column.role, column.action) for name, column in done.audit.columns.items()])
    for words, names in (
        ("Drawn within", done.conditioning_used),
        ("Effects carried as shifts", done.conditioning_shifted),
    ):
        if names:
            say(f"{words}: {', '.join(names)}")
    for note in done.notes:
        say(f"note: {note}")
    say(f"Leakage audit: {counted(len(done.audit.findings), 'finding')}")
    for finding in done.audit.findings:
        grade = Styled(f"  {finding.grade}: ", "red" if finding.grade == "high" else "yellow")
        say(grade, f"{finding.column}: " if finding.column else "", finding.reason)
    say(Styled(f"{done.recipe} is private", bold=True), ": it undoes the aliases. Do not share or commit it.")


def _actions(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    actions: dict[str, str] = {}
    for pair in given:
        name, _, action = pair.rpartition("=")
        if not name or not action:
            raise click.BadParameter(f"write COLUMN=ACTION, not `{pair}`")
        if actions.setdefault(name, action) != action:
            raise click.BadParameter(f"column `{name}` is given two actions")
    return actions


def _warn(warning: str) -> None:
    say(Styled("warning: ", "yellow", bold=True), warning, error=True)


@click.command()
@click.argument("spec", type=click.Path(readable=False))
@click.argument("dataset")
@click.option("--out", metavar="FILE", required=True, help="Write the clone here, as CSV.")
@click.option(
    "--keep",
    type=click.Choice(["none", "design", "all"]),
    default="none",
    help="Which effects to keep; by default none. `all` shows the result, and is recorded as an opening.",
)
@data_option
@click.option("--recipe", metavar="FILE", help="Write the private recipe here. By default, beside the clone.")
@click.option("--seed", metavar="N", type=int, help="Keep it secret. By default, a fresh one.")
@click.option(
    "--ladder", type=click.Choice(["hierarchy", "levels"]), default="hierarchy", help="How small strata are coarsened."
)
@click.option(
    "--action",
    "actions",
    multiple=True,
    metavar="COLUMN=ACTION",
    callback=_actions,
    help="keep, scramble, alias or drop.",
)
@click.option("--allow-high", metavar="REASON", help="Write the clone despite a high leakage finding.")
@answering(_screen)
def clone(spec: str, dataset: str, **options: Any) -> Any:
    """Write a synthetic stand-in for a dataset, blind by default."""
    from prespec.custody.cloning import clone

    with progress() as report:
        return clone(spec, dataset, warn=_warn, progress=report, **options)


COMMANDS: list[click.Command] = [clone]
