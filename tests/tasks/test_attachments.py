"""Images, further folders and the user's own arguments for a CLI."""

import json
import random
import struct
import time
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.providers import user_options
from ro.providers.protocol import Refused
from ro.tasks import attachments
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.fake import Turn
from tests.tasks.agents import WITH_SHELL, script, sent, try_writing


def make_png(side=8):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    noise = random.Random(side)
    rows = b"".join(b"\0" + noise.randbytes(3 * side) for _ in range(side))
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    parts = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows, 0)), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def count_images(api, index=-1):
    return sent(api, index).count('"data:image/') + sent(api, index).count('"media_type": "image/')


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "claude"])
def test_each_image_is_sent_once_in_a_conversation(world, name):
    web = world.write("web/shot.png", make_png()).parent
    world.write(world.home / "a, b.jpg", make_png(9))  # its name lies
    api = script(world, name)
    options = "--image", "~/a, b.jpg", "--verify", "false", "--retries", "1"
    world.ro("match (@shot.png), not @gone.png", *options, cwd=web).expect(1)
    assert [count_images(api, index) for index in (0, 1)] == [2, 2]
    assert "match (shot.png), not @gone.png" in sent(api)
    world.write("new.png", make_png(10))
    world.ro("resume", "and @new.png", "--verify", "true", "--background", "--wait").expect()
    assert count_images(api) == 3


@pytest.mark.slow
def test_images_survive_a_fallback_though_the_agent_moved_one(world):
    world.write("shot.png", make_png())
    world.write("kept.png", make_png(9))
    limit = codex.usage_limit(int(time.time()) + 3600)
    world.codex(codex.Text("first"), codex.Shell("rm shot.png"), limit)
    api = script(world, "claude")
    world.ro("see @kept.png").expect()
    world.ro("resume", "match this", "--image", "shot.png").expect()
    assert count_images(api) == 2
    assert "shot.png is no longer attached" in world.ro("resume", "go on").expect().err
    assert not list(world.state_dir.rglob("*.png"))


def test_claude_gets_a_large_image_at_a_size_that_its_api_takes(world):
    world.write("big.png", make_png(2100))
    api = script(world, "claude")
    world.ro("match @big.png").expect()
    assert count_images(api) == 1 and len(sent(api)) < 5.5 * 2**20


def test_what_cannot_be_attached_is_refused_before_any_call(world):
    provider = world.fake("codex")
    world.write("notes.png", "text")
    world.write("huge.png", make_png().ljust(21 * 2**20))
    faults = {
        ("--image", "gone.png"): "gone.png: there is no such file",
        ("--image", "."): "there is no such file",
        ("--image", "huge.png"): "larger than 20 MB",
        ("@notes.png",): "notes.png: it is not a PNG",
        ("--add-dir", "notes.png"): "there is no such folder",
    }
    for options, fault in faults.items():
        assert fault in world.ro("a task", *options).expect(2).err
    world.ro("a task", input="piped @notes.png").expect()
    assert len(provider.calls) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "claude"])
def test_no_image_is_attached_on_a_models_word_or_against_a_deny_rule(world, name):
    world.write("shot.png", make_png())
    plan = world.write(world.base / "plan.md", "# Match @shot.png\n\n1. See @shot.png now.\n")
    api = script(world, name)
    world.ro("plan", "approve", plan).expect()
    world.ro("build", "--plan", "P1", input="see @shot.png now").expect()
    assert count_images(api) == 0
    world.ro("match @shot.png", env={"RO_DEPTH": "1"}).expect()
    assert count_images(api) == 0
    world.ro("rescue", "--prompt-file", plan).expect()
    assert count_images(api) == 0
    world.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(*.png)"]}}))
    assert "a deny rule" in world.ro("match @shot.png").expect(2).err


def test_the_ways_to_mention_an_image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "my shot.PNG", "图.webp", "a.png.gif"):
        (tmp_path / name).write_bytes(make_png())
    mentions = {
        "see @a.png.": "a.png",
        'see @"my shot.PNG"': "my shot.PNG",
        r"see @my\ shot.PNG, then": "my shot.PNG",
        "看@图.webp吧": "图.webp",
        "@a.png.gif": "a.png.gif",
    }
    for words, name in mentions.items():
        assert attachments.find_mentioned(words) == (words.replace("@", ""), [str(tmp_path / name)])
    for words in ("me@a.png", "@a.png.bak", "icon@a.png/x"):
        assert attachments.find_mentioned(words) == (words, [])


