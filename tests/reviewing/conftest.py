import pytest


@pytest.fixture
def drafted(study):
    """On a branch whose base holds the unlocked spec."""
    study.commit()
    study.git("checkout", "-qb", "work")
    return study


@pytest.fixture
def locked(study):
    """On a branch whose base holds the spec and its lock, which is `locked.digest`."""
    study.digest = study.lock()
    study.commit()
    study.git("checkout", "-qb", "work")
    return study
