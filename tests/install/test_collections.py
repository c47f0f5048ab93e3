"""Agents and rules as other people's collections have them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.content import frontmatter, rule_scope
from tests.install.homes import RULE, described, empty_hosts, host_tree, link
from tests.install.test_loading import first_request, listed, start

# Claude Code loads each of these as it is.
ODD_AGENTS = {
    "twice": 'name: twice\ndescription: Plans.\nuser: "a"\nuser: "b"\ntools: Read',
    "unclosed": "name: unclosed\ndescription: Lists.\ntools: [Read",
    "CI/CD expert": "name: CI/CD expert\ndescription: Ships.",
    ".NET": "name: .NET\ndescription: Upgrades.",
    "../up": "name: ../up\ndescription: Climbs.",
    "long" * 20: f"name: {'long' * 20}\ndescription: Goes on.",
    "latin": "name: latin\ndescription: Café.",
}


def write_odd_agents(world, folder):
    for number, header in enumerate(ODD_AGENTS.values()):
        world.write(folder / f"{number}.md", f"---\n{header}\n---\nWork.".encode("latin-1"))


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_an_agent_that_claude_loads_reaches_both_hosts(world, host):
    api = start(world, host)
    if host == "claude":
        write_odd_agents(world, world.project / ".claude/agents")
        control = first_request(world, host, api)
        assert [name for name in ODD_AGENTS if listed(host, "agent", name) not in control] == []
        world.run("rm", "-r", ".claude").expect()
        api.requests.clear()
    agents = world.config_dir / "agents"
    write_odd_agents(world, agents / "cloned/team")
    prose = 'name: prose\ndescription: Say:\n\n<example>\nuser: "x" and\nso on\ntools: Grep'
    world.write(agents / "prose.md", f"---\n{prose}\n---\nWork.")
    dashes = "name: 'SE: Lead'\ndescription: a --- b\nx: [\n  # ---\n  1 ]\ntools: Glob"
    world.write(agents / "cloned/lead.agent.md", f"---\n{dashes}\n---\nWork.")
    world.write(agents / "README.md", "NOT-AN-AGENT")
    world.write(agents / "cloned/docs/usage.md", "NOT-AN-AGENT")
    world.write(agents / "cloned/skills/a/SKILL.md", described("NOT-AN-AGENT", "x"))
    before = host_tree(world)

    assert world.ro("install").expect().err == ""
    installed = host_tree(world)
    world.ro("uninstall").expect()
    assert host_tree(world) == before != installed
    world.ro("install").expect()

    request = first_request(world, host, api)
    assert all(listed(host, "agent", name) in request for name in [*ODD_AGENTS, "prose", "lead"])
    assert "NOT-AN-AGENT" not in request
    if host == "claude":
        assert "Plans. (Tools: Read)" in request and "<example> (Tools: Grep)" in request
        assert "a --- b (Tools: Glob)" in request


def test_bad_files_are_named_and_the_rest_installs(world):
    empty_hosts(world)
    bad = {
        "agents/tab.md": ("---\nhooks:\n\tStop: [\n  b: [\n---\nx", "YAML"),
        "agents/a:b.md": ("x", "colon"),
        "agents/wide.md": ("x".encode("utf-16"), "UTF-8"),
        "skills/-x/SKILL.md": ("x", "a name starts with"),
        "rules/latin.md": ("café".encode("latin-1"), "UTF-8"),
        "rules/deep/marker.mdc": ("<!-- ro:end -->", "markers"),
        "rules/huge.md": ("x" * 2**21, "1 MB"),
    }
    for path, (content, _) in bad.items():
        world.write(world.config_dir / path, content)
    world.write(world.config_dir / "rules/good.md", "A good rule.")
    world.write(world.config_dir / "agents/dba.md", "The first.")
    world.write(world.config_dir / "agents/a/other.md", described("dba", "The second."))

    result = world.ro("install", "--json").expect(1).json

    assert not result["ok"] and len(result["notes"]) == len(bad) + 1
    for path, (_, cause) in bad.items():
        assert any(f"{path} is left out" in note and cause in note for note in result["notes"])
    assert "a/other.md is left out" in result["notes"][0]
    assert "The first." in world.read(world.home / ".claude/agents/dba.md")
    rules = world.read(world.home / ".codex/AGENTS.md")
    assert RULE in rules and "A good rule." in rules
    checks = world.ro("doctor", "--json").expect(1).json["checks"]
    assert [each["status"] for each in checks if each["name"] == "own content"] == ["broken"] * 7
    assert "latin.md" in world.ro("export").expect(2).err


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_rules_keep_their_scope_whichever_tool_they_were_written_for(world, host):
    api = start(world, host)
    rules = world.config_dir / "rules"
    for path, text in {
        "README.md": "ABOUT",
        "web/README.zh-CN.md": "ABOUT",
        "readme-style.md": "Short READMEs.",
        "web/style.mdc": "---\nglobs: **/*.{ts,tsx}, *.css\nalwaysApply: false\n---\nWeb.",
        "go/style.md": "\ufeff---\r\napplyTo: '**/*.go'\r\n---\r\nGo.",
        "always.mdc": "---\nglobs: *.c\nalwaysApply: true\n---\nEverywhere.",
        "db/asked.mdc": "---\ndescription: For migrations\nglobs:\nalwaysApply: false\n---\nLATER",
    }.items():
        world.write(rules / path, text)
    link(rules / "web/loop", rules)
    assert world.ro("install").expect().err == ""

    request = first_request(world, host, api)

    for once in (
        "Short READMEs.",
        "match `**/*.{ts,tsx}`, `*.css`.\\nWeb.",
        "match `**/*.go`.\\nGo.",
        "\\n\\nEverywhere.",
        "`db/asked.md`: For migrations",
    ):
        assert request.count(once) == 1, once
    assert "ABOUT" not in request and "LATER" not in request
    assert world.read(world.data_dir / "system/rules/db/asked.md") == "LATER\n"


def test_too_much_always_loaded_text_is_reported(world):
    empty_hosts(world)
    world.write(world.config_dir / "rules/big/one.md", "word " * 9000)
    for number in range(3):
        text = f"---\ndescription: {'word ' * 3000}\n---\nx"
        world.write(world.config_dir / f"agents/a{number}.md", text)
    rules, agents = world.ro("install", "--json").expect().json["notes"]
    assert "characters of rules" in rules and "first: big/one" in rules
    assert "agents' descriptions" in agents
    assert rules in json.dumps(world.ro("doctor", "--json").json)


@given(st.lists(st.sampled_from(["*.py", "**/*.{a,b}", "a b/**", "é"]), unique=True), st.booleans())
def test_patterns_read_the_same_as_a_list_or_as_text(patterns, as_list):
    value = patterns if as_list else ", ".join(patterns)
    assert rule_scope.find_patterns({"globs": value}) == patterns


@given(st.lists(st.tuples(st.sampled_from("abc"), st.text("x :[\"'*#", max_size=6))))
def test_mending_keeps_a_restriction_whatever_stands_around_it(pairs):
    lines = [f"{key}: {value}\n" for key, value in pairs]
    header = frontmatter.mend("".join([*lines, "tools: Read\n", *lines]))
    assert "tools: Read\n" in header and len(header.splitlines()) == len(dict(pairs)) + 1
