"""Install prespec as a user would, in a clean environment outside the checkout, and run the demo there twice.

`check_install.py wheel` builds the wheel from the working tree; `git` installs the last commit by its URL.
"""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def check(source: str, folder: Path) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def output(*command: str | Path) -> str:
        return subprocess.run(
            command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    venv.create(folder / "env")
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    python, package = next(programs.glob("python.exe" if os.name == "nt" else "python")), f"git+{ROOT.as_uri()}"
    if source == "wheel":
        output(*PIP, "wheel", "--no-deps", ROOT)
        package = str(next(folder.glob("prespec-*.whl")))
    output(*PIP, "--python", python, "install", "--no-compile", package)

    home = Path(output(python, "-c", "import prespec; print(prespec.__file__)").strip()).parent
    if not (home.is_relative_to(folder) and (home / "py.typed").is_file()):
        sys.exit(f"{source}: {home} is not a whole installed package")
    examples = {spec.relative_to(ROOT).as_posix() for spec in ROOT.glob("specs/*/spec.yaml")}
    for _ in range(2):
        demo = json.loads(output(programs / "prespec", "demo", "--json"))
        if demo["results"].keys() != examples or demo["verification"]["checks"]["replay"]["status"] != "passed":
            sys.exit(f"{source}: the demo did not run and replay every example")
    output(programs / "prespec", "report", Path(demo["folder"], min(examples)), "--out", "report.html")
    output(programs / "prespec", "init", "new/spec.yaml", "--template", "panel")
    output(programs / "prespec", "rehearse", "new/spec.yaml", "--effect", "1", "--replicates", "5")
    print(f"{source}: {output(programs / 'prespec', '--version').strip()} ran {len(examples)} examples twice")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            check(name, Path(temporary).resolve())
