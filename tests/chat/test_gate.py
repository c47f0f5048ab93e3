"""The gate, through the installed hook script."""

import json
import shutil
import time

import pytest

from tests.chat.hosts import CONTENT, OBJECTS, Chat, gated, let_go
from tests.review.replies import BUGGY, MENDED, finding, reply
from tests.support import messages_api
from tests.support.fake import Turn
from tests.support.world import wait_for


@pytest.mark.slow
def test_a_block_a_fix_and_a_release_with_a_bare_environment_in_a_subfolder(world):
    world.env["XDG_STATE_HOME"] = str(world.base / "it's elsewhere")
    codex = gated(world, OBJECTS, Turn(reply(F1="fixed")))
    bare = {name: None for name in world.env if name.startswith("XDG_")}
    chat = Chat(world, env=bare, cwd=world.write("src/a.txt", "mine, from before\n").parent)
    held = chat.say().edit().stop()
    assert held["decision"] == "block"
    assert held["reason"].startswith(
        "ro gate: 1 blocking finding in this turn's changes. F1: Division by zero"
    )
    assert "ro findings dispute F1" in held["reason"]
    assert "ro gate skip" in held["reason"] and "ro gate skip" in held["systemMessage"]
    assert "from before" not in codex.calls[0]["prompt"]
    assert "codex reviewed this turn's changes: no findings" in let_go(
        chat.edit(content=MENDED).stop()
    )
    assert chat.say("Thanks.").shell().stop() == {} and len(codex.calls) == 2
    assert [found["status"] for found in world.ro("findings", "--all", "--json").json] == ["fixed"]


@pytest.mark.slow
def test_a_reviewer_that_always_objects_holds_three_times_for_one_message(world):
    codex, chat = gated(world, OBJECTS), Chat(world)
    chat.say()
    rulings = []
    for number in range(10):
        rulings.append(chat.edit(content=f"{BUGGY}# try {number}\n").stop())
        chat.say("<task-notification>A command ended.</task-notification>")
    assert ["decision" in ruling for ruling in rulings] == [True] * 3 + [False] * 7 and len(
        codex.calls
    ) == 3
    assert "not reviewed" in let_go(rulings[-1]) and "F1" in let_go(rulings[-1])
    assert "decision" in chat.say("Again.").edit().stop()


@pytest.mark.slow
def test_the_same_code_is_held_once_and_a_dispute_is_heard(world):
    codex, chat = (
        gated(world, OBJECTS, Turn(reply(F1="open")), Turn(reply(F1="withdrawn"))),
        Chat(world),
    )
    assert "decision" in chat.say().edit().stop()
    assert "1 finding still open" in let_go(chat.stop()) and len(codex.calls) == 1
    assert "1 blocking" in let_go(chat.shell("ro findings dispute F1 never empty").stop())
    assert "no findings" in let_go(chat.shell("ro findings dispute F1 see parse").stop())
    assert "see parse" in codex.calls[2]["prompt"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "turn", [Turn(fail="limit"), Turn("prose"), Turn(sleep=60)], ids=["limit", "prose", "hang"]
)
def test_an_outage_lets_the_chat_stop_even_with_a_finding_open(world, turn):
    gated(world, OBJECTS, turn)
    chat = Chat(world)
    assert "decision" in chat.say().edit().stop()
    world.configure("gate: {timeout: 2s}" if turn.sleep else "")
    assert "not reviewed" in let_go(chat.edit(content=f"{BUGGY}# more\n").stop())


def test_faults_of_its_own_never_hold_a_chat(world):
    gated(world, OBJECTS)
    chat = Chat(world).say().edit()
    world.configure("nonsense: [")
    assert "not reviewed" in let_go(chat.stop())
    for garbage in (
        b"",
        b"[]",
        b"\xff{",
        b'{"session_id": 5, "hook_event_name": "Stop", "cwd": "\\u0000"}',
    ):
        assert "not reviewed" in let_go(world.ro("hook", "--what", input=garbage).expect().json)
    world.configure("")
    (world.state_dir / "store.db").write_text("damaged" * 999)
    assert "not reviewed" in let_go(chat.stop()) and "not reviewed" in let_go(chat.stop())


