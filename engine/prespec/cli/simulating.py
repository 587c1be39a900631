"""The `simulate` command, and what a person sees of it at a terminal."""

from typing import TYPE_CHECKING, Any

import click

from prespec.cli.shell import answering
from prespec.cli.terminal import say
from prespec.errors import counted
from prespec.stats.scenarios import SCENARIOS

if TYPE_CHECKING:
    from prespec.custody.simulating import Simulation


def _screen(done: "Simulation") -> None:
    say(
        f"Simulated {counted(done.features, 'feature')}, {done.true_features:,} of them true "
        f"(scenario {done.scenario}, seed {done.seed}), in {done.folder}"
    )
    for name, rows in done.files.items():
        say(f"  {name}: {counted(rows, 'row')}")


@click.command(context_settings={"show_default": True})
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@click.option("--scenario", metavar="NAME", default="translation", help=f"One of {', '.join(SCENARIOS)}.")
@click.option("--features", metavar="N", default=1200, help="How many features.")
@click.option("--share", metavar="F", default=0.06, help="The share of them that are true markers.")
@click.option("--seed", metavar="N", default=1, help="The same seed gives the same files.")
@click.option("--cohort", metavar="N", type=int, help="Also write N cases and N controls, to audit a panel on.")
@answering(_screen)
def simulate(folder: str, **options: Any) -> Any:
    """Write simulated evidence to rank, with the truth behind it."""
    from prespec.custody.simulating import simulate

    return simulate(folder, **options)


COMMANDS: list[click.Command] = [simulate]
