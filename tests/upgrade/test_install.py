"""The install record and the plugin pins that 0.1.0 wrote."""

import pytest

from tests.install.homes import RULE, host_tree, live_in
from tests.plugins.making import commit, installed_text, links, listed, skill, url


@pytest.mark.parametrize("installs_again", [False, True])
def test_an_uninstall_leaves_the_home_as_it_was(world, release, installs_again):
    live_in(world)
    start = host_tree(world)
    world.ro("install").expect()
    assert host_tree(world) != start

    release.replace()

    if installs_again:
        world.ro("install").expect()
        assert world.read(world.home / ".codex/AGENTS.md").count(RULE) == 1
    world.ro("uninstall").expect()
    assert host_tree(world) == start


@pytest.mark.slow
def test_plugins_keep_their_pins(world, release):
    live_in(world)
    for name in ("zebra", "lion"):
        commit(world, name, {f"{name}/SKILL.md": skill(name, body="First.")}, "v1.0.0")
    world.ro("plugin", "install", url(world, "zebra"), "--ref", "^1").expect()
    world.ro("plugin", "install", url(world, "lion"), "--project").expect()
    world.ro("plugin", "install", "sql-helper").expect()
    in_range = commit(world, "zebra", {"zebra/SKILL.md": skill("zebra", body="Next.")}, "v1.1.0")
    for name in ("zebra", "lion"):
        commit(world, name, {f"{name}/SKILL.md": skill(name, body="Last.")}, "v2.0.0")

    release.upgrade("plugin list")

    world.ro("plugin", "sync").expect()
    assert "First." in installed_text(world, "lion")
    world.ro("plugin", "update", "zebra", "--yes").expect()
    assert listed(world)["zebra"]["commit"] == in_range
    assert len(links(world, "zebra")) == 2
    world.ro("plugin", "remove", "zebra").expect()
    assert links(world, "zebra") == []
