"""The `init` command, its questions, and what a person sees of it at a terminal."""

import sys
from typing import TYPE_CHECKING, Any

import click

from prespec.cli.shell import answering
from prespec.cli.terminal import columns, say
from prespec.starting import starters

if TYPE_CHECKING:
    from prespec.starting.initialising import Started


def _screen(done: "Started") -> None:
    say(f"Wrote {done.spec}", f" from the template {done.template}" if done.template else ", with these roles:")
    columns(list(done.roles.items()))
    for file in done.written[1:]:
        say(f"Wrote {file}")
    if done.look:
        say("Recorded as a look, in locks/. No outcome's value was shown.")
    for note in done.notes:
        say(f"note: {note}")
    given = click.get_current_context().params
    if done.template and given["template"] is None and not _at_terminal():
        say("\nFor another start, give --from TABLE, or --template with one of these:")
        columns([(name, starters.starter(name)[0]) for name in starters.names()])
    if not (given["workflow"] or given["action"] or given["witness"] or _at_terminal()):
        say("In a git repository, --workflow adds the pull-request check, and --witness REMOTE a witness.")
    say("\nEdit the spec, and then:")
    for command in done.next:
        say(f"  {command}")


def _at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def _ask(spec: str, options: dict[str, Any]) -> None:
    """Ask for what no flag has settled, and could be set up here."""
    from prespec.records.git import repository_of
    from prespec.starting import companions
    from prespec.starting.initialising import new_spec

    repository = repository_of(new_spec(spec))
    if options["template"] is None and options["table"] is None:
        columns([(name, starters.starter(name)[0]) for name in starters.names()])
        choice = click.Choice(starters.names())
        options["template"] = click.prompt("Template", starters.DEFAULT, type=choice, show_choices=False)
    if repository is None:
        say("This is no git repository, so there can be no pull-request check and no witness yet.")
        return
    if not (options["workflow"] or options["action"] or (repository / companions.WORKFLOW).exists()):
        options["workflow"] = click.confirm("Review specs in pull requests, with a GitHub workflow?")
        if options["workflow"] and not companions.installed_action():
            options["action"] = click.prompt("Where is prespec on GitHub?", companions.UNKNOWN_ACTION)
    if options["witness"] is None and (remotes := companions.remotes_of(repository)):
        remote = "origin" if "origin" in remotes else remotes[0]
        if click.confirm(f"Make the remote `{remote}` the witness, so that all checkouts agree on one run?"):
            options["witness"] = remote


@click.command()
@click.argument("spec", type=click.Path(readable=False), default="spec.yaml")
@click.option("--template", metavar="NAME", help=f"One of {', '.join(starters.names())}.")
@click.option("--from", "table", metavar="TABLE", type=click.Path(readable=False), help="Propose roles for this table.")
@click.option("--sheet", metavar="NAME", help="The table's sheet, in a workbook.")
@click.option("--outcome", metavar="COL", help="The table's outcome.")
@click.option("--treatment", metavar="COL", help="The table's treatment. Its labels are shown, if they are few.")
@click.option("--workflow", is_flag=True, help="Also write the pull-request check for GitHub.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where that check finds prespec. Implies --workflow.")
@click.option("--witness", metavar="REMOTE", help="Make this git remote the witness.")
@answering(_screen)
def init(spec: str, **options: Any) -> Any:
    """Write a commented spec, from a template or from a table's header."""
    from prespec.starting.initialising import init

    if _at_terminal() and not click.get_current_context().params["as_json"]:
        _ask(spec, options)
    return init(spec, **options)


COMMANDS: list[click.Command] = [init]
