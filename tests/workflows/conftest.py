import pytest

from tests.workflows.sample import python_project


@pytest.fixture
def project(world):
    python_project(world)
    return world
