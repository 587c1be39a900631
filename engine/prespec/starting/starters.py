"""The templates. Each is a spec less its first keys, and opens with a comment that says what it is for."""

from pathlib import Path

from prespec.errors import UsageError, suggestion

DEFAULT = "continuous"
_FOLDER = Path(__file__).with_name("templates")
_INPUTS = {"panel": ("panel.csv",)}


def names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def starter(name: str) -> tuple[str, str]:
    """What a template is for, and its text."""
    if name not in names():
        raise UsageError(f"there is no template `{name}`", suggestion(name, names()))
    purpose, _, text = (_FOLDER / f"{name}.yaml").read_text(encoding="utf-8").partition("\n")
    return purpose.removeprefix("# "), text


def inputs_of(name: str) -> dict[str, bytes]:
    """The files that a template freezes, and so needs beside it."""
    return {file: (_FOLDER / file).read_bytes() for file in _INPUTS.get(name, ())}
