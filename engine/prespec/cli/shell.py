"""What every command shares: `--json`, `--data`, progress, errors and exit codes."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any

import click

from prespec.cli.terminal import Styled, say
from prespec.errors import PrespecError, SpecError

BUG = 1
INTERRUPTED = 130


def emit(document: object) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def answering(
    screen: str | Callable[[Any], None], exit_code: int | None = None
) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    """Make a command of a function that returns its answer. `screen` shows it to a person, or names what does."""

    def decorate(work: Callable[..., Any]) -> Callable[..., None]:
        @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
        @wraps(work)
        def command(as_json: bool, **options: Any) -> None:
            answer = work(**options)
            if as_json:
                emit(answer.model_dump(mode="json"))
            elif callable(screen):
                screen(answer)
            else:
                from prespec.cli import screens

                getattr(screens, screen)(answer)
            sys.exit(getattr(answer, "exit_code", 0) if exit_code is None else exit_code)

        return command

    return decorate


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    files = {}
    for pair in given:
        name, _, file = pair.partition("=")
        if not name or not file:
            raise click.BadParameter(f"write NAME=FILE, with the dataset's name, not `{pair}`")
        if name in files:
            raise click.BadParameter(f"dataset `{name}` is given twice")
        files[name] = os.path.expanduser(file)  # noqa: PTH111 - a shell leaves `~` alone after `=`
    return files


data_option = click.option(
    "--data", multiple=True, metavar="NAME=FILE", callback=_pairs, help="Read this dataset from this file."
)
out_option = click.option("--out", metavar="DIR", help="Write the row-level tables here, as ANALYSIS.TABLE.csv.")


def report_failure(error: BaseException, *, as_json: bool) -> int:
    """Say what went wrong on standard error, and as JSON on standard output if that was asked for."""
    details: dict[str, object] = {}
    if isinstance(error, SpecError):
        code, message, help = error.exit_code, error.message, None
        details["diagnostics"] = [asdict(diagnostic) for diagnostic in error.diagnostics]
        say(message, error=True)
    else:
        code, message, help = _explained(error)
        say(Styled("error: ", "red", bold=True), message, f"\nhelp: {help}" if help else "", error=True)
    if as_json:
        emit({"error": {"message": message, "help": help, "exit_code": code, **details}})
    return code


def _explained(error: BaseException) -> tuple[int, str, str | None]:
    resume = "nothing is lost: give the same command again, and a run that was already claimed resumes"
    if isinstance(error, PrespecError):
        return error.exit_code, error.message, error.help
    if isinstance(error, click.UsageError):
        return 2, error.format_message(), f"see `{error.ctx.command_path if error.ctx else 'prespec'} --help`"
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return INTERRUPTED, "interrupted", resume
    if isinstance(error, OSError):
        return 2, f"{error.strerror}: {error.filename}" if error.filename else str(error.strerror), resume
    import traceback

    # An exception's own text may quote sealed data, so only its type and place are shown.
    frames = "".join(traceback.format_tb(error.__traceback__))
    message = f"this is a bug in prespec: {type(error).__name__}\n{frames}"
    return BUG, message, f"{resume}. PRESPEC_DEBUG=1 shows the whole error, which may quote your data"
