"""What the real CLIs send to the model after an install."""

import json
import time

import pytest

from tests.install.homes import AGENTS, RULE, SKILLS, described, link, live_in
from tests.support import messages_api, responses_api


def start(world, host):
    return (
        world.codex(responses_api.Text("done"))
        if host == "codex"
        else world.claude(messages_api.Text("done"))
    )


def first_request(world, host, api):
    argv = ("exec", "--json", "-") if host == "codex" else ("-p",)
    done = world.run(host, *argv, input="go").expect()
    assert '"type":"error"' not in done.out
    return json.dumps(api.requests[0].body, ensure_ascii=False)


def listed(host, kind, name):
    forms = {"agent": f"{name}: {{", "skill": f"- {name}: (file"}
    return "\\n" + (forms[kind] if host == "codex" else f"- {name}: ")


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_everything_arrives_next_to_the_users_own(world, host):
    api = start(world, host)
    live_in(world)
    world.write(world.config_dir / "rules/tabs.md", "Indent with tabs, always.")
    world.write(world.config_dir / "contexts/billing.md", "Invoices are immutable.")
    world.write(
        world.config_dir / "agents/dba.md",
        "---\ndescription: Use when: SQL is slow\ntools: Read\n---\nTune.",
    )
    world.write(
        world.config_dir / "skills/deploy/skill.md",
        "\ufeff# Ship to staging\r\nRun the script.\r\n",
    )
    world.write(
        world.config_dir / "skills/wipe/SKILL.md",
        "---\ndisable-model-invocation: true\n---\nDrop it all.",
    )
    loose = '"name": fix\nargument-hint: [file] [line]\nwhen_to_use: Use when: it is red\n'
    world.write(world.config_dir / "skills/fix/SKILL.md", f"---\n{loose}---\nMend it.")
    world.ro("install").expect()

    request = first_request(world, host, api)

    for once in (
        RULE,
        "check dataset counts",
        "Indent with tabs",
        "billing.md",
        "Ship to staging",
        "SQL is slow",
    ):
        assert request.count(once) == 1, once
    assert {"codex": "answer in haiku", "claude": "answer in sonnets"}[host] in request
    for name in (*AGENTS, "dba"):
        assert listed(host, "agent", name) in request
    for name in (*SKILLS, "deploy", "fix", "foreign"):
        assert request.count(listed(host, "skill", name)) == 1
    assert listed(host, "skill", "wipe") not in request


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_the_rules_arrive_once_in_a_task(world, host):
    api = start(world, host)
    project = world.write(world.home / "code/app/AGENTS.md", "The project's own rule.").parent
    world.ro("install").expect()
    world.ro("build", "say done", cwd=project).expect()
    request = json.dumps(api.requests[0].body)
    assert (request.count(RULE), request.count("The project's own rule")) == (1, 1)


def test_claude_in_a_project_below_the_home_folder(world):
    api = start(world, "claude")
    project = world.write(world.home / "code/app/AGENTS.md", "The project's own rule.").parent
    world.ro("install").expect()
    world.run("claude", "-p", input="go", cwd=project).expect()
    request = json.dumps(api.requests[0].body)
    assert (request.count(RULE), request.count("The project's own rule")) == (1, 1)


@pytest.mark.parametrize("sharing", ["link", "import"])
def test_the_rules_arrive_once_when_claude_reads_the_codex_file(world, sharing):
    api = start(world, "claude")
    shared = world.write(world.home / ".codex/AGENTS.md", "One file for both.\n")
    if sharing == "link":
        link(world.home / ".claude/CLAUDE.md", shared)
    else:
        world.write(world.home / ".claude/CLAUDE.md", "@~/.codex/AGENTS.md\n")
    world.ro("install").expect()
    request = first_request(world, "claude", api)
    assert (request.count(RULE), request.count("One file for both")) == (1, 1)


@pytest.mark.slow
def test_codex_spawns_every_agent(world):
    def reply(request):
        if "As the " in " ".join(request.texts("developer")):
            return responses_api.Text("child done")
        spawned = len(request.tool_outputs())
        deadline = time.monotonic() + 20
        while len(roles_asked()) < spawned and time.monotonic() < deadline:
            time.sleep(0.05)
        if spawned == len(AGENTS):
            return responses_api.Text("done")
        arguments = {
            "task_name": f"t{spawned}",
            "message": "go",
            "agent_type": AGENTS[spawned],
            "fork_turns": "none",
        }
        return responses_api.Items(
            [responses_api.function_call("spawn_agent", arguments, namespace="collaboration")]
        )

    def roles_asked():
        texts = " ".join(
            text for request in list(api.requests) for text in request.texts("developer")
        )
        return {name for name in AGENTS if f"As the {name}, you" in texts}

    api = world.codex(reply)
    world.ro("install").expect()
    world.run("codex", "exec", "--json", "-", input="go").expect()
    assert roles_asked() == set(AGENTS)


@pytest.mark.parametrize("host", ["codex", "claude"])
def test_the_users_agents_and_skills_win_by_declared_name(world, host):
    api = start(world, host)
    toml = 'name = "reviewer"\ndescription = "About reviewer"\ndeveloper_instructions = "Mine."\n'
    world.write(world.home / ".codex/agents/team/strict.toml", toml)
    world.write(world.home / ".claude/agents/team/strict.md", described("reviewer", "Mine."))
    world.write(world.home / ".agents/skills/prose/SKILL.md", described("notai", "Mine."))
    notes = world.ro("install").expect().err

    request = first_request(world, host, api)

    assert (
        "strict.toml is yours" in notes
        and "strict.md is yours" in notes
        and "skills/prose is yours" in notes
    )
    assert "About reviewer" in request and "Finds real defects" not in request
    assert request.count(listed(host, "skill", "notai")) == 1


def test_an_agent_in_codexs_config_wins_too(world):
    api = world.codex(
        responses_api.Text("done"), settings='agents.reviewer.description = "About reviewer"'
    )
    assert "config.toml" in world.ro("install").expect().err
    request = first_request(world, "codex", api)
    assert "About reviewer" in request and "Finds real defects" not in request
