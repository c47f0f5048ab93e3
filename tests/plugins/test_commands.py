"""What the plugin commands say and leave behind."""

from pathlib import Path

import pytest

from tests.plugins.making import folder, links, listed, skill, with_hosts


def test_a_private_file_stays_private(world):
    source = folder(world, "zebra", {"SKILL.md": skill("zebra"), ".env": "A=1"})
    (source / ".env").chmod(0o600)
    (source / "SKILL.md").chmod(0o644)
    world.ro("plugin", "install", source).expect()
    installed = Path(listed(world)["zebra"]["path"])
    assert [(installed / name).stat().st_mode & 0o777 for name in (".env", "SKILL.md")] == [
        0o600,
        0o644,
    ]


def test_the_list_says_chats_only_while_a_host_has_the_plugin(world):
    with_hosts(world)
    world.ro("plugin", "install", "sql-helper").expect()
    assert listed(world)["sql-helper"]["for_chats"]
    world.ro("uninstall").expect()
    assert not listed(world)["sql-helper"]["for_chats"]


def test_a_nested_skill_outlives_the_one_around_it(world):
    with_hosts(world)
    source = folder(world, "kit", {"SKILL.md": skill("outer"), "inner/SKILL.md": skill("inner")})
    world.ro("plugin", "install", source, "--all").expect()
    assert world.ro("plugin", "remove", "outer", "outer").expect().out == "Removed outer\n"
    assert [(link / "SKILL.md").read_text() for link in links(world, "inner")] == [
        skill("inner")
    ] * 2


def test_search_finds_other_forms_of_a_word(world):
    for word, name in (
        ("debugging", "debug-helper"),
        ("databases", "sql-helper"),
        ("queries", "sql-helper"),
    ):
        assert name in [
            row["name"] for row in world.ro("plugin", "search", word, "--json").expect().json
        ]


def test_options_that_cannot_apply_are_refused(world):
    source = folder(world, "zebra", {"SKILL.md": skill("zebra")})
    assert (
        "either" in world.ro("plugin", "install", source, "--all", "--skill", "other").expect(2).err
    )
    assert "no versions" in world.ro("plugin", "install", source, "--ref", "v1").expect(2).err
    assert not listed(world)


@pytest.mark.parametrize(
    "text", [skill("zebra"), "No front matter, so the hosts get a mended copy."]
)
@pytest.mark.parametrize("command", [("remove", "zebra"), ("update", "zebra", "--yes")])
@pytest.mark.parametrize("edit", ["", "Mine."])
def test_an_edit_through_a_hosts_link_is_kept(world, text, command, edit):
    with_hosts(world)
    source = folder(world, "zebra", {"SKILL.md": text})
    world.ro("plugin", "install", source).expect()
    file = links(world, "zebra")[0] / "SKILL.md"
    file.write_text(edited := file.read_text() + edit)
    world.write(source / "new.md", "New.")
    world.ro("plugin", *command).expect()
    kept = [path.read_text() for path in world.data_dir.glob("edited-plugins/*/SKILL.md")]
    assert kept == ([edited] if edit else [])


def test_an_edit_through_a_nested_skills_link_stays_in_force(world):
    with_hosts(world)
    source = folder(world, "kit", {"SKILL.md": skill("outer"), "inner/SKILL.md": skill("inner")})
    world.ro("plugin", "install", source, "--all").expect()
    (links(world, "inner")[0] / "SKILL.md").write_text(mine := skill("inner", body="Mine."))
    world.ro("plugin", "install", "sql-helper").expect()
    assert [(link / "SKILL.md").read_text() for link in links(world, "inner")] == [mine] * 2
