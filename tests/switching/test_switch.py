"""What `ro switch` takes and tells, the fence, and undoing a chat's work."""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.hosts import claude_transcripts, codex_transcripts
from tests.chat.hosts import CONTENT, Chat, gated
from tests.review.replies import BUGGY, finding, reply
from tests.support import responses_api
from tests.support.app_server import AppServer
from tests.support.fake import Turn
from tests.support.terminal import terminal
from tests.support.world import wait_for
from tests.switching.transcripts import ClaudeChat, CodexChat
from tests.switching.windows import set_up_both

TOKEN = "ghp_" + "Zq8x" * 9


@pytest.fixture
def fakes(world):
    world.commit({"app.py": "", "AGENTS.md": ""})
    return {name: world.fake(name) for name in ("codex", "claude")}


def preview(world, *args, **options):
    return world.ro("switch", "--dry-run", "--json", *args, **options).expect().json


def found(story, *words):
    return [word for word in words if word in story]


def query(world, sql):
    with closing(sqlite3.connect(world.state_dir / "store.db")) as db:
        return db.execute(sql).fetchall()


def tasks_chat(world):
    """The transcript that the real Codex would have written for the one task so far."""
    [(session,)] = query(world, "SELECT session FROM attempts")
    return CodexChat(world, session=session)


def age(chat, seconds):
    os.utime(chat.path, (time.time() - seconds,) * 2)


def test_a_compacted_rewound_and_growing_chat_of_claude(world, fakes):
    world.env["CLAUDE_CONFIG_DIR"] = str(world.home / "work")
    chat = ClaudeChat(world, world.home / "work").ask("FIRST 日本語").say("EARLY")
    chat.compact("SUMMARY")
    fork = chat.last
    chat.ask("REWOUND").say("ABANDONED").last = fork
    chat.ask("SECOND").call("Agent", "REPORT", description="look")
    chat.call("ExitPlanMode", "approved", plan="PLANNED").call("Read", "CONTENT", file_path="x")
    chat.run("make", f"{TOKEN}{'.' * 1980}").hit_limit(time.time() + 600)
    chat.say("SIDECHAIN", isSidechain=True)
    with chat.path.open("a") as file:
        file.write('{"parentUuid": "half a row')
    story = preview(world)["story"]
    told = ["FIRST 日本語", "EARLY", "SUMMARY", "SECOND", "REPORT", "PLANNED", "make"]
    assert "The user approved this plan" in story
    assert sorted(found(story, *told), key=story.index) == told
    assert not found(story, "REWOUND", "ABANDONED", "SIDECHAIN", "CONTENT", "hit your", "Zq8x")
    assert world.ro("usage", "--json").json[1]["windows"][0]["used_percent"] == 100


def test_a_fork_of_codex_has_its_parents_turns_and_a_subagent_is_no_chat(world, fakes):
    home = world.home / "work"
    world.env["CODEX_HOME"] = str(home)
    parent = CodexChat(world, home).ask("INHERITED")
    base = {"thread_id": parent.session, "end_byte_offset": parent.path.stat().st_size}
    age(parent.ask("AFTERWARDS"), 7200)
    fork = CodexChat(world, home, history_base=base).ask("OWN")
    CodexChat(world, home, source={"subagent": "review"}).ask("ERRAND")
    shown = preview(world)
    assert (shown["chat"], shown["to"]) == (f"codex:{fork.session}", "claude")
    assert found(shown["story"], "INHERITED", "AFTERWARDS", "OWN") == ["INHERITED", "OWN"]


def test_a_thread_that_the_real_codex_rewound(world):
    set_up_both(world, install=False)
    server = AppServer(world)
    thread = server.ask("thread/start", cwd=str(world.project))["thread"]["id"]

    def ask(text):
        turn = server.ask("turn/start", threadId=thread, input=[{"type": "text", "text": text}])
        server.until(lambda message: message.get("method") == "turn/completed")
        return turn["turn"]["id"]

    ask("KEPT")
    for text in ("REWOUND", "REWOUND too"):
        server.ask("thread/revert", threadId=thread, beforeTurnId=ask(text))
        ask(f"AFTER {len(text)}")
    story = preview(world)["story"]
    assert found(story, "KEPT", "REWOUND", "AFTER 7", "AFTER 11") == ["KEPT", "AFTER 7", "AFTER 11"]


