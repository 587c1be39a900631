import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The reference data that may not be part of this project. Tests that need it skip without it."""
    folder = Path(os.environ.get("PRESPEC_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "reference").is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder
