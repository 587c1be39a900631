"""Print each dependency and each of the product's extras, pinned to the oldest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = (need for name, needs in project["optional-dependencies"].items() if name != "dev" for need in needs)
for need in sorted({*project["dependencies"], *extras}):
    if ">=" in need:
        print(need.replace(">=", "=="))
