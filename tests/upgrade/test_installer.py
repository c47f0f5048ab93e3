"""The installer, over what the released version's own installer left."""

import sys

import pytest

from tests.support import installers, responses_api
from tests.support.released import unpack_release

checkout = installers.checkout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_over_the_release_and_runs_a_task(world, checkout, source):
    installers.use(world, "uv")
    world.env["PATH"] += f":{world.home}/.local/bin"
    patch = responses_api.Patch("made.txt", "hello")
    world.codex(responses_api.Text("the old answer"), patch, responses_api.Text("all done"))
    world.run(unpack_release(world) / "installers/install.sh", "an old task").expect()
    assert "usage" not in world.run("ro", "--help").expect().out

    script = (checkout / "installers/install.sh").read_text()
    if source == "wheel":
        build = ("-m", "hatchling", "build", "-t", "wheel", "-d", world.base)
        world.run(sys.executable, *build, cwd=checkout).expect()
        origin = next(world.base.glob("*.whl"))
    else:
        origin = installers.make_repository(world, checkout).as_uri()
    world.run("bash", "-s", "--", "--from", origin, input=script).expect()

    assert world.run("ro", "make a file").expect().out == "all done\n"
    assert world.read("made.txt") == "hello\n"
    assert "an old task" in world.run("ro", "history").expect().out
    world.run("ro", "usage").expect()
