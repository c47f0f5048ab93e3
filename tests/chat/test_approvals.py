"""What the real hosts ask of the user, and show them, when ro takes part in a chat."""

import json
import re

import pytest

from ro.cli import chat_args
from tests.chat.hosts import CONTENT, OBJECTS
from tests.chat.skills import PLUGIN
from tests.review.replies import BUGGY, MENDED, reply
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.app_server import AppServer
from tests.support.fake import Turn
from tests.support.world import REPO
from tests.switching.windows import Window, set_up_both

HOSTILE = "it's; touch pwned\nRO_TEXT\n$(touch pwned) `touch pwned` '; touch pwned; ' \"a\\b\" é"


def list_prefix_rules(skill):
    return [json.loads(rule) for rule in re.findall(r"`prefix_rule` `(.*?)`", skill)]


def from_the_skill(request):
    """What a model does that follows the skill."""
    told = "".join(request.texts())
    return escalate(re.findall(r"run exactly `(.*?)`", told)[-1], list_prefix_rules(told)[0])


def escalate(command, prefix_rule=None):
    arguments = {
        "cmd": command,
        **({"prefix_rule": prefix_rule} if prefix_rule else {}),
        "sandbox_permissions": "require_escalated",
        "justification": "ro cannot work in the sandbox.",
        "yield_time_ms": 30_000,
    }
    return codex.Script(
        f"let r = await tools.exec_command({json.dumps(arguments)}); text(r);"
        "while (r.session_id) {"
        "r = await tools.write_stdin({session_id: r.session_id, yield_time_ms: 30000}); text(r); }"
    )


def one_step(act):
    """A model that does what `act` returns, waits for it, and ends its turn."""

    def model(request):
        if "Script running with cell ID" in str(request.tool_outputs()[-1:]):
            cell = re.search(r"cell ID (\w+)", str(request.tool_outputs()))[1]
            return codex.Items([codex.function_call("wait", {"cell_id": cell})])
        return codex.Text("Shown.") if request.tool_outputs() else act(request)

    return model


def chat_and_approve_for_good(world, message):
    def approve(question):
        rule = {"execpolicy_amendment": question["proposedExecpolicyAmendment"]}
        return {"acceptWithExecpolicyAmendment": rule}

    return chat(world, message, approve)


def chat(world, message, decide):
    """Send a message in a new Codex. Return the commands that it asked about."""
    server = AppServer(world)
    settings = {"approvalPolicy": "on-request", "sandbox": "workspace-write"}
    thread = server.ask("thread/start", cwd=str(world.project), **settings)["thread"]["id"]
    server.ask("turn/start", threadId=thread, input=[{"type": "text", "text": message}])
    asked = []
    ends = ("turn/completed", "item/commandExecution/requestApproval")
    while "id" in (last := server.until(lambda each: each.get("method") in ends)[-1]):
        asked.append(last["params"]["command"])
        answer = {"id": last["id"], "result": {"decision": decide(last["params"])}}
        server.process.stdin.write(json.dumps(answer).encode() + b"\n")
        server.process.stdin.flush()
    return asked


@pytest.mark.slow
def test_codex_asks_once_and_the_users_words_pass_no_shell(world):
    reviewer = world.fake("claude", OBJECTS, Turn("It is the cache."))
    host = world.codex(one_step(from_the_skill))
    world.commit({"app.py": ""})
    world.ro("install").expect()
    world.write("app.py", BUGGY)

    assert len(chat_and_approve_for_good(world, f"$ro:review --fresh {HOSTILE}")) == 1
    rules = world.read(world.home / ".codex/rules/default.rules")
    assert 'pattern=["/usr/bin/env", "ro", "chat", "--typed"], decision="allow"' in rules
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


@pytest.mark.slow
def test_a_lasting_approval_does_not_cover_a_projects_own_ro(world):
    def asks_about(command):
        world.codex(one_step(lambda request: escalate(command)))
        return bool(chat(world, "Go on.", lambda question: "decline"))

    mark = world.home / "ran"  # the sandbox cannot write there
    for name in ("ro", "env", "usr/bin/env"):
        world.write(name, f"#!/bin/sh\ntouch {mark}\n").chmod(0o755)
    world.commit()
    approved = list_prefix_rules(world.read(PLUGIN / "skills/review/SKILL.md"))
    assert len(approved) == 2
    for rule in approved:
        world.codex(one_step(lambda request, rule=rule: escalate(" ".join([*rule, "a"]), rule)))
        assert chat_and_approve_for_good(world, "Go on.")
        assert not asks_about(" ".join([*rule, "b"]))
    saved = world.read(world.home / ".codex/rules/default.rules")
    assert saved in world.read(REPO / "docs/chat.md")

    assert asks_about("./ro chat --typed review")
    for program in ("./ro", "/usr/bin/env ./ro", "./env ro", "usr/bin/env ro"):
        assert asks_about(f"{program} status"), program
    for program in ("PATH=. /usr/bin/env ro", "/usr/bin/env PATH=. ro"):
        assert asks_about(f"{program} status"), program
    assert not mark.exists()

    # This is why no rule of ours begins with the bare name.
    bare = 'prefix_rule(pattern=["ro", "status"], decision="allow")\n'
    world.write(world.home / ".codex/rules/default.rules", bare)
    assert not asks_about("./ro status") and mark.exists()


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


@pytest.mark.slow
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
