"""`ro adopt`, for agents, skills and commands."""

import json
import tomllib

import pytest

from tests.install.homes import HOOKS, append, described, empty_hosts, host_tree, link, tree
from tests.install.test_loading import first_request, listed, start
from tests.support.terminal import terminal

BODY = 'Ask CLAUDE.md, in "quotes" \\ é.\n\n---\n\tThen {{ stop }}.'


def set_up(world):
    """Give each host things of its own, and return where they are."""
    claude, codex = world.home / ".claude", world.home / ".codex"
    fields = "description: Digs.\ntools: Read\nmodel: opus\neffort: high\ncolor: red"
    toml = f'name = "sailor"\ndescription = "Sails."\ndeveloper_instructions = {json.dumps(BODY)}\n'
    files = {
        claude / "agents/team/g.md": f"---\nname: gardener\n{fields}\n---\n{BODY}",
        claude / "agents/mine.md": described("reviewer", "My own way."),
        claude / "skills/prune/SKILL.md": described("prune", "PRUNE-BODY"),
        claude / "skills/wipe/SKILL.md": "---\ndisable-model-invocation: true\n---\nWIPE-BODY",
        claude / "skills/wipe/run.sh": "echo wiped",
        claude / "commands/git/sync.md": "---\nallowed-tools: Bash\n---\nSYNC-BODY $ARGUMENTS",
        codex / "agents/s.toml": toml + 'sandbox_mode = "read-only"\n',
        codex / "prompts/tack.md": "TACK-BODY",
        world.home / ".agents/skills/deep/k/SKILL.md": described("knots", "KNOTS-BODY"),
        claude / "skills/both/SKILL.md": described("both", "Claude's."),
        codex / "skills/both/SKILL.md": described("both", "Codex's."),
    }
    return [world.write(path, text) for path, text in files.items()]


@pytest.mark.slow
def test_each_host_loads_what_only_the_other_had(world):
    apis = {host: start(world, host) for host in ("codex", "claude")}
    originals = {path: path.read_bytes() for path in set_up(world)}
    before = host_tree(world)

    items = world.ro("adopt", "--yes", "--json").expect().json["items"]

    assert {item["name"]: (item["to"], item["omitted"]) for item in items} == {
        "gardener": ("codex", ["its tool limits", "`model`"]),
        "reviewer": ("codex", []),
        "prune": ("codex", []),
        "wipe": ("codex", []),
        "git-sync": ("codex", ["pre-approved tools", "its arguments filled in"]),
        "sailor": ("claude", ["`sandbox_mode`"]),
        "tack": ("claude", []),
        "knots": ("claude", []),
    }
    assert tomllib.loads(world.read(world.home / ".codex/agents/ro/gardener.toml")) == {
        "name": "gardener",
        "description": "Digs.",
        "developer_instructions": BODY,
        "model_reasoning_effort": "high",
    }
    assert world.read(world.home / ".claude/agents/sailor.md").endswith(f"---\n{BODY}\n")
    assert world.read(world.home / ".codex/skills/wipe/run.sh") == "echo wiped"
    assert world.ro("adopt", "--json").expect().json["items"] == []
    assert world.ro("install", "--json").expect().json["changes"] == []
    assert {path: path.read_bytes() for path in originals} == originals
    world.ro("uninstall").expect()
    assert host_tree(world) == before

    world.ro("adopt", "--yes").expect()
    for host, api in apis.items():
        request = first_request(world, host, api)
        for name in ("gardener", "sailor"):
            assert request.count(listed(host, "agent", name)) == 1
        for name in ("prune", "knots", "both"):
            assert request.count(listed(host, "skill", name)) == 1
        assert "About reviewer" in request and "Finds real defects" not in request
        assert listed(host, "skill", "wipe") not in request
        assert listed(host, "skill", "tack") not in request
    world.run("codex", "exec", "-", input="$git-sync $wipe $prune").expect()
    sent = json.dumps(apis["codex"].requests[-1].body)
    assert "SYNC-BODY $ARGUMENTS" in sent and "WIPE-BODY" in sent and "PRUNE-BODY" in sent
    world.run("claude", "-p", input="/tack").expect()
    assert "TACK-BODY" in json.dumps(apis["claude"].requests[-1].body)