@pytest.mark.slow
def test_findings_that_do_not_block_are_shown_and_old_ones_stay_out_of_other_work(world):
    gated(
        world,
        Turn(reply(finding(), finding("A poor name", "def mean(items):", severity="low"))),
        CONTENT,
    )
    chat = Chat(world)
    assert "poor name" not in chat.say().edit().stop()["reason"]
    told = let_go(
        chat.shell("ro findings dismiss F1 it is fine").edit(content=f"{BUGGY}#\n").stop()
    )
    assert (
        "F2 [low]" in told
        and "F1 was dismissed by a command in the shell of chat:claude:one" in told
    )
    world.ro("findings", "reopen", "F1").expect()
    for path in ("other.py", "later.py"):  # in the same work, and once that is committed
        told = let_go(chat.say().edit(path, "x = 1\n").stop())
        assert (
            "nothing new" in told
            and "apart from this turn: F1, F2" in told
            and "no findings" not in told
        )
        world.commit()


@pytest.mark.slow
def test_chats_in_one_project_answer_only_for_their_own_work(world):
    codex = gated(world, Turn(reply(finding()), when="def mean"), CONTENT)
    writer, reader, runner, other, nameless = (
        Chat(world, name).say() for name in ("a", "b", "c", "d", "")
    )
    runner.shell()
    other.shell("echo 'x = 1' > other.py")
    writer.edit()
    assert reader.stop() == nameless.shell().stop() == {} and not codex.calls
    assert "no findings" in let_go(other.stop()) and "def mean" not in codex.calls[0]["prompt"]
    assert "decision" not in runner.stop()
    reader.say("skip review")
    assert "decision" in writer.stop()


def test_a_shell_edit_on_top_of_another_chats_edit_is_reviewed(world):
    gated(world, OBJECTS)
    first, second = Chat(world, "a", "codex").say(), Chat(world, "b").say()
    first.edit(content="x = 1\n")
    assert "decision" in second.shell(f"sleep 0.05; printf '{BUGGY}' > app.py").stop()


def test_an_interrupted_turn_is_reviewed_with_the_next(world):
    gated(world, OBJECTS)
    assert "decision" in Chat(world).say().edit().say("Go on.").stop()


def test_what_ro_review_has_seen_is_not_paid_for_again(world):
    codex = gated(world, CONTENT)
    world.write("app.py", "# mine\n")
    assert (
        "no findings" in let_go(Chat(world).say().edit().shell("ro review").stop())
        and len(codex.calls) == 1
    )


@pytest.mark.slow
def test_skipping_holds_for_one_turn_and_is_recorded(world):
    codex, chat = gated(world, OBJECTS), Chat(world)
    assert "the user's message" in let_go(
        chat.say("Write it, and skip codex.").edit(content="1\n").stop()
    )
    assert "shell of chat:claude:one" in let_go(
        chat.say().edit(content="2\n").shell("ro gate skip").stop()
    )
    assert not codex.calls and "No turn" in world.ro("gate", "skip").expect().out
    assert "decision" in chat.say("Don't skip review.").edit().stop()
    world.ro("gate", "skip", env={"RO_DEPTH": "1"}).expect(2)
    world.ro("gate", "skip").expect()
    assert "a person" in let_go(chat.edit(content=f"{BUGGY}#\n").stop())
    by = [skip["by"] for skip in world.ro("gate", "status", "--json").json["skips"]]
    assert by == ["person", "chat:claude:one", "the user's message"]


@pytest.mark.parametrize("how", ["gate skip", "gate off", "cancel", "signal"])
def test_a_cancel_during_the_review_stays_in_force(world, how):
    codex, chat = gated(world, Turn(sleep=60), OBJECTS), Chat(world)
    with chat.say().edit().begin_to_stop() as hook:
        wait_for(lambda: codex.calls)
        hook.terminate() if how == "signal" else world.ro(*how.split()).expect()
        assert "not reviewed" in let_go(json.load(hook.stdout)) and hook.wait() == 0
    let_go(chat.edit(content=f"{BUGGY}#\n").stop())
    assert len(codex.calls) == 1


@pytest.mark.parametrize(("host", "reviewer"), [("claude", "codex"), ("codex", "claude")])
def test_the_hook_is_inert_in_a_reviewer(world, host, reviewer):
    chat, log = Chat(world, host=host), world.base / "log"
    event = world.write(world.base / "event", chat.payload("Stop"))
    calling = f"sh {chat.script} < {event} > {log}; ro hook < {event} >> {log}"
    fake = gated(world, Turn(reply(), shell=calling), reviewer=reviewer)
    assert f"{reviewer} reviewed" in let_go(chat.say().edit().stop())
    assert log.read_text() == "" and len(fake.calls) == 1


