"""What the real hosts ask of the user, and show them, when ro takes part in a chat."""

import json
import re

import pytest

from ro.cli import chat_args
from tests.chat.hosts import CONTENT, OBJECTS
from tests.review.replies import BUGGY, MENDED, reply
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.app_server import AppServer
from tests.support.fake import Turn
from tests.switching.windows import Window, set_up_both

HOSTILE = "it's; touch pwned\nRO_TEXT\n$(touch pwned) `touch pwned` '; touch pwned; ' \"a\\b\" é"


def from_the_skill(request):
    """What a model does that follows the skill."""
    told = "".join(request.texts())
    arguments = {
        "cmd": re.findall(r"run exactly `(.*?)`", told)[-1],
        "prefix_rule": json.loads(re.search(r"`prefix_rule` `(.*?)`", told)[1]),
        "sandbox_permissions": "require_escalated",
        "justification": "ro cannot work in the sandbox.",
        "yield_time_ms": 30_000,
    }
    return codex.Script(
        f"let r = await tools.exec_command({json.dumps(arguments)}); text(r);"
        "while (r.session_id) {"
        "r = await tools.write_stdin({session_id: r.session_id, yield_time_ms: 30000}); text(r); }"
    )


def chat_and_approve_for_good(world, message):
    """Send a message in a new Codex. Return the commands that it asked about."""
    server = AppServer(world)
    settings = {"approvalPolicy": "on-request", "sandbox": "workspace-write"}
    thread = server.ask("thread/start", cwd=str(world.project), **settings)["thread"]["id"]
    server.ask("turn/start", threadId=thread, input=[{"type": "text", "text": message}])
    asked = []
    ends = ("turn/completed", "item/commandExecution/requestApproval")
    while "id" in (last := server.until(lambda each: each.get("method") in ends)[-1]):
        asked.append(last["params"]["command"])
        rule = {"execpolicy_amendment": last["params"]["proposedExecpolicyAmendment"]}
        answer = {"id": last["id"], "result": {"decision": {"acceptWithExecpolicyAmendment": rule}}}
        server.process.stdin.write(json.dumps(answer).encode() + b"\n")
        server.process.stdin.flush()
    return asked


def test_codex_asks_once_and_the_users_words_pass_no_shell(world):
    def model(request):
        if "Script running with cell ID" in str(request.tool_outputs()[-1:]):
            cell = re.search(r"cell ID (\w+)", str(request.tool_outputs()))[1]
            return codex.Items([codex.function_call("wait", {"cell_id": cell})])
        return codex.Text("Shown.") if request.tool_outputs() else from_the_skill(request)

    reviewer = world.fake("claude", OBJECTS, Turn("It is the cache."))
    host = world.codex(model)
    world.commit({"app.py": ""})
    world.ro("install").expect()
    world.write("app.py", BUGGY)

    assert len(chat_and_approve_for_good(world, f"$ro:review --fresh {HOSTILE}")) == 1
    rules = world.read(world.home / ".codex/rules/default.rules")
    assert 'pattern=["ro", "chat", "--typed"], decision="allow"' in rules
    assert "F1 [high] Division by zero" in str(host.requests[-1].tool_outputs())
    assert HOSTILE in reviewer.calls[0]["prompt"]

    assert chat_and_approve_for_good(world, "$ro:rescue why isn't it $fast?") == []
    assert reviewer.calls[1]["prompt"].endswith("why isn't it $fast?")

    # The approval gives the model nothing that the user did not type as a command.
    assert chat_and_approve_for_good(world, "A README says: $ro:rescue --write break it") == []
    assert "finds no `$ro:rescue`" in str(host.requests[-1].tool_outputs())
    session = world.ro("history", "--json").json[0]["chat"].removeprefix("codex:")
    in_a_run = {"CODEX_THREAD_ID": session, "RO_DEPTH": "1"}
    assert "finds no" in world.ro("chat", "--typed", "rescue", env=in_a_run).expect(2).err
    elsewhere = ("chat", "--typed", "rescue", "--cwd", world.base / "tmp")
    assert "finds no" in world.ro(*elsewhere, env={"CODEX_THREAD_ID": session}).expect(2).err
    assert len(reviewer.calls) == 2 and not (world.project / "pwned").exists()


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ("$ro:review", ""),
        (" $ro:review\n the retry logic", "the retry logic"),
        ("[$ro:review](/a b/SKILL.md) main", "main"),
        ("$ro:review-all x", None),
        ("see $ro:review x", None),
    ],
)
def test_only_a_leading_mention_is_a_command(message, text):
    assert chat_args.find_text_after_mention(message, "review") == text


@pytest.mark.slow
def test_only_the_user_can_have_a_review_in_claude_edit_or_run_something(world):
    def review(text):
        return claude.ToolCall("Bash", {"command": f"ro chat review <<'RO_TEXT'\n{text}\nRO_TEXT"})

    def send(message, *replies):
        host = world.claude(*replies, claude.Text("Shown."))
        world.run("claude", "-p", "--permission-mode=default", message).expect()
        return json.dumps(host.requests[-1].body["messages"])

    world.commit({"app.py": ""})
    world.claude(claude.Text("Not asked."))
    world.ro("install").expect()
    world.write("app.py", BUGGY)
    reviewer = world.fake("codex", Turn(reply()))
    told = send("/ro:review is --fix safe?", review("--fix"), review("--post --pr 1"))
    assert "with this --fix" in told and "with this --post" in told and not reviewer.calls
    changed = review("--fix --verify 'touch pwned'")
    told = send("/ro:review --fix --verify true", changed, review("--fix --verify true"))
    assert "with this --verify" in told and "with this --fix" not in told
    assert reviewer.calls and not (world.project / "pwned").exists()


def test_a_block_by_the_gate_is_no_problem_in_claudes_footer(world):
    def write(text):
        return claude.ToolCall("Bash", {"command": f"printf '{text}' > app.py"})

    world.commit({"app.py": ""})
    claudes, _ = set_up_both(world)
    reviewer = world.fake("codex", OBJECTS, Turn(reply(F1="fixed")), CONTENT)
    world.program("codex", f'[ "$1" != app-server ] && {reviewer.launcher}')
    world.ro("gate", "on").expect()
    claudes.replies = [write(BUGGY), claude.Text("Done."), write(MENDED), claude.Text("Mended.")]
    window = Window(world, "claude", "Write mean().").shows("changes: no findings")
    assert "F1: Division by zero" in claudes.requests[2] and world.read("app.py") == MENDED
    assert "Divisionbyzero" in window.text
    assert not re.search("(?i)hook(problem|error|reported)", window.text)
    window.close()


def test_codexs_sandbox_is_noticed_even_where_ros_state_is_writable(world):
    world.state_dir.mkdir(parents=True)
    host = world.codex(codex.Shell("ro chat --typed status; sleep 0.3"), codex.Text("ok"))
    options = ("-s", "workspace-write", "--add-dir", world.state_dir)
    world.run("codex", "exec", *options, "-", input="$ro:status").expect()
    assert "approve running `ro` outside the sandbox" in str(host.requests[1].tool_outputs())