def test_it_lists_and_asks_before_it_writes(world):
    set_up(world)
    rules = {"hooks": {"Stop": []}, "permissions": {"deny": ["Bash"]}}
    world.write(world.home / ".claude/settings.json", json.dumps(rules))
    world.write(world.home / ".codex/hooks.json", HOOKS)
    world.write(world.home / ".codex/rules/mine.rules", "")
    before = tree(world.home / ".codex", world.home / ".claude", world.data_dir)

    unasked = world.ro("adopt").expect(2)
    preview = world.ro("adopt", "--dry-run").expect()
    asked = terminal(world, "ro", "adopt")
    asked.expect_exact("[y/N]")
    asked.sendline("n")
    assert asked.finish() == 0 and "Nothing was adopted" in asked.before

    assert "--yes" in unasked.err and "Dry run" in preview.out
    assert "gardener  (~/.claude/agents/team/g.md)\n" in unasked.out
    for host in ("Codex", "Claude Code"):
        assert f"{host}'s hooks" in preview.err and f"{host}'s permission rules" in preview.err
    assert "Nothing named `both`" in world.ro("adopt", "both").expect(2).err
    assert tree(world.home / ".codex", world.home / ".claude", world.data_dir) == before


def test_install_follows_the_originals_and_doctor_shows_the_drift(world):
    gardener, _, _, _, _, command, sailor, *_ = set_up(world)
    world.ro("adopt", "gardener", "git-sync", "sailor", "prune", "--yes").expect()
    assert not (world.home / ".claude/skills/knots").exists()
    assert not (world.home / ".codex/config.toml").exists()
    assert (world.data_dir / "system/hosts").stat().st_mode & 0o077 == 0
    append(gardener, "\nWater too.")
    assert "gardener.toml" in world.ro("doctor").out
    world.write(gardener, world.read(gardener).replace("color: red", "permissionMode: plan"))

    command.unlink()
    good = world.read(sailor)
    append(sailor, "a typo")
    notes = world.ro("install").expect(1).err

    assert "Water too." in world.read(world.home / ".codex/agents/ro/gardener.toml")
    assert "Codex gets the agent `gardener` without its permission mode." in notes
    assert "`git-sync` is gone" in notes and "Mend ~/.codex/agents/s.toml" in notes
    assert not (world.home / ".codex/skills/git-sync").is_symlink()
    assert "SYNC-BODY" in world.read(*world.data_dir.glob("backups/*-SKILL.md"))
    world.write(sailor, good)
    assert "without" not in world.ro("adopt", "--remove", "prune").expect().err
    assert (world.home / ".claude/agents/sailor.md").exists()
    assert not (world.home / ".codex/skills/prune").is_symlink()
    assert (world.home / ".claude/skills/prune/SKILL.md").exists()

    world.ro("uninstall", "--host", "claude").expect()
    world.ro("install").expect()
    assert (world.home / ".codex/agents/ro/gardener.toml").exists()
    assert not (world.home / ".claude/agents/sailor.md").exists()


def test_odd_originals_do_not_stop_the_others(world):
    empty_hosts(world)
    claude, codex = world.home / ".claude", world.home / ".codex"
    world.write(claude / "agents/empty.md", described("empty", ""))
    world.write(claude / "skills/wide/SKILL.md", "x".encode("utf-16"))
    world.write(claude / "skills/blocked/SKILL.md", "x")
    world.write(codex / "skills/blocked/notes.txt", "mine")
    hooked = "---\nname: hooked\ndescription: d\nallowed-tools: Bash\n---\nx"
    world.write(codex / "skills/hooked/SKILL.md", hooked)
    shared = world.write(world.home / ".agents/skills/one/SKILL.md", described("uno", "x"))
    link(claude / "skills/one", shared.parent)
    table = '[agents]\nmax_threads = 2\ncook = {description = "Cooks.", config_file = "c.toml"}'
    world.write(codex / "config.toml", table)
    world.write(codex / "c.toml", 'developer_instructions = "Stir."')

    result = world.ro("adopt", "--yes", "--json").expect().json
    items = {each["name"]: each for each in result["items"]}

    assert [name for name in items if items[name]["adopted"]] == ["cook"]
    assert items.keys() == {"cook", "empty", "wide", "blocked", "hooked"}
    assert "in the way" in items["blocked"]["problem"] and "UTF-8" in items["wide"]["problem"]
    assert items["hooked"]["widenings"] == ["it would bring pre-approved tools into Claude Code"]
    assert "Stir." in world.read(claude / "agents/cook.md")


def test_adopting_needs_two_hosts(world):
    (world.home / ".claude").mkdir()
    assert "two hosts" in world.ro("adopt").expect(3).err
