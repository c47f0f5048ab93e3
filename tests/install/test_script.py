"""installers/install.sh, with the real uv, pipx and pip, offline."""

import shutil
import sys

import pytest

from tests.install.homes import RULE, codex_os, tree
from tests.support import installers, responses_api
from tests.support.fake import Turn
from tests.support.installers import use

checkout = installers.checkout
slow = pytest.mark.slow


def script(world, checkout, *args):
    return world.run(checkout / "installers/install.sh", *args, timeout=600)


def installed_ro(world, *args):
    return world.run(world.home / ".local/bin/ro", *args)


@pytest.mark.slow
@pytest.mark.parametrize(
    "route", ["uv", pytest.param("pipx", marks=slow), pytest.param("venv", marks=slow)]
)
def test_install_run_upgrade_and_delete_the_checkout(world, checkout, route):
    use(world, route)
    world.codex(responses_api.Patch("made.txt", "hello"), responses_api.Text("all done"))
    clone = codex_os(world)
    untouched, profile = tree(clone), world.read(world.home / ".profile")

    done = script(world, checkout, "make a file").expect()

    assert (
        f"with {route}" in done.err
        and "all done" in done.out
        and world.read("made.txt") == "hello\n"
    )
    assert (
        "Replacing Codex-OS's launcher ro." in done.err
        and f"as {world.home}/.local/bin/ro." in done.err
    )
    assert tree(clone) == untouched and world.read(world.home / ".profile") == profile
    assert not list(world.home.glob(".*rc")) and not (world.home / ".bash_profile").exists()

    world.write(checkout / "rules/newer.md", "A rule from a later commit.")
    bad = world.write(world.home / ".config/ro/rules/bad.md", b"\xff")
    upgraded = script(world, checkout).expect(1)
    assert "bad.md is left out" in upgraded.err and "ro works, but" in upgraded.err
    bad.unlink()
    shutil.rmtree(checkout)

    rules = world.read(world.home / ".codex/AGENTS.md")
    assert RULE in rules and "A rule from a later commit." in rules
    assert "Plain prose" in world.read(world.home / ".codex/skills/notai/SKILL.md")
    assert installed_ro(world, "install", "--json").expect().json["changes"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "route", ["uv", pytest.param("pipx", marks=slow), pytest.param("venv", marks=slow)]
)
def test_from_a_wheel_and_then_from_a_git_url(world, checkout, route):
    use(world, route)
    world.fake("claude", Turn())
    world.run(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", world.base, cwd=checkout
    ).expect()
    script(world, checkout, "--from", next(world.base.glob("*.whl"))).expect()
    assert RULE in world.read(world.home / ".claude/CLAUDE.md")

    repository = checkout.rename(world.base / "repository")
    later_version = (
        (repository / "ro/__init__.py").read_text().replace('__version__ = "', '__version__ = "99')
    )
    world.write(repository / "ro/__init__.py", later_version)
    for command in (
        ["init", "--quiet"],
        ["add", "--all"],
        ["commit", "--quiet", "--message", "later"],
    ):
        world.git(*command, cwd=repository)
    text = world.read(repository / "installers/install.sh")
    world.run("bash", "-s", "--", "--from", repository.as_uri(), input=text, timeout=600).expect()
    assert installed_ro(world, "--version").out.startswith("ro 99")


@pytest.mark.slow
def test_without_a_cli_it_says_how_to_get_one_and_shows_the_prompt(world, checkout):
    use(world, "uv")
    done = script(world, checkout, "count the rows; it's $HOME").expect()
    assert (
        "npm install -g @openai/codex" in done.err
        and "npm install -g @anthropic-ai/claude-code" in done.err
    )
    assert "count the rows; it's $HOME" in done.out
    assert not (world.home / ".codex").exists() and not (world.home / ".claude").exists()


@pytest.mark.parametrize("route", ["uv", "pipx", "venv"])
def test_refusals(world, checkout, route):
    use(world, route)
    other = world.write(world.home / ".local/bin/ro", "#!/bin/sh\necho another program\n")
    assert "is another program" in script(world, checkout).expect(2).err
    assert "another program" in other.read_text()
    assert "not a checkout" in script(world, checkout, "--from", world.project).expect(2).err
    for options in (["--dry-run"], ["--from", checkout, "-n", "a task"]):
        assert "nothing was installed" in script(world, checkout, *options).expect(2).err
    assert "no file" in script(world, checkout, "--from", "missing.whl").expect(2).err