def test_the_report_of_the_real_codexs_subagent_goes_too(world):
    spawn = {"task_name": "look", "message": "Look around.", "fork_turns": "none"}
    calls = [("spawn_agent", spawn), ("wait_agent", {})]

    def answer(request):
        step = len(request.tool_outputs())
        if "DELEGATE" not in request.texts("user"):
            return responses_api.Text("REPORT")
        if step >= len(calls):
            return responses_api.Text("FINISHED")
        call = responses_api.function_call(*calls[step], namespace="collaboration")
        return responses_api.Items([call])

    world.commit({"app.py": ""})
    world.codex(answer)
    world.fake("claude")
    world.run("codex", "exec", "DELEGATE").expect()
    story = preview(world)["story"]
    assert "DELEGATE" in story and "REPORT" in story.partition("From a subagent")[2]


def test_what_the_user_answered_in_a_dialog_goes_too(world, fakes):
    chat = ClaudeChat(world).ask("go").call("AskUserQuestion", '"Which store?"="POSTGRES"')
    refusal = "The user doesn't want to proceed with this tool use. The user said:\nNO-NEW-FILES"
    chat.call("Write", refusal, is_error=True, file_path="new.py")
    chat.call("Edit", "String not found: CONTENT", is_error=True, file_path="app.py")
    words = ["POSTGRES", "NO-NEW-FILES"]
    assert found(preview(world)["story"], *words, "CONTENT") == words


def test_a_password_stays_masked_when_the_turn_that_named_it_is_not_told(world, fakes):
    typed, printed = "Xk29-horse-7731", "Qm47-staple-1182"
    chat = ClaudeChat(world).ask(f"log in with password={typed}")
    chat.run("show-config", f"DB_PASSWORD={printed}")
    for number in range(40):
        chat.run(f"step {number}", "output " * 500)
    chat.run(f"login {printed}", "ok")
    assert printed not in preview(world)["story"]
    world.ro("switch").expect()
    tasks_chat(world)
    chat.run(f"login {typed} {printed}", "AGAIN")
    shown = preview(world, "--chat", chat.session)
    assert shown["returns_to"] and found(shown["story"], typed, printed, "AGAIN") == ["AGAIN"]


def test_a_return_that_needs_a_new_conversation_tells_both_chats(world, fakes):
    (world.project / "sub").mkdir()
    ClaudeChat(world, folder=world.project / "sub").ask("Build the ZEBRA")
    world.ro("switch").expect()
    tasks_chat(world).say("OKAPI is done")
    world.ro("switch").expect()
    assert found(fakes["claude"].calls[0]["prompt"], "ZEBRA", "OKAPI") == ["ZEBRA", "OKAPI"]


def test_a_limit_is_over_once_a_chat_is_answered_again(world, fakes):
    def windows():
        return world.ro("usage", "--json").json[1]["windows"]

    chat = ClaudeChat(world).ask("go").hit_limit(time.time() + 86400)
    chat.say("a row that no model wrote")
    ClaudeChat(world).ask("go").hit_limit(time.time() + 86400)
    assert windows()
    chat.row("assistant", [], message={"role": "assistant", "model": "opus", "content": []})
    assert not windows()


def test_requests_and_the_newest_survive_a_long_chat(world, fakes):
    request = f"GOAL {'word ' * 4000}WHOLE"
    chat = CodexChat(world).ask(request)
    for number in range(200):
        chat.run(f"step {number};", "output " * 500)
    shown = preview(world)
    assert request in shown["story"] and len(shown["story"].encode()) < 70_000
    assert found(shown["story"], "step 0;", "step 199;") == ["step 199;"]
    assert shown["told"] + shown["left_out"] == 201


