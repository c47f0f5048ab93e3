"""The fixture that every upgrade test starts from."""

import pytest

from tests.upgrade.release import Release


@pytest.fixture
def release(world):
    """Makes 0.1.0 the world's `ro`, until the test calls `release.upgrade()`."""
    return Release(world)
