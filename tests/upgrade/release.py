"""Runs release 0.1.0 in a world, then upgrades it and checks that nothing was lost.

A test has the release's own code write some state, calls `upgrade`, and goes on working with
today's code. Each piece of state is written by one test only, since writing it takes seconds.
"""

import shutil
import signal

from tests.report.reading import report
from tests.support.released import unpack_release
from tests.support.state import sql
from tests.support.world import REPO, wait_for

FAKE_CLI = "tests/support/fake_cli.py"


class Release:
    def __init__(self, world):
        self.world = world
        self.folder = unpack_release(world)
        # Not a launcher on PATH: hooks and workers start Python itself.
        world.env["PYTHONPATH"] = str(self.folder)
        imported = world.run("python", "-Pc", "import ro; print(ro.__file__)").expect()
        assert imported.out.startswith(str(self.folder))
        self._fake_cli = world.base / "fake_cli.py"
        self._fake_cli.symlink_to(self.folder / FAKE_CLI)
        self._todays_fake = world.fake
        world.fake = self._fake

    def _fake(self, name, *turns):
        """A fake that is upgraded too, since the release reads tokens from other events."""
        fake = self._todays_fake(name, *turns)
        fake.launcher = fake.launcher.replace(str(REPO / FAKE_CLI), str(self._fake_cli))
        self.world.program(name, fake.launcher)
        return fake

    def replace(self):
        """Put today's code in the release's place, without running it."""
        wait_for(lambda: not self.world.processes())
        if (self.world.state_dir / "store.db").exists():
            assert sql(self.world, "PRAGMA user_version") == [(1,)]
        del self.world.env["PYTHONPATH"]
        shutil.rmtree(self.folder)
        self._fake_cli.unlink()
        self._fake_cli.symlink_to(REPO / FAKE_CLI)

    def upgrade(self, *commands):
        """Replace the release. The history, each run and these commands must say what they did."""
        world = self.world
        runs = world.ro("history", "--limit", "100", "--json").expect().json
        results = [f"result {run['id']}" for run in runs]
        commands = ["history --limit 100", *results, *commands]
        before = {command: world.ro(*command.split(), "--json") for command in commands}
        self.replace()
        lost = []
        for command, old in before.items():
            assert old.code != 2, f"0.1.0 refused `ro {command}`: {old.out}"
            new = world.ro(*command.split(), "--json").expect(old.code)
            lost += losses(old.json, new.json, f"ro {command}: ")
            text = world.ro(*command.split()).expect(old.code)
            assert text.out or text.err, f"`ro {command}` printed nothing"
            assert "fault in ro" not in text.err, text.err
        assert not lost, "\n".join(lost)
        for run in runs:
            assert run["id"] in report(world, run["id"]).text()
        overview = report(world, "--all").text()
        assert [run["id"] for run in runs if run["id"] not in overview] == []


def losses(old, new, path):
    """Describe each key or value of `old` that `new` lacks. New keys are no loss."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from losses(value, new[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, value in enumerate(old):
            yield from losses(value, new[index], f"{path}[{index}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{path} was {old!r} and is {new!r}"


def kill_when(world, condition, *args, sent=signal.SIGKILL):
    """Start `ro` with these arguments, kill it once the condition holds, and return its id."""
    running = world.start("ro", *args)
    wait_for(lambda: condition() or running.poll() is not None, 180)
    running.send_signal(sent)
    _, errors = running.communicate()
    assert running.returncode in (-signal.SIGKILL, 128 + sent), errors.decode()
    wait_for(lambda: not world.processes())
    return world.ro("history", "--json").expect().json[0]["id"]