def test_findings_the_plan_and_files_go_too_but_not_a_closed_file(world, fakes):
    chat = CodexChat(world).ask("go on").run("cat payroll.csv", "SALARIES")
    world.write(".claude/settings.json", '{"permissions": {"deny": ["Read(./payroll.csv)"]}}')
    world.write("app.py", BUGGY)
    world.fake("codex", Turn(reply(finding())))
    world.ro("review", "--provider", "codex").expect(1)
    world.ro("plan", "approve", world.write(world.base / "plan.md", "# APPROVED\n")).expect()
    story = preview(world, "--chat", chat.session[:8])["story"]
    assert "F1 [high] Division by zero" in story and "APPROVED" in story and "- app.py" in story
    assert "SALARIES" not in story


def test_a_long_title_shows_that_it_is_cut(world, fakes):
    ClaudeChat(world).ask("Suggest a function that prints a receipt. Do not write it yet.")
    shown = world.ro("switch", "--dry-run").expect()
    assert 'Do not write it y…" goes to Codex.' in shown.out + shown.err


@pytest.mark.slow
def test_which_chat_is_taken_and_where_it_may_go(world, fakes):
    assert "no chat to move" in world.ro("switch").expect(2).err
    one = ClaudeChat(world).ask("the one")
    other = CodexChat(world).ask("the other")
    ClaudeChat(world, folder=world.base / "project-2").ask("a neighbour's")
    ClaudeChat(world).ask("<command-name>/clear</command-name>")
    age(one, 60)
    listing = world.ro("switch").expect(2).err
    assert listing.count(" ago") == 2 and one.session in listing and other.session in listing
    with terminal(world, "ro", "switch", "--dry-run") as screen:
        screen.expect("Which one")
        screen.sendline("2")
        screen.expect('"the one" goes to Codex')
    assert preview(world, "--to", "codex")["chat"] == f"claude:{one.session}"
    inside = {"CLAUDE_CODE_SESSION_ID": one.session}
    assert preview(world, env=inside)["to"] == "codex"
    for args, message in (
        (["--to", "vim"], "Choose from"),
        (["--chat", "nope"], "No chat"),
        (["--chat", one.session, "--to", "claude"], "already"),
        (["the", "logger", "off"], "unexpected extra argument"),
    ):
        assert message in world.ro("switch", *args).expect(2).err
    world.write(".ro/config.yaml", "providers: [claude]\n")
    assert "no other CLI" in world.ro("switch", "--chat", one.session).expect(2).err
    assert "does not allow codex" in world.ro("switch", "--to", "codex").expect(2).err
    assert not any(fake.calls for fake in fakes.values())


def test_without_a_terminal_it_is_a_task_and_the_left_chat_is_held(world, fakes):
    codex = world.fake("codex", Turn(write={"new.py": "x"}))
    written = ClaudeChat(world).ask("Build the ZEBRA")
    written.call("ScheduleWakeup", "ok", prompt="check the build")
    done = world.ro("switch", "finish it").expect()
    assert "ZEBRA" in codex.calls[0]["prompt"] and "without ro's hooks" in done.err
    world.ro("undo", "--yes").expect()
    assert not (world.project / "new.py").exists()

    world.ro("install").expect()
    chat = Chat(world, written.session)

    def send(prompt):
        return chat.send("UserPromptSubmit", prompt=prompt, transcript_path=str(written.path))

    assert "deny" in json.dumps(chat.send("PreToolUse", tool_name="Bash"))
    assert chat.send("PostToolUse", tool_name="Write")["continue"] is False
    assert "send your message again. Close the chat in Codex" in send("hello")["reason"]
    after_reset = "Continue the task you were working on when the limit was reached"
    for automatic in (after_reset, "<task-notification>", "check the build"):
        assert "by itself" in send(automatic)["reason"]
    assert send("hello") == {} and chat.send("PreToolUse", tool_name="Bash") == {}


