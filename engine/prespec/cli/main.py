"""The commands. Each imports its work only when called, so that a quick one stays quick."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from prespec.cli.cloning import COMMANDS as CLONING
from prespec.cli.initialising import COMMANDS as INITIALISING
from prespec.cli.rehearsing import COMMANDS as REHEARSING
from prespec.cli.reporting import COMMANDS as REPORTING
from prespec.cli.reviewing import COMMANDS as REVIEWING
from prespec.cli.shell import answering, data_option, out_option, report_failure
from prespec.cli.simulating import COMMANDS as SIMULATING
from prespec.cli.terminal import progress
from prespec.version import VERSION

spec_argument = click.argument("spec", type=click.Path(readable=False))
path_argument = click.argument("path", type=click.Path(readable=False), default=".")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, prog_name="prespec")
def commands() -> None:
    """Write down an analysis and its decision rule, lock it, and run it exactly once.

    \b
    Exit codes: 0 PASS or success, 10 FAIL, 11 INCONCLUSIVE, 2 bad spec, usage or data,
    3 something locked has changed, 4 refused by the ledger, 5 review objects, 1 a bug.
    """


@commands.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(), required=False)
@answering("demo")
def demo(folder: str | None) -> Any:
    """Take the shipped examples from lock to verified verdict."""
    from prespec.audit.demonstration import demo

    with progress() as report:
        return demo(folder, progress=report)


@commands.command()
@click.argument("specs", metavar="SPEC...", type=click.Path(readable=False), nargs=-1, required=True)
@answering("validation")
def validate(specs: tuple[str, ...]) -> Any:
    """Check specs. Reads no sealed data."""
    from prespec.audit.validating import validate

    return validate(*specs)


@commands.command()
@spec_argument
@data_option
@out_option
@click.option("--open", is_flag=True, help="Allow the sealed data themselves. Recorded as an opening.")
@answering("result")
def explore(spec: str, **options: Any) -> Any:
    """Evaluate a spec on open or stand-in data, any number of times."""
    from prespec.audit.exploring import explore

    with progress() as report:
        return explore(spec, progress=report, **options)


@commands.command()
@click.argument("old")
@click.argument("new")
@answering("diff")
def diff(old: str, new: str) -> Any:
    """Show what changed, and whether PASS got easier.

    Each side is a spec, a lock's folder or digest, or REVISION:FILE.
    """
    from prespec.spec.differing import diff

    return diff(old, new)


@commands.command()
@click.argument("file", type=click.Path(readable=False))
@answering("seal")
def seal(file: str) -> Any:
    """Print a file's digest, to pin as a dataset's sha256."""
    from prespec.custody.sealing import seal

    return seal(file)


@commands.command()
@spec_argument
@answering("lock")
def lock(spec: str) -> Any:
    """Freeze a spec with a copy of its inputs."""
    from prespec.audit.locking import lock

    return lock(spec)


@commands.command()
@spec_argument
@data_option
@answering("check")
def check(spec: str, **options: Any) -> Any:
    """Try the blind gates on the sealed data. The run stays unspent."""
    from prespec.audit.checking import check

    with progress() as report:
        return check(spec, progress=report, **options)


@commands.command()
@spec_argument
@data_option
@out_option
@answering("result")
def run(spec: str, **options: Any) -> Any:
    """Run a locked spec, once."""
    from prespec.audit.running import run

    with progress() as report:
        return run(spec, progress=report, **options)


@commands.command()
@spec_argument
@click.option("--reason", help="Why the run will never finish. Kept in the ledger.")
@answering("result", exit_code=0)
def abandon(spec: str, reason: str | None) -> Any:
    """Close a dead claim as INCONCLUSIVE."""
    from prespec.audit.abandoning import abandon

    return abandon(spec, reason=reason)


@commands.command()
@path_argument
@click.option("--replay", is_flag=True, help="Recompute the recorded runs and compare.")
@data_option
@out_option
@click.option("--witness", is_flag=True, help="Consult the git witness. Otherwise verify stays offline.")
@click.option("--roots", metavar="FILE", multiple=True, help="Check timestamps against these root certificates (PEM).")
@answering("verification")
def verify(path: str, **options: Any) -> Any:
    """Check the locks and the ledger of a project, a spec or a lock."""
    from prespec.audit.verifying import VerificationError, verify

    try:
        with progress() as report:
            return verify(path, progress=report, **options)
    except VerificationError as error:
        return error.verification


@commands.command()
@spec_argument
@click.option("--of", type=click.Choice(["lock", "verdict"]), help="By default, the verdict if there is one.")
@click.option("--url", metavar="URL", help="Ask the RFC 3161 authority at this address.")
@click.option("--request", metavar="FILE", help="Write a request (.tsq) to carry to an authority.")
@click.option("--reply", metavar="FILE", help="Take in the reply (.tsr) to such a request.")
@answering("timestamp")
def timestamp(spec: str, **options: Any) -> Any:
    """Have an authority vouch for when a lock or a verdict existed."""
    from prespec.audit.stamping import timestamp

    return timestamp(spec, **options)


@commands.command()
@spec_argument
@click.option("--out", metavar="FILE", help="Also write it to this file.")
@answering("statement")
def statement(spec: str, out: str | None) -> Any:
    """Print a run's recipe as an in-toto Statement, to sign."""
    from prespec.audit.attesting import statement

    return statement(spec, out=out)


@commands.command()
@path_argument
@answering("status")
def status(path: str) -> Any:
    """Show where each spec stands."""
    from prespec.audit.overview import status

    return status(path)


for command in (*INITIALISING, *REVIEWING, *REPORTING, *SIMULATING, *CLONING, *REHEARSING):
    commands.add_command(command)


def _tune_process() -> None:
    """For a process that is all ours. Together these are a fifth of a short command's time."""
    gc.set_threshold(200_000)  # nearly all that imports allocate lives to the end
    atexit.register(gc.freeze)  # and need not be traversed on the way out
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # idle threads would spin on the cores that parse the data


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        _tune_process()
    try:
        sys.exit(commands.main(arguments or ["--help"], "prespec", standalone_mode=False))
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("PRESPEC_DEBUG"):
            raise
        sys.exit(report_failure(error, as_json="--json" in arguments))
