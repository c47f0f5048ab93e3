import json
import shutil

import pytest

from tests.plugins.making import (
    commit,
    everything,
    folder,
    installed_text,
    links,
    listed,
    skill,
    url,
    with_hosts,
)


@pytest.fixture
def first(world):
    with_hosts(world)
    return commit(world, "repo", {"zebra/SKILL.md": skill("zebra", body="First.")}, "v1.0.0")


def move_on(world, tag=None, **changes):
    return commit(world, "repo", {"zebra/SKILL.md": skill("zebra", body="Second.", **changes)}, tag)


def plugin(world, *args, **options):
    return world.ro("plugin", *args, **options)


def test_an_update_is_shown_before_it_is_taken(world, first):
    plugin(world, "install", url(world, "repo")).expect()
    second = move_on(world)
    assert "-First.\n+Second." in plugin(world, "update").expect(2).out
    assert plugin(world, "update", "--dry-run", "--json").expect().json[0]["status"] == "available"
    assert listed(world)["zebra"]["commit"] == first and "First." in installed_text(world, "zebra")
    assert "+Second." in plugin(world, "update", "zebra", "--yes").expect().out
    assert listed(world)["zebra"]["commit"] == second
    assert ["Second." in (link / "SKILL.md").read_text() for link in links(world, "zebra")] == [
        True,
        True,
    ]
    assert "current" in plugin(world, "update").expect().out


def test_an_update_stays_in_its_range_until_given_another(world, first):
    plugin(world, "install", url(world, "repo"), "--ref", "^1").expect()
    second = move_on(world, "v2.0.0")
    assert "current" in plugin(world, "update", "--yes").expect().out
    plugin(world, "update", "zebra", "--ref", "^2", "--yes").expect()
    assert (listed(world)["zebra"]["commit"], listed(world)["zebra"]["ref"]) == (second, "^2")


def test_an_update_that_gains_hooks_leaves_the_hosts(world, first):
    plugin(world, "install", url(world, "repo"), "--yes").expect()
    move_on(world, more="hooks: {}\n")
    assert "hooks" in plugin(world, "update", "--yes").expect().err
    assert not links(world, "zebra")


def test_one_lost_source_does_not_hold_up_the_others_and_can_be_removed(world, first):
    gone = folder(world, "gone", {"SKILL.md": skill("gone")})
    for source in (gone, url(world, "repo")):
        plugin(world, "install", source).expect()
    shutil.rmtree(gone)
    move_on(world)
    assert [row["status"] for row in plugin(world, "update", "--yes", "--json").expect(1).json] == [
        "failed",
        "updated",
    ]
    plugin(world, "remove", "gone").expect()
    assert not [path for path in everything(world) if "gone" in path.parts]


@pytest.mark.parametrize("as_folder", [False, True])
def test_a_teammate_gets_the_same_bytes_once_trusted(world, first, as_folder):
    plugin(
        world,
        "install",
        folder(world, "repo", {}) if as_folder else url(world, "repo"),
        "--project",
    ).expect()
    plugin(world, "sync").expect()
    move_on(world)
    teammate = {
        "env": {"XDG_DATA_HOME": world.base / "data", "XDG_STATE_HOME": world.base / "state"}
    }
    assert "ro plugin sync" in world.ro("--dry-run", "zebra herds", **teammate).expect().err
    assert "ro trust" in plugin(world, "sync", **teammate).expect(2).err
    plugin(world, "install", "sql-helper", "--project", **teammate).expect()
    plugin(world, "sync", **teammate).expect(2)  # their own pin does not vouch for the others
    world.ro("trust", "--yes", **teammate).expect()
    plugin(world, "sync", **teammate).expect()
    assert installed_text(world, "zebra", **teammate) == skill("zebra", body="First.")
    assert world.ro("--dry-run", "--json", "zebra herds", **teammate).json["plugins_loaded"] == [
        "zebra"
    ]
    assert not [
        *(world.home / ".codex").iterdir(),
        *(world.home / ".claude").iterdir(),
        *links(world, "zebra"),
    ]


def test_sync_refuses_other_bytes_and_does_not_bring_back_what_was_removed(world):
    world.write("vendor/zebra/SKILL.md", skill("zebra"))
    plugin(world, "install", "vendor/zebra", "--project").expect()
    assert (
        json.loads(world.read(".ro/plugins.json"))["plugins"]["zebra"]["source"] == "./vendor/zebra"
    )
    shutil.rmtree(world.data_dir)
    world.write("vendor/zebra/SKILL.md", skill("zebra", body="Swapped."))
    assert "is not what" in plugin(world, "sync").expect(1).err
    plugin(world, "update", "--project", "--yes").expect()
    assert "Swapped." in installed_text(world, "zebra")
    plugin(world, "remove", "zebra").expect()
    plugin(world, "sync").expect()
    assert not listed(world) and not list(world.data_dir.rglob("SKILL.md"))


@pytest.mark.parametrize(
    ("pins", "cause"),
    [
        ("<<<<<<< HEAD", "line 1"),
        ({"version": 2, "plugins": {}}, "format 2"),
        (
            {"version": 1, "plugins": {"../x": {"source": "s", "digest": "0" * 64}}},
            "not a plugin's name",
        ),
        ({"version": 1, "plugins": {"x": {"source": "s", "digest": "../.."}}}, "digest"),
    ],
)
def test_bad_pins_are_named_and_kept_and_stop_no_task(world, pins, cause):
    world.write(".ro/plugins.json", pins if isinstance(pins, str) else json.dumps(pins))
    before = everything(world)
    assert cause in plugin(world, "install", "sql-helper", "--project").expect(2).err
    assert cause in world.ro("--dry-run", "a task").expect().err
    assert everything(world) == before
    plugin(world, "install", "sql-helper").expect()
    assert list(listed(world)) == ["sql-helper"]
