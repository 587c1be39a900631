"""The `review` command, and what a person sees of it at a terminal."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prespec.cli.shell import answering
from prespec.cli.terminal import Styled, say

if TYPE_CHECKING:
    from prespec.reviewing.findings import Review

_COLOURS = {
    **dict.fromkeys(("easier", "not prespecified"), "red"),
    **dict.fromkeys(("unknown", "opening", "warning", "stale"), "yellow"),
    "harder": "green",
}


def _screen(review: "Review") -> None:
    from prespec.reviewing.annotations import annotations
    from prespec.reviewing.comment import comment
    from prespec.reviewing.outline import footer, headline, outline

    if write := {"github": annotations, "markdown": comment}.get(click.get_current_context().params["form"]):
        click.echo(write(review), nl=False)
        return
    say(Styled(headline(review), "green" if review.passed else "red", bold=True))
    for title, items in outline(review):
        say()
        say(Styled(title, bold=True))
        for item in items:
            caption = Styled(f"{item.caption}: " * bool(item.caption), _COLOURS.get(item.label))
            say("  - " if item.label else "  ", caption, item.text)
            for line in (*item.notes, *(f"  {line}" for line in item.excerpt)):
                say(f"    {line}")
    say()
    say(Styled(footer(review), dim=True))


@click.command()
@click.argument("path", type=click.Path(readable=False), default=".")
@click.option("--base", metavar="REF", help="The branch to be merged into. By default, the remote's default branch.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "github", "markdown"]),
    default="terminal",
    help="Print for a person, as GitHub annotations, or as one comment.",
)
@click.option("--markdown", metavar="FILE", help="Also write the comment to this file.")
@answering(_screen)
def review(path: str, base: str | None, form: str, markdown: str | None) -> Any:
    """Check a branch's specs and records, as in a pull request. Exits 5 if it objects."""
    from prespec.errors import UsageError
    from prespec.reviewing.comment import comment
    from prespec.reviewing.pull_request import review

    if form != "terminal" and click.get_current_context().params["as_json"]:
        raise UsageError(
            "`--json` and `--format` both say what to print", "give one; `--markdown FILE` goes with either"
        )
    found = review(path, base=base)
    if markdown:
        try:
            Path(markdown).write_bytes(comment(found).encode())
        except OSError as error:
            raise UsageError(f"`{markdown}` cannot be written: {error.strerror}") from None
    return found


COMMANDS: list[click.Command] = [review]