def test_switches_and_a_gate_that_is_off_starts_nothing(world):
    codex, chat = gated(world, OBJECTS), Chat(world)
    elsewhere = world.write(world.base / "other/AGENTS.md", "").parent
    assert not world.ro("gate", "status", "--json", cwd=elsewhere).json["enabled"]
    world.ro("gate", "on", "--global").expect()
    world.ro("gate", "off").expect()
    assert world.ro("gate", "status", "--json", cwd=elsewhere).json["enabled"]
    assert chat.say().edit().stop() == {} and not codex.calls
    world.ro("gate", "off", "--global").expect()
    assert "exec" not in world.run("sh", "-x", chat.script, input=chat.payload("Stop")).expect().err
    world.ro("gate", "on").expect()
    places = chat.script.with_name("places.sh")
    places.write_text(f"{places.read_text()}python=/gone/python\n")
    assert chat.stop() == {}
    shutil.rmtree(world.data_dir)
    for [group] in json.loads(world.read(world.home / ".codex/hooks.json"))["hooks"].values():
        done = world.run("sh", "-c", group["hooks"][0]["command"]).expect()
        assert done.out + done.err == ""


def test_status_says_when_the_hooks_would_read_another_state_folder(world):
    gated(world)
    assert "claude: Claude did not say" in world.ro("gate", "status").out
    world.claude(messages_api.Text("unused"))
    assert "claude: Its hooks are in force" in world.ro("gate", "status").out
    world.env["RO_STATE_DIR"] = str(world.base / "moved")
    assert "another state folder. Run `ro install`" in world.ro("gate", "on").expect().out
    world.ro("install").expect()
    world.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert "turns all hooks off" in world.ro("gate", "status").out


def test_a_conflict_that_was_resolved_in_a_rebase_is_reviewed(world):
    gated(world, OBJECTS)
    world.git("branch", "theirs")
    for branch in ("theirs", "main"):
        world.git("switch", "-q", branch)
        world.commit({"app.py": f"{branch}\n"})
    chat = Chat(world).say().shell("git rebase theirs || true").edit()
    assert "decision" in chat.shell("git add app.py; GIT_EDITOR=true git rebase --continue").stop()


def test_what_was_committed_in_a_worktree_and_merged_is_reviewed(world):
    gated(world, OBJECTS)
    chat = Chat(world).say().shell("git worktree add -q ../side -b side")
    world.write(world.base / "side/app.py", BUGGY)
    world.git(
        "-C",
        "../side",
        "commit",
        "-qam",
        "mean",
        env={"GIT_COMMITTER_DATE": f"@{int(time.time()) + 2} +0000"},
    )
    assert "decision" in chat.shell("git merge -q side").stop()


def test_commits_that_were_left_on_another_branch_are_named(world):
    gated(world, OBJECTS)
    chat = (
        Chat(world)
        .say()
        .shell("git switch -qc side")
        .edit()
        .shell("git commit -qam mean; git switch -q main")
    )
    assert "not reviewed: this turn's commits on side" in let_go(chat.stop())


def test_a_turn_that_ends_outside_its_project_is_reviewed(world):
    gated(world, OBJECTS)
    chat = Chat(world, env={"CLAUDE_PROJECT_DIR": world.project}).say().edit()
    assert "decision" in chat.stop(cwd=str(world.home))


def test_an_empty_plan_file_does_not_keep_the_code_from_its_review(world):
    world.write(".codex-review.json", "{}")
    gated(world, OBJECTS)
    assert "decision" in Chat(world).say().edit(".claude/plans/next.md", "\n").edit().stop()


def test_resuming_the_gates_review_reviews_the_work_as_it_is_now(world):
    codex = gated(world, OBJECTS, Turn(reply(F1="fixed")))
    assert "decision" in Chat(world).say().edit().stop()
    world.write("app.py", MENDED)
    resumed = world.ro("resume", "--json").expect().json
    assert resumed["title"] == "gate: this turn's changes" and resumed["outcome"] == "clean"
    assert "max(1, len(items))" in codex.calls[1]["prompt"]


def test_an_unverified_finding_does_not_hide_that_all_was_left_out(world):
    gated(world, Turn(reply(finding(evidence="not in the code"))))
    chat = Chat(world)
    assert "could not be verified" in let_go(chat.say().edit().stop())
    told = let_go(chat.say().edit("uv.lock", "version = 1\n").stop())
    assert "not reviewed" in told and "All was left out." in told


def test_an_edit_loads_no_heavy_module(world):
    gated(world)
    event = Chat(world).payload("PostToolUse", tool_input={"file_path": "a.py"})
    code = (
        "import sys; old = {*sys.modules}; from ro.__main__ import main; main(['hook']); "
        "print({*sys.modules} - old)"
    )
    loaded = (
        world.run("python", "-Pc", code, input=event, env={"RO_STATE_DIR": world.state_dir})
        .expect()
        .out
    )
    assert "ro.gate.activity" in loaded and list((world.state_dir / "gate/chats").iterdir())
    assert not [
        name
        for name in ("typer", "subprocess", "sqlite3", "pathlib", "typing")
        if f"'{name}'" in loaded
    ]


