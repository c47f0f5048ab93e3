"""The real Claude Code and Codex, as hosts and as reviewers."""

import json
import re

import pytest

from ro.hosts.claude import ClaudeHost
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.app_server import AppServer, trust_hooks
from tests.support.fake import Turn
from tests.support.terminal import terminal
from tests.support.world import REPO, wait_for

pytestmark = pytest.mark.slow

TYPED = """it's; echo x > pwned && $(touch pwned) `touch pwned` "a\\b" """.strip()
PLAN = "# Mean\n\n1. Divide the sum by the length.\n"
FLAW = finding("An empty list is not handled", "Divide the sum by the length.", file="plan.md")


def bash(command):
    return claude.ToolCall("Bash", {"command": command})


def writing(text):
    return f"printf '{text}' > app.py"


def from_the_skill(request):
    """What a model does that follows the skill."""
    blocks = [
        block
        for message in request.body["messages"]
        for block in message["content"]
        if "text" in block
    ]
    return bash(re.search(r"(?s)```sh\n(.*?)\n```", "".join(block["text"] for block in blocks))[1])


def set_up(world, *commands):
    world.commit({"app.py": ""})
    return [world.ro(*command.split()).expect() for command in ("install", *commands)][-1]


def test_claude_is_held_by_codex_and_let_go(world):
    reviewer = world.codex(
        codex.Text(json.dumps(reply(finding()))), codex.Text(json.dumps(reply(F1="fixed")))
    )
    host = world.claude(
        bash(f"{writing(BUGGY)}; false"),
        claude.Text("done"),
        bash(writing(MENDED)),
        claude.Text("ok"),
    )
    set_up(world, "gate on")
    done = world.run(
        "claude",
        "-p",
        "--allowedTools=Bash",
        "--output-format=stream-json",
        "--verbose",
        input="Go.",
    )
    assert "F1: Division by zero" in json.dumps(host.requests[2].body)
    assert (len(host.requests), len(reviewer.requests), world.read("app.py")) == (4, 2, MENDED)
    assert "codex reviewed this turn's changes: no findings" in done.expect().out


@pytest.mark.parametrize("twice", [False, True], ids=["installed", "from the marketplace too"])
def test_codex_is_held_by_claude_and_let_go(world, twice):
    reviewer = world.claude(
        claude.structured(reply(finding())), claude.structured(reply(F1="fixed"))
    )
    steps = (
        codex.Shell(writing(BUGGY)),
        codex.Text("done"),
        codex.Patch("app.py", MENDED),
        codex.Text("ok"),
    )
    host = world.codex(*steps, plugins=twice)
    assert "Codex skips ro's hooks until you trust them" in set_up(world, "gate on").out
    if twice:
        world.run("codex", "plugin", "marketplace", "add", REPO).expect()
        world.run("codex", "plugin", "add", "ro@ro").expect()
    trust_hooks(world)
    assert "codex: Its hooks are in force" in world.ro("gate", "status").out
    world.run("codex", "exec", "-s", "workspace-write", "-", input="Go.").expect()
    assert "".join(host.requests[2].texts()).count("F1: Division by zero") == 1
    assert (len(host.requests), len(reviewer.requests), world.read("app.py")) == (4, 2, MENDED)
    if twice:
        assert "commands twice" in world.ro("doctor").expect(1).out
        world.ro("install").expect()
        world.run("codex", "exec", "-", input="$ro:review").expect()
        assert "".join(host.requests[-1].texts()).count("ro chat review <<") == 1


@pytest.mark.parametrize(
    "ways", [["install"], ["marketplace"], ["install", "marketplace"]], ids=" and ".join
)
def test_review_as_a_command_of_claude(world, ways):
    reviewer = world.codex(codex.Text(json.dumps(reply(finding()))))
    host = world.claude(from_the_skill, claude.Text("One finding."))
    world.commit({"app.py": ""})
    world.write("app.py", BUGGY)
    if "install" in ways:
        world.ro("install").expect()
    if "marketplace" in ways:
        world.run("claude", "plugin", "marketplace", "add", REPO).expect()
        world.run("claude", "plugin", "install", "ro@ro").expect()
    world.ro("gate", "on").expect()
    done = world.run(
        "claude", "-p", "--output-format=stream-json", "--verbose", f"/ro:review --fresh {TYPED}"
    ).expect()
    started = next(
        event for event in map(json.loads, done.out.splitlines()) if event.get("subtype") == "init"
    )
    names = (
        "review adversarial-review plan impl summary consult rescue status result cancel doctor "
        "forge race team"
    )
    assert all(started["slash_commands"].count(f"ro:{name}") == 1 for name in names.split())
    assert "ro:rescue" in started["agents"]
    assert "F1 [high] Division by zero" in json.dumps(host.requests[1].body)
    assert TYPED in "".join(reviewer.requests[0].texts()) and not (world.project / "pwned").exists()
    assert (
        len(reviewer.requests) == 1 and len(list((world.state_dir / "gate/chats").iterdir())) == 1
    )


