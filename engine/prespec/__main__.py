"""`python -m prespec`."""

from prespec.cli.main import main

main()
