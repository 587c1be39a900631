"""The `review` command."""

import click

COMMANDS: list[click.Command] = []
