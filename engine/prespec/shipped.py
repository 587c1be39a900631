"""Find the folders that ship beside the code."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["schemas", "specs"]) -> Path:
    """The copy packed into the wheel, else the checkout's: an editable install packs nothing."""
    package = Path(__file__).parent
    packed = package / "_shipped" / folder
    return packed if packed.is_dir() else package.parents[1] / folder