def test_the_rescue_subagent_hands_its_task_to_codex(world):
    def as_it_is_told(request):
        told = "".join(block["text"] for block in request.body["system"])
        return bash(re.search(r"(?s)```sh\n(.*?)\n```", told)[1].replace("the task", TYPED))

    other = world.codex(codex.Text("The list is empty."))
    errand = {
        "subagent_type": "ro:rescue",
        "description": "Ask",
        "prompt": TYPED,
        "run_in_background": False,
    }
    host = world.claude(claude.ToolCall("Agent", errand), as_it_is_told, claude.Text("Passed on."))
    set_up(world)
    world.run("claude", "-p", "--allowedTools=Bash,Agent", input="Go.").expect()
    assert TYPED in "".join(other.requests[0].texts()) and not (world.project / "pwned").exists()
    assert "The list is empty." in json.dumps(host.requests[2].body)


def test_the_plugin_is_valid(world):
    world.claude(claude.Text("unused"))
    world.write(
        world.config_dir / "flows/mine.yaml", 'description: "Mine: a \\"flow\\""\nsteps: [build]\n'
    )
    set_up(world)
    for folder in (REPO, REPO / "installers/plugin", world.data_dir / "system/plugin"):
        world.run("claude", "plugin", "validate", "--strict", folder).expect()


@pytest.mark.parametrize(
    "command", ["echo | ro chat status", "ro review --background", "ro gate skip"]
)
def test_in_codexs_sandbox_ro_says_what_to_approve(world, command):
    host = world.codex(codex.Shell(f"{command}; sleep 0.3"), codex.Text("ok"))
    set_up(world)
    world.run("codex", "exec", "-s", "workspace-write", "-", input="$ro:review it's").expect()
    assert "ro chat review <<" in "".join(host.requests[0].texts())
    assert "approve running `ro` outside the sandbox" in str(host.requests[1].tool_outputs())


def test_a_run_outlives_the_command_that_codex_gave_up_on(world):
    world.fake("claude", Turn(answer="It is the cache.", sleep=3))
    world.codex(codex.Shell("echo why | ro chat rescue", wait_ms=2500), codex.Text("ok"))
    world.run("codex", "exec", "-s", "danger-full-access", "-", input="Go.").expect()
    assert "It is the cache." in world.ro("status", "--wait").expect().out


def test_a_plan_of_codex_is_reviewed_before_the_user_gets_it(world):
    reviewer = world.fake("claude", Turn(reply(FLAW)), Turn(reply(F1="fixed")))
    host = world.codex(
        *(
            codex.Text(f"So:\n<proposed_plan>\n{PLAN}{more}</proposed_plan>")
            for more in ("", "2. 0.\n")
        )
    )
    set_up(world, "gate on")
    trust_hooks(world)
    server = AppServer(world)
    thread = server.ask("thread/start", cwd=str(world.project))
    mode = {"mode": "plan", "settings": {"model": thread["model"]}}
    words = [{"type": "text", "text": "Plan it."}]
    server.ask("turn/start", threadId=thread["thread"]["id"], input=words, collaborationMode=mode)
    shown = json.dumps(server.until(lambda message: message.get("method") == "turn/completed"))
    assert "1 blocking finding in the plan" in "".join(host.requests[1].texts())
    assert "claude reviewed the plan: no findings" in shown and len(reviewer.calls) == 2


def test_a_plan_of_claude_is_reviewed_before_the_user_gets_it(world):
    def write(text):
        def step(request):
            file = re.search(r"/[\w/.-]+/\.claude/plans/[\w-]+\.md", json.dumps(request.body))[0]
            return claude.ToolCall("Write", {"file_path": file, "content": text})

        return step

    def load_tool(request):
        return claude.ToolCall("ToolSearch", {"query": "select:ExitPlanMode", "max_results": 1})

    steps = iter([load_tool, write(PLAN), None, write(f"{PLAN}2. None is 0.\n"), None])

    def planner(request):
        if "ExitPlanMode" not in json.dumps(request.body.get("tools")):
            return claude.Text("A title")
        return (next(steps, None) or (lambda request: claude.ToolCall("ExitPlanMode", {})))(request)

    reviewer, host = (
        world.fake("codex", Turn(reply(FLAW)), Turn(reply(F1="fixed"))),
        world.claude(planner),
    )
    world.program("codex", f'[ "$1" != app-server ] && {reviewer.launcher}')
    set_up(world, "gate on")
    known = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [claude.DUMMY_API_KEY[-20:]]},
        "projects": {str(world.project): {"hasTrustDialogAccepted": True}},
    }
    world.write(world.home / ".claude.json", json.dumps(known))
    session = "11111111-2222-4333-8444-555555555555"
    with terminal(
        world, str(world.bin / "claude"), "--permission-mode=plan", "--session-id", session, "Go."
    ) as screen:
        screen.expect("proceed")
        assert len(reviewer.calls) == 2 and "1 blocking finding in the plan" in json.dumps(
            host.requests[-1].body
        )
        inside = {"CLAUDE_CODE_SESSION_ID": session}
        plan_file = wait_for(lambda: ClaudeHost().session_plan_file(session))
        assert "None is 0" in world.read(plan_file)
        state = world.ro("plan", "approve", "--json", env=inside).expect().json
        assert state["reviewed"] and state["rounds"] == ["findings", "clean"]