def test_a_switch_that_nobody_took_up_holds_no_chat(world, fakes):
    first = ClaudeChat(world).ask("Build the ZEBRA")
    world.ro("install").expect()
    world.program("codex", "exit 1")
    world.ro("switch", "--json").expect(3)
    assert Chat(world, first.session).send("UserPromptSubmit", prompt="<task-notification>") == {}


def test_no_second_agent_starts_while_the_switch_runs_as_a_task(world, fakes):
    codex = world.fake("codex", Turn(shell="until [ -e stop ]; do sleep 0.1; done"))
    first = ClaudeChat(world).ask("Build the ZEBRA")
    world.ro("install").expect()
    task = world.start("ro", "switch")
    wait_for(lambda: codex.calls)
    chat = Chat(world, first.session)
    for _ in range(2):
        assert "ro cancel" in chat.send("UserPromptSubmit", prompt="hello")["reason"]
    assert "ro cancel" in world.ro("switch").expect(2).err
    world.write("stop", "")
    assert task.wait() == 0
    assert "send your message again" in chat.send("UserPromptSubmit", prompt="hello")["reason"]


def test_after_a_return_the_old_window_is_told_and_does_not_go_on_by_itself(world, fakes):
    first = ClaudeChat(world).ask("Build the ZEBRA")
    world.ro("install").expect()
    world.ro("switch").expect()
    tasks_chat(world).say("OKAPI is done")
    world.program("claude", "exit 0")
    with terminal(world, "ro", "switch") as screen:
        assert screen.finish() == 0
    new_window = Chat(world, first.session, env={"RO_OPENED_AT": int(time.time())})
    old_window = Chat(world, first.session)
    woken = {"prompt": "<task-notification>"}
    assert new_window.send("UserPromptSubmit", **woken) == {}
    assert old_window.send("UserPromptSubmit", **woken)["decision"] == "block"
    told = old_window.send("UserPromptSubmit", prompt="hello")
    assert "OKAPI" in told["hookSpecificOutput"]["additionalContext"]
    assert "another window" in told["systemMessage"]


@pytest.mark.slow
def test_with_the_gate_on_each_turn_can_be_undone(world):
    gated(world, CONTENT)
    world.fake("claude", Turn(shell="echo task > task.txt"))
    chat = Chat(world)
    chat.say().edit("app.py", "one\n").stop()
    world.write("mine.txt", "between the turns")
    chat.say().stop()
    chat.say().shell("echo two > app.py; ro --provider claude 'a task'; echo x > new.py")

    def undo():
        return world.ro("undo", "--yes", "--json").expect().json["changed_files"]

    # The last turn ended at a limit, and so had no stop.
    assert undo() == ["new.py"] and "task.txt" in undo()
    assert undo() == ["app.py"] and world.read("app.py") == "one\n"
    chat.edit("app.py", "after an undo\n")
    assert undo() == ["app.py"] and world.read("app.py") == "one\n"
    assert undo() == ["app.py"] and world.read("app.py") == ""
    assert world.read("mine.txt") == "between the turns"
    assert "no run left to undo" in world.ro("undo", "--yes").expect(2).err


@pytest.mark.slow
def test_edits_after_an_abandoned_turn_are_the_users(world):
    gated(world, CONTENT)
    written = ClaudeChat(world).ask("go")
    chat = Chat(world, written.session)
    chat.send("UserPromptSubmit", prompt="go", transcript_path=str(written.path))
    chat.edit("app.py", "the chat's\n")
    written.say("edited")
    quiet_since = time.time()  # not the file's time, which can lag behind that of its last row
    wait_for(lambda: world.write("mine.txt", "later").stat().st_ctime > quiet_since + 2)
    assert "mine.txt: another run" in world.ro("undo", "--yes").expect().err
    assert (world.read("app.py"), world.read("mine.txt")) == ("", "later")
    run_id = world.ro("history", "--json").json[1]["id"]
    assert "+the chat's" in world.ro("result", run_id, "--diff").expect().out
    world.ro("report", run_id).expect()


