import os

import pytest
from hypothesis import HealthCheck, settings

from ro import masking, templates
from ro.masking.vault import Vault
from tests.support.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_secrets(monkeypatch, tmp_path_factory):
    """Masking keeps a key in the state folder, and in the process what it has learnt."""
    monkeypatch.setenv(
        "RO_STATE_DIR", str(tmp_path_factory.getbasetemp() / "state")
    )  # `world` has its own
    monkeypatch.setattr(masking, "_vault", Vault())


@pytest.fixture
def world(monkeypatch, own_secrets):
    """A scratch world. The test's own process moves into it too, for tests that call our code
    directly.
    """
    with World() as world:
        for name in list(os.environ):
            if not name.startswith("PYTEST_"):
                monkeypatch.delenv(name)
        for name, value in world.env.items():
            monkeypatch.setenv(name, value)
        templates._environment.cache_clear()  # it holds the last world's state folder
        yield world