@given(
    st.lists(st.sampled_from(["@", '"', "\\ ", " ", "~", "\0", "none", ".png", "/"])).map("".join)
)
def test_words_that_name_no_image_stay_as_they_are(words):
    assert attachments.find_mentioned(words) == (words, [])


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_SHELL)
def test_a_further_folder_is_open_and_undo_says_that_it_is_not_covered(world, name):
    other = world.write(world.base / "other lib/old", "").parent
    script(world, name, try_writing("'../other lib/new'", "~/outside"))
    done = world.ro("a task", "--add-dir", "../other lib", "--json").expect()
    assert f"`ro undo` does not cover {other}." in done.err
    assert done.json["extra_folders"] == [str(other)] and not (world.home / "outside").exists()
    script(world, name, try_writing("'../other lib/later'"))
    world.ro("resume", "go on").expect()
    script(world, name, try_writing("'../other lib/read'"))
    assert "does not cover" not in world.ro("analyze", "look", "--add-dir", other).expect().err
    assert sorted(path.name for path in other.iterdir()) == ["later", "new", "old"]


def test_a_change_to_a_further_folder_alone_is_checked_and_repaired(world):
    other = world.write(world.base / "other/old", "").parent
    world.configure("verify: test -f ../other/c")
    world.fake("codex", Turn(), *(Turn(write={f"../other/{name}": "x"}) for name in "abc"))
    assert "verify_skipped" in world.ro("a task", "--add-dir", other, "--json").expect().json
    assert world.ro("a task", "--add-dir", other, "--json").expect().json["verify"]["passed"]


@pytest.mark.parametrize("name", WITH_SHELL)
def test_a_denied_task_fails_only_if_its_further_folder_is_unchanged_too(world, name):
    other = world.write(world.base / "other/old", "").parent
    for work, code in (("true", 1), ("rm ../other/old", 0)):
        script(world, name, f"{work}; touch ~/outside")
        assert "Denied" in world.ro("a task", "--add-dir", other).expect(code).err


def test_a_further_folder_survives_a_fallback(world):
    other = world.write(world.base / "other/old", "").parent
    world.fake("codex", Turn(fail="limit"))
    write = claude.ToolCall("Write", {"file_path": str(other / "new"), "content": "x"})
    world.claude(write, claude.Text("done"))
    world.ro("a task", "--add-dir", other).expect()
    assert (other / "new").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("codex", ["-c", 'developer_instructions="MY WORDS"']),
        ("claude", ["--append-system-prompt", "MY WORDS", "--allowedTools", "Bash"]),
    ],
)
def test_only_the_users_arguments_reach_a_cli_and_never_in_a_review(world, name, arguments):
    world.commit({"a.py": "x = 1\n", ".ro/config.yaml": f"arguments.{name}: --no-such-option"})
    world.configure(f"arguments.{name}: {json.dumps(arguments)}")
    api = script(world, name)
    world.ro("trust")
    done = world.ro("a task", "--provider", name, "-m", "my-model").expect()
    assert f"a project cannot widen `arguments.{name}`" in done.err
    assert "MY WORDS" in sent(api) and api.requests[0].body["model"] == "my-model"
    world.write("a.py", "x = 2\n")
    world.ro("review", "--provider", name)
    assert "x = 2" in sent(api) and "MY WORDS" not in sent(api)


def test_arguments_cannot_widen_the_access(world):
    script(world, "codex")
    world.fake("claude")
    reserved = {"codex": "-sdanger-full-access", "claude": "--permission-mode=acceptEdits"}
    for name, option in reserved.items():
        world.ro("config", "set", f"arguments.{name}", "--", f"--name 'a, b' {option}").expect()
    assert "--name 'a, b' -s" in world.ro("config").out
    refusal = world.ro("analyze", "look").expect(2).err
    assert "cannot hold -s: `--access`" in refusal and "cannot hold --permission-mode" in refusal


@pytest.mark.parametrize(
    "arguments",
    [
        "--profile strict",
        "-pstrict",
        "--ignore-rules",
        "--ignore-user-config",
        "-c sandbox_mode=read-only",
        "-cdefault_permissions=mine",
        "-c a=1 --config permissions.mine.filesystem.key=deny",
        "--config=shell_environment_policy.inherit=none",
    ],
)
def test_arguments_whose_limits_would_be_lost_are_refused(arguments):
    user_options.check_for_codex(["-c", "notes=-c permissions", "-c", "permissions_note=1"])
    with pytest.raises(Refused, match="cannot hold"):
        user_options.check_for_codex(arguments.split())
