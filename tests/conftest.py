import os
from pathlib import Path

import pytest
from hypothesis import settings

from study import Study

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The reference data that may not be part of this project. Tests that need it skip without it."""
    folder = Path(os.environ.get("PRESPEC_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "reference").is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own state or git settings."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("PRESPEC_DEBUG", raising=False)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def study(tmp_path):
    return Study.create(tmp_path / "project")


@pytest.fixture
def locked_study(study):
    study.lock()
    return study
