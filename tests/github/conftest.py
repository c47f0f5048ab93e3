import pytest

from tests.github.stand_in import GitHub


@pytest.fixture
def github(world):
    world.commit({"old.py": "".join(f"value_{number} = {number}\n" for number in range(1, 41))})
    world.git("switch", "--quiet", "--create", "feature")
    return GitHub(world)
