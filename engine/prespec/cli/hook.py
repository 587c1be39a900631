"""The pre-commit hook: `validate` those of the given files that are specs, and pass over any other YAML."""

import sys
from pathlib import Path

from prespec.cli.main import main
from prespec.spec.finding import is_spec

if __name__ == "__main__" and (specs := [file for file in sys.argv[1:] if is_spec(Path(file).read_bytes())]):
    main(["validate", "--", *specs])