@pytest.mark.slow
def test_what_the_user_saves_between_turns_is_not_undone_with_the_chat(world, fakes):
    CodexChat(world).ask("Build the ZEBRA")
    world.program("claude", "until [ -e ../closed ]; do sleep 0.1; done")
    world.ro("history").expect()
    with terminal(world, "ro", "switch") as screen:
        wait_for(lambda: query(world, "SELECT 1 FROM chat_spans"))
        chat = ClaudeChat(world)
        [chat.path] = chat.path.parent.iterdir()

        def edit(name):
            chat.ask("go on")
            time.sleep(0.05)  # a file's time lags behind the clock
            chat.call("Write", "ok", file_path=str(world.write(name, "the chat's")))

        edit("both.py")
        quiet_since = chat.path.stat().st_mtime
        wait_for(lambda: world.write("mine.txt", "mine").stat().st_ctime > quiet_since + 2.1)
        world.write("both.py", "mine")
        edit("app.py")
        world.write(world.project.parent / "closed", "")
        assert screen.finish() == 0
    assert "not by its edit tools" not in world.ro("undo", "--yes").expect().err
    assert [world.read(name) for name in ("app.py", "both.py", "mine.txt")] == ["", "mine", "mine"]


def test_open_takes_a_tasks_id_and_no_other_kind(world, fakes):
    def opened(run_id, exit_code):
        with terminal(world, "ro", "open", run_id) as screen:
            assert screen.finish() == exit_code
            return " ".join(screen.before.split())

    codex = world.fake("codex", Turn(write={"new.py": "x"}))
    task = world.ro("do it", "--json").expect().json
    session = tasks_chat(world).ask("do it").session
    undo = world.ro("undo", "--yes", "--json").expect().json
    assert f"ro result {undo['id']}" in opened(undo["id"], 2)

    codex = world.fake("codex", Turn(shell="until [ -e stop ]; do sleep 0.1; done"))
    follow_up = world.start("ro", "resume", task["id"], "and more")
    wait_for(lambda: len(query(world, f"SELECT 1 FROM attempts WHERE session = '{session}'")) == 2)
    assert "ro cancel" in opened(task["id"], 2)
    world.write("stop", "")
    assert follow_up.wait() == 0 and codex.calls
    world.program("codex", 'echo "$@"')
    assert f"resume {session}" in opened(task["id"][:5], 0)


def test_open_says_why_it_cannot(world, fakes):
    assert "needs a terminal" in world.ro("open").expect(2).err
    world.ro("do it").expect()
    with terminal(world, "ro", "open") as screen:
        assert screen.finish() == 2 and "is gone" in screen.before


def test_a_new_chat_opens_on_whoever_has_most_room(world, fakes):
    limits = {"primary": {"used_percent": 98, "resets_at": int(time.time()) + 600}}
    CodexChat(world).append({"payload": {"type": "token_count", "rate_limits": limits}})
    world.program("claude", "echo in claude; exit 7")
    with terminal(world, "ro", "open", "--new") as screen:
        assert screen.finish() == 7 and "in claude" in screen.before


KEYS = "type uuid parentUuid message content text input name id payload item command timestamp"
WORDS = "user assistant text tool_use item_completed UserMessage CommandExecution Bash a b"
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6)
    ),
)


@given(st.lists(VALUES, max_size=6), st.binary(max_size=20))
def test_rows_that_are_not_known_cost_no_turn(tmp_path_factory, rows, noise):
    world = SimpleNamespace(home=tmp_path_factory.mktemp("home"), project=Path("/project"))
    for chat, reader in (
        (ClaudeChat(world), claude_transcripts),
        (CodexChat(world), codex_transcripts),
    ):
        chat.ask("before")
        with chat.path.open("ab") as file:
            file.write(b"".join(json.dumps(row).encode() + b"\n" for row in rows) + noise + b"\n")
        entries = reader.read_transcript(chat.say("after").path).entries
        assert (entries[0].text, entries[-1].text) == ("before", "after")
        assert reader.read_limit(chat.path) is None
