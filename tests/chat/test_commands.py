"""`ro chat`, and the skills that call it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro import __version__
from ro.cli import chat_args
from ro.errors import RoError
from tests.chat import skills
from tests.chat.hosts import CONTENT, OBJECTS, Chat
from tests.review.replies import BUGGY
from tests.support.fake import Turn
from tests.support.world import wait_for

KNOWN = {"--write": False, "--base": True}


def test_the_plugin_matches_its_sources(world):
    present = {
        path: path.read_text() for path in (skills.PLUGIN / "skills").rglob("*") if path.is_file()
    }
    assert present == skills.rendered(), "run: python -m tests.chat.skills"
    assert (
        json.loads(world.read(skills.PLUGIN / ".claude-plugin/plugin.json"))["version"]
        == __version__
    )


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("\n", [], []),
        ("it's; echo x", [], ["it's; echo x"]),
        ("explain what --write does", [], ["explain what --write does"]),
        ("--write --base 'a b' don't\n  stop", ["--write", "--base=a b"], ["don't\n  stop"]),
        ('2:x --base=main "a task" --write', ["--base=main", "--write"], ["2:x", "a task"]),
        ('"a" or "b"', [], ['"a" or "b"']),
        ("-- --odd, or --write", [], ["--odd, or --write"]),
        ("- one\n- two", [], ["- one\n- two"]),
    ],
)
def test_options_lead_and_the_rest_is_text(text, options, words):
    assert chat_args.parse(text, KNOWN, lambda word: word == "2:x") == (options, words)


@pytest.mark.parametrize("text", ["explain --write", "look --base main", "--wrte it", "--base"])
def test_a_stray_option_is_refused(text):
    with pytest.raises(RoError, match="Put options first"):
        chat_args.parse(text, KNOWN)


@given(st.lists(st.sampled_from([*" \n'\"\\;$`-é", "--write", "--base"])).map("".join))
def test_any_text_arrives_as_it_was_typed(middle):
    assert chat_args.parse(f"--write x{middle} y z\n", KNOWN) == (["--write"], [f"x{middle} y z"])


@pytest.mark.slow
@pytest.mark.parametrize(("host", "other"), [("claude", "codex"), ("codex", "claude")])
def test_rescue_reads_writes_and_resumes_on_the_other_family(world, host, other):
    world.commit({"AGENTS.md": ""})
    own = world.fake(host)
    fake = world.fake(
        other, Turn("Written.", when="add it", write={"a.txt": "x"}), Turn("It is the cache.")
    )
    chat = Chat(world, host=host)

    def rescue(text):
        return chat.ro("chat", "rescue", "--json", input=text).expect().json

    first = rescue("explain what --write does; it's odd")
    assert (
        first["answer"] == "It is the cache."
        and "explain what --write does; it's odd" in fake.calls[0]["prompt"]
    )
    assert {"read-only", "dontAsk"} & set(fake.calls[0]["argv"])
    assert rescue("--write add it")["changed_files"] == ["a.txt"]
    rescue("--resume 2 more")
    rescue(f"--resume {first['id']} and why?")
    assert [
        fake.calls[at]["session"] in fake.calls[later]["argv"] for at, later in ((1, 2), (0, 3))
    ] == [True, True]
    world.write(".ro/config.yaml", f"providers: [{host}]")
    assert (
        "no other family" in chat.ro("chat", "rescue", input="why").expect(2).err and not own.calls
    )


@pytest.mark.slow
def test_reviews_and_what_comes_after(world):
    codex, chat = world.fake("codex", OBJECTS), Chat(world)
    world.commit({"app.py": ""})
    world.write("app.py", BUGGY)
    assert "F1 [high]" in chat.ro("chat", "adversarial-review", input="it's new").expect(1).out
    assert "adversarial" in codex.calls[0]["prompt"]
    assert "F1 [high]" in chat.ro("chat", "summary", input="--all").expect().out
    assert "F1 [high]" in chat.ro("chat", "result").expect(1).out
    assert "adversarial review it's new" in chat.ro("chat", "status").expect().out
    assert "no approved plan" in chat.ro("chat", "impl").expect(2).err
    assert "no workflow `nope`" in chat.ro("chat", "nope").expect(2).err
    assert "codex" in chat.ro("chat", "doctor").out


def test_a_run_survives_the_hosts_timeout_and_can_be_cancelled(world):
    codex, chat = world.fake("codex", Turn(sleep=60)), Chat(world)
    with (
        world.write(world.base / "typed", "Is it safe?").open() as text,
        world.start("ro", "chat", "consult", env=chat.env, stdin=text) as command,
    ):
        wait_for(lambda: codex.calls)
        command.kill()
    assert "running" in chat.ro("chat", "status", input="--wait --timeout 0.2").expect(3).err
    assert "is cancelled" in chat.ro("chat", "cancel").expect().out


@pytest.mark.slow
def test_workflows_take_their_crew_their_paths_and_their_text(world):
    codex, chat = world.fake("codex", Turn("Built.", write={"a b.txt": "x"})), Chat(world)
    world.commit()
    world.write(world.config_dir / "flows/mine.yaml", "steps: [build]\n")
    chat.ro("chat", "mine", input="it's; echo x").expect()
    assert "it's; echo x" in codex.calls[0]["prompt"] and world.read("a b.txt") == "x"
    race = chat.ro("chat", "race", "--json", input='3:codex "speed it up" --dry-run').expect().json
    assert race["steps"][0]["options"]["racers"] == "3:codex"
    stress = (
        chat.ro("chat", "stress", "--json", input="'a b.txt' --rounds 2 --dry-run").expect().json
    )
    assert {"rounds": "2"} in [step["options"] for step in stress["steps"]]


@pytest.mark.slow
def test_the_flags_of_the_tools_that_ro_replaces(world):
    codex, chat = world.fake("codex"), Chat(world)
    world.write(".env", "DB_PASSWORD=correct-horse-7731\n")
    world.write("task.md", "\ufeffWhy is correct-horse-7731 refused?\r\n")
    chat.ro("chat", "rescue", input="--fresh why?").expect()
    chat.ro("chat", "rescue", input="--resume-last and then?").expect()
    chat.ro("rescue", "--fresh", "--prompt-file", "task.md").expect()
    first, resumed, fresh = codex.calls
    assert first["session"] == resumed["session"] != fresh["session"]
    assert fresh["prompt"].endswith("refused?") and "horse" not in fresh["prompt"]
    assert "not both" in world.ro("rescue", "--fresh", "--resume", "x y").expect(2).err
    assert "gone.md is none" in world.ro("rescue", "--prompt-file", "gone.md").expect(2).err

    assert "checks" in world.ro("setup", "--enable-review-gate", "--json").json
    assert world.ro("gate", "status", "--json").json["enabled"]
    assert "gate is off" in chat.ro("chat", "setup", input="--disable-review-gate").err
    assert not world.ro("gate", "status", "--json").json["enabled"]
    both = world.ro("setup", "--enable-review-gate", "--disable-review-gate")
    assert "not both" in both.expect(2).err

    elsewhere = world.base / "tmp"
    for option in (["-C", "../project"], [f"--cwd={world.project}"]):
        listed = world.ro("history", *option, "--json", cwd=elsewhere).expect().json
        assert len(listed) == 3
    assert "-C" in world.ro("config", "set", "verify", "make", "-C", ".").expect(2).err
    assert "`gone` is none" in world.ro("--cwd", "gone", "status").expect(2).err

    world.write("plan.md", "# Mean\n\n1. Divide the ZEBRA.\n")
    codex = world.fake("codex", CONTENT)
    chat.ro("chat", "plan", input="--plan plan.md the OKAPI").expect()
    assert "ZEBRA" in codex.calls[0]["prompt"] and "OKAPI" in codex.calls[0]["prompt"]
