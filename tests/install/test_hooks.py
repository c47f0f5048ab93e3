"""The chat plugin and its hooks, among the user's own."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ro.hosts.base import HOOK_SCRIPT
from ro.install import hook_file
from tests.install.homes import HOOKS, empty_hosts, host_tree, link

MINE = {"hooks": [{"type": "command", "command": 'echo "}], é"'}]}
events = st.dictionaries(
    st.sampled_from(["Stop", "PreToolUse", "Other"]), st.lists(st.just(MINE), max_size=2)
)
documents = st.fixed_dictionaries(
    {}, optional={"a": st.just({"hooks": 1.0}), "hooks": events, "z": st.just("{")}
)


def ours(*names):
    group = {"hooks": [{"command": f"sh /hooks/{HOOK_SCRIPT}", "timeout": len(names)}]}
    return hook_file.canonical_json(dict.fromkeys(names, group)).encode()


@settings(max_examples=300)
@given(
    documents,
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_hooks_come_out_as_they_went_in(document, indent, eol, bom):
    data = (
        (bom + json.dumps(document, indent=indent, ensure_ascii=False) + "\n")
        .replace("\n", eol)
        .encode()
    )
    first = hook_file.put_hooks(data, ours("Stop", "PostToolUse"))
    updated = hook_file.put_hooks(first, ours("Stop", "PreToolUse", "UserPromptSubmit"))
    assert hook_file.find_hooks(updated) == ours("Stop", "PreToolUse", "UserPromptSubmit")
    for event, groups in document.get("hooks", {}).items():
        assert json.loads(updated)["hooks"][event][: len(groups)] == groups
    assert hook_file.remove_hooks(first) == hook_file.remove_hooks(updated) == data


def test_hooks_added_later_keep_the_place_that_codex_trusts(world):
    empty_hosts(world)
    file = world.write(world.home / "dotfiles/hooks.json", HOOKS)
    link(world.home / ".codex/hooks.json", file)
    world.ro("install").expect()
    document = json.loads(file.read_text())
    document["hooks"]["Stop"].append(MINE)
    file.write_text(json.dumps(document, indent=4))
    assert world.ro("install", "--json").expect().json["changes"] == []
    world.ro("uninstall").expect()
    assert json.loads(file.read_text())["hooks"]["Stop"][1:] == [{"hooks": []}, MINE]
    assert HOOK_SCRIPT not in file.read_text()
    assert [copy.read_bytes() for copy in (world.data_dir / "backups").iterdir()] == [
        HOOKS.encode()
    ]


@pytest.mark.parametrize(
    ("text", "mode"), [('{"hooks": {},}', 0o644), ("[]", 0o644), (HOOKS, 0o444)]
)
def test_a_hooks_file_that_cannot_be_used_stays_and_the_rest_is_installed(world, text, mode):
    empty_hosts(world)
    file = world.write(world.home / ".codex/hooks.json", text)
    file.chmod(mode)
    start = host_tree(world)
    assert "hooks.json is" in world.ro("install").expect().err
    assert (
        world.read(file) == text
        and (world.home / ".codex/skills/ro/skills/review/SKILL.md").is_file()
    )
    world.ro("uninstall").expect()
    assert host_tree(world) == start and not (world.data_dir / "install.json").exists()


def test_an_edit_to_our_hooks_stays(world):
    empty_hosts(world)
    world.ro("install").expect()
    file = world.home / ".codex/hooks.json"
    file.write_text(edited := file.read_text().replace("1900", "60"))
    assert "were edited" in world.ro("install").expect().err and file.read_text() == edited


def test_the_users_own_flows_get_commands(world):
    empty_hosts(world)
    mine = world.write(
        world.config_dir / "flows/Ship.yml", "description: Ship it.\nsteps: [build]\n"
    )
    world.write(world.config_dir / "flows/broken.yaml", "steps: [dance]\n")
    world.write(world.config_dir / "flows/status.yaml", "steps: [build]\n")
    assert world.ro("install").expect().err.count("gets no chat command") == 2
    skills = [
        world.home / host / "skills/ro/skills/ship/SKILL.md" for host in (".codex", ".claude")
    ]
    assert all("ro chat ship <<" in skill.read_text() for skill in skills)
    mine.unlink()
    world.ro("install").expect()
    assert not skills[0].parent.exists()