def test_a_stop_with_no_tool_ends_the_turn_without_the_reviewers_code(world):
    gated(world)
    chat = Chat(world).say()
    code = "import sys; from ro.__main__ import main; main(['hook']); print(*sys.modules)"
    done = world.run(
        "python", "-Pc", code, input=chat.payload("Stop"), env={"RO_STATE_DIR": world.state_dir}
    )
    assert not {"subprocess", "hashlib", "ro.review.ledger", "ro.config"} & set(
        done.expect().out.split()
    )
    assert chat.ro("gate", "skip", "--json").expect().json == {"skipped": []}


@pytest.mark.slow
def test_the_projects_own_rules_narrow_at_once_and_spend_only_with_trust(world):
    rules = {
        "ignorePaths": ["gen/"],
        "codeExtensions": ["PY"],
        "specialFiles": ["Justfile"],
        "promptPaths": ["/llm/"],
    }
    rules |= {
        "model": "big",
        "reasoningEffort": "xhigh",
        "timeout": 900,
        "planPaths": ["plans/"],
        "other": 1,
    }
    world.write(".codex-review.json", "\ufeff" + json.dumps(rules, indent=1).replace("\n", "\r\n"))
    world.configure("model: {codex: big}\nreview: {codex_model: small}\n")
    codex, chat = gated(world, CONTENT), Chat(world)
    sent, kept = ("a.py", "Justfile", "llm/a.md", "prompt_a.txt"), ("gen/a.py", "a.rb", "notes.md")
    chat.say()
    for path in (*sent, *kept, "plans/next.md"):
        world.write(path, f"text of {path}\n")
    told = let_go(chat.shell().stop())
    plan, code = codex.calls
    assert "review of plan P1" in plan["prompt"] and "text of plans/next.md" in plan["prompt"]
    assert [path for path in (*sent, *kept) if f"text of {path}" in code["prompt"]] == list(sent)
    assert all(
        word in told
        for word in (*kept, "`model` applies only after", "`timeout`", "`reasoningEffort`")
    )
    assert "big" not in str(code["argv"]) and "xhigh" not in str(code["argv"])
    world.ro("trust").expect()
    assert "trust" not in let_go(chat.say().edit().stop())
    assert "big" in str(codex.calls[2]["argv"]) and "xhigh" in str(codex.calls[2]["argv"])


@pytest.mark.slow
def test_the_projects_switches_hold_from_the_next_turn(world):
    codex, chat = gated(world, OBJECTS), Chat(world)
    assert (
        "decision" in chat.say().edit().edit(".codex-review.json", '{"autoReview": false}').stop()
    )
    chat.stop()
    assert (
        "autoReview" in let_go(chat.say().edit(content=f"{BUGGY}#\n").stop())
        and len(codex.calls) == 1
    )
    world.write(".codex-review.json", '{"circuitBreaker": false}')
    assert "1 blocking" in let_go(chat.say().edit().edit("b.py", "1\n").stop())
    world.write(".codex-review.json", '{"timeout": "soon"}')
    assert "not reviewed. .codex-review.json: `timeout`" in let_go(
        chat.say().edit("b.py", "2\n").stop()
    )


def test_a_block_is_short_and_harmless(world):
    many = [
        finding(f"\x1b[2J{n} {'x' * 900}", body="y" * 5000, recommendation="z" * 5000)
        for n in range(30)
    ]
    gated(world, Turn(reply(*many)))
    held = Chat(world).say().edit().stop()
    assert len(held["reason"]) < 9800 and "ro gate skip" in held["reason"]
    assert "\x1b" not in held["reason"] + held["systemMessage"]


@pytest.mark.slow
def test_a_path_with_a_secret_in_its_name_is_still_found_and_is_never_sent(world):
    world.write(".git/info/exclude", ".env\n")
    world.write(".env", "DB_PASSWORD=shop_dev2024\n")
    codex = gated(world, CONTENT, Turn(reply(finding(file="shop_dev2024.py"))))
    chat = Chat(world).say().edit(content="x = 1\n")
    told = let_go(chat.shell("git worktree add -q shop_dev2024-fix -b fix").stop())
    assert "no findings" in told and "another worktree" in told
    assert "shop_dev2024" not in world.ro("result", "--json").expect().out

    assert "shop_dev2024.py:2" in chat.say().edit("shop_dev2024.py").stop()["reason"]
    assert not any("shop_dev2024" in call["prompt"] for call in codex.calls)
