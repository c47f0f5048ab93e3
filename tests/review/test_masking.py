"""No secret leaves through ro, and masking hides no change."""

import json
import re
import sqlite3
import zlib
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro import masking
from tests.review.replies import BUGGY, finding, reply
from tests.support import messages_api, responses_api
from tests.support.fake import Turn

PLACEHOLDER = r"\[masked:[0-9a-f]{10}\]"
TOKEN = "ghp_" + "Dummy0123456789" * 2 + "abcdef"
OTHER_TOKEN = "ghp_" + "Dummy9876543210" * 2 + "fedcba"
# No pattern knows these. Only the file or variable that holds them says that they are secret.
IN_DOTENV, IN_SUBFOLDER, IN_VARIABLE = "Zebra77x!q4", "Otter2024x#k", "Heron55z%w81"


def copy_of(world, path):
    """A file of the reviewer's copy, or None."""
    found = [*world.state_dir.glob(f"views/*/project/{path}")]
    return found[0].read_text() if found else None


def stored(world):
    """The bytes of every file that ro keeps, but for the snapshots."""
    kept = [
        path
        for path in world.state_dir.rglob("*")
        if path.is_file() and "snapshots" not in path.parts
    ]
    kept += [
        path
        for folder in (world.data_dir, world.config_dir)
        for path in folder.rglob("*")
        if path.is_file()
    ]
    return {path: unpacked(path) for path in kept}


def unpacked(path):
    data = path.read_bytes()
    return (
        zlib.decompress(data)
        if path.parent.parent.name == "objects" and len(path.parent.name) == 2
        else data
    )


def hook(world, name, **fields):
    event = {"hook_event_name": name, "session_id": "s1", "cwd": str(world.project), **fields}
    return world.ro("hook", input=json.dumps(event)).expect()


@pytest.mark.slow
def test_planted_secrets_are_never_sent_stored_or_reported(world):
    in_pipe, in_output = (TOKEN[:-5] + end for end in ("piped", "tests"))
    planted = [TOKEN, IN_DOTENV, IN_SUBFOLDER, IN_VARIABLE, in_pipe, in_output]
    everything = " and ".join(planted)
    world.env["DEPLOY_TOKEN"] = IN_VARIABLE
    world.write(".env", f"DB_PASSWORD={IN_DOTENV}\n")
    world.write("services/mail/.env.local", f"SMTP_PASSWORD='{IN_SUBFOLDER}'\n")
    loud = (
        f"def test_it():\n    print({everything!r})\n"
        f"    assert __import__('app').DONE, {everything!r}\n"
    )
    files = {
        ".gitignore": ".env*\n",
        "AGENTS.md": "",
        "app.py": "DONE = False\n",
        "test_app.py": loud,
    }
    world.commit(
        files | {"notes.txt": everything, "memory/decisions.md": f"- We used {everything}.\n"}
    )
    quoting = reply(
        finding(f"It leaks {everything}", f"# {everything}", body=everything), summary=everything
    )
    codex = world.fake(
        "codex",
        Turn(quoting, when="of the review of"),
        Turn(f"Mind {everything}", when="second opinion"),
        Turn(f"Cut short at {everything}", "# Mode", fail="outage", write={"a.txt": "a"}),
    )
    works = [
        Turn(everything, when, {"b.txt": "b"})
        for when in ("# Mode", "The check failed", "Your step")
    ]
    claude = world.fake("claude", Turn(quoting, when="of the review of"), *works)
    piped = {"input": f"log: {everything}\n"}

    said = [world.ro("fix it", "--verify", "pytest -q", "--retries", "1", **piped).expect(1)]
    assert (
        "# Handover" in claude.calls[0]["prompt"]
        and "The check failed" in claude.calls[1]["prompt"]
    )
    said.append(world.ro("resume", "go on", "--provider", "codex,claude", "--retries", "0"))
    world.write("app.py", f"DONE = False\n# {everything}\n")
    said.append(world.ro("review", "--provider", "codex", "-", **piped).expect(1))
    world.write("app.py", f"DONE = False\n# {everything}\nx = 1\n")
    said.append(world.ro("review", "--provider", "claude").expect(1))
    assert "It leaks [masked:" in claude.calls[-1]["prompt"]
    said.append(world.ro("gate", "on").expect())
    hook(world, "UserPromptSubmit", prompt="go")
    world.write("app.py", f"DONE = False\n# {everything}\nx = 2\n")
    hook(world, "PostToolUse", tool_name="Edit", tool_input={"file_path": "app.py"})
    said.append(hook(world, "Stop"))
    assert "It leaks [masked:" in said[-1].out
    said.append(world.ro("consult", "--provider", "codex", "is it safe?", **piped).expect())
    said.append(world.ro("plan", "review", "-", "--provider", "codex", **piped))
    before = len(claude.calls)
    (world.project / "b.txt").unlink()
    flow = ("auto-ralph", "make it pass", "--provider", "claude", "--verify", "pytest -q")
    said.append(world.ro(*flow, **piped).expect(1))
    assert any("AssertionError: [masked:" in call["prompt"] for call in claude.calls[before:])
    said += [
        world.ro("findings", "--all"),
        world.ro("history"),
        world.ro("memory", "search", "used").expect(),
    ]
    for run in world.ro("history", "--json").json:
        said += [
            world.ro("result", run["id"], "--json"),
            world.ro("report", run["id"], "--json").expect(),
        ]

    texts = {
        f"call {at}": json.dumps([c["prompt"], c["argv"]])
        for at, c in enumerate(codex.calls + claude.calls)
    }
    texts |= {f"output {at}": done.out + done.err for at, done in enumerate(said)}
    texts |= {str(path): data.decode(errors="replace") for path, data in stored(world).items()}
    assert any(name.endswith("notes.txt") for name in texts) and any(
        name.endswith(".html") for name in texts
    )
    assert [
        (name, secret) for name, text in texts.items() for secret in planted if secret in text
    ] == []


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_real_reviewer_finds_no_secret_in_an_unchanged_file(world, name):
    if name == "codex":
        api = world.codex(
            responses_api.Shell("/bin/grep -r TOKEN ."), responses_api.Text(json.dumps(reply()))
        )
    else:
        search = messages_api.ToolCall("Grep", {"pattern": "TOKEN", "output_mode": "content"})
        api = world.claude(search, messages_api.structured(reply()), messages_api.Text("ok"))
    world.commit({"settings.py": f'GITHUB_TOKEN = "{TOKEN}"\n'})
    world.write("app.py", BUGGY)
    world.ro("review", "--provider", name).expect()
    sent = json.dumps([request.body for request in api.requests])
    assert TOKEN not in sent and re.search(f"settings.py.{{1,30}}{PLACEHOLDER}", sent)


def test_a_change_of_only_a_secret_is_reviewed_and_its_quote_verifies(world):
    codex = world.fake("codex", Turn(reply(finding(evidence=f'KEY = "{OTHER_TOKEN}"'))))
    world.commit({"app.py": f'KEY = "{TOKEN}"\n'})
    world.write("app.py", f'KEY = "{OTHER_TOKEN}"\n')
    result = world.ro("review", "--json").expect(1).json
    removed, added = re.findall(f'(?m)^[-+]KEY = "({PLACEHOLDER})"', codex.calls[0]["prompt"])
    assert removed != added and result["left_out"] == []
    assert (result["findings"][0]["evidence"], result["findings"][0]["verified"]) == (
        f'KEY = "{added}"',
        True,
    )


def test_placeholders_last_between_runs_and_differ_between_users(world):
    def placeholder(**env):
        return re.search(PLACEHOLDER, world.ro("sum it up", "--dry-run", input=TOKEN, env=env).out)[
            0
        ]

    assert placeholder() == placeholder() != placeholder(RO_STATE_DIR=world.base / "other")
    assert (world.state_dir / "masking.key").stat().st_mode & 0o777 == 0o600


def test_a_finding_stored_with_the_old_placeholder_still_stands(world):
    world.fake("codex", Turn(reply(finding(evidence=f'KEY = "{TOKEN}"'))), Turn(reply(F1="open")))
    world.write("app.py", f'KEY = "{TOKEN}"\n')
    world.ro("review").expect(1)
    as_released(world)
    world.write("app.py", f'import os\n\nKEY = "{TOKEN}"\n')
    [found] = world.ro("review", "--json").expect(1).json["findings"]
    assert (found["evidence"], found["verified"], found["line_start"]) == (
        'KEY = "[masked]"',
        True,
        3,
    )


def test_a_plan_approved_with_the_old_placeholder_has_not_changed(world):
    world.commit({"plan.md": f"# Plan\n\nUse {TOKEN}.\n"})
    world.ro("plan", "approve", "plan.md").expect()
    as_released(world)
    assert "has changed" not in world.ro("plan", "show").expect().out
    world.write("plan.md", f"# Plan\n\nDrop {TOKEN}.\n")
    assert "has changed" in world.ro("plan", "show").expect().out


def as_released(world):
    """Rewrite the store as 0.1.0 would have written it."""
    with sqlite3.connect(world.state_dir / "store.db") as db:
        db.create_function("unkeyed", 1, lambda text: re.sub(PLACEHOLDER, "[masked]", text))
        db.execute("UPDATE findings SET finding = unkeyed(finding)")
        db.execute("UPDATE plans SET text = unkeyed(text)")
        db.execute("UPDATE plans SET approval = unkeyed(approval) WHERE approval IS NOT NULL")
        db.execute("UPDATE runs SET request = unkeyed(request), flags = unkeyed(flags)")
        db.execute("UPDATE runs SET typed_secrets = NULL")
        db.execute("UPDATE rounds SET report = json_remove(report, '$.notices')")
    db.close()


def test_a_value_that_becomes_a_secret_leaves_the_cached_copy_and_memory(world):
    codex = world.fake("codex", Turn(reply()))
    said = f"- Log in with {IN_DOTENV}.\n"
    world.commit(
        {".gitignore": ".env\n", "notes.txt": said.encode("utf-16"), "memory/decisions.md": said}
    )
    world.write("app.py", BUGGY)
    world.ro("review").expect()
    assert copy_of(world, "notes.txt") == said and IN_DOTENV in codex.calls[0]["prompt"]
    world.write("deep/er/.env", f"PASSWORD={IN_DOTENV}\n")
    world.ro("review", "--fresh").expect()
    assert re.fullmatch(f"- Log in with {PLACEHOLDER}.\n", copy_of(world, "notes.txt"))
    assert IN_DOTENV not in codex.calls[1]["prompt"] + world.ro("memory", "search", "log").out


def test_a_copy_is_made_whole_after_its_masked_blobs_were_cleared(world):
    world.fake("codex", Turn(reply()))
    world.commit({"settings.py": f'KEY = "{TOKEN}"\n', "logo.png": b"\0" + TOKEN.encode()})
    world.write("app.py", BUGGY)
    world.ro("review").expect()
    first = copy_of(world, "settings.py")
    world.run("sh", "-c", "rm -r views snapshots/*/objects/??", cwd=world.state_dir).expect()
    world.ro("review", "--fresh").expect()
    assert copy_of(world, "settings.py") == first and "not shown" in copy_of(world, "logo.png")


@pytest.mark.parametrize(
    "command", ["cp .env moved.txt", "mv .env moved.txt", "cat .env .env > moved.txt"]
)
@pytest.mark.parametrize("is_committed", [False, True])
def test_a_secret_file_under_another_name_is_still_one(world, command, is_committed):
    codex = world.fake("codex", Turn(reply()))
    world.commit({".gitignore": ".env\n"})
    world.write(".env", f"PIN=4711\nDB_PASSWORD={IN_DOTENV}\n")
    world.ro("sum it up", "--dry-run").expect()
    world.run("sh", "-c", command).expect()
    if is_committed:
        world.commit()
    world.write("app.py", f"connect({IN_DOTENV!r})\n")
    left_out = world.ro("review", "--json").expect().json["left_out"]
    assert left_out == ([] if is_committed else [{"file": "moved.txt", "reason": "secret file"}])
    assert "4711" not in codex.calls[0]["prompt"] and IN_DOTENV not in codex.calls[0]["prompt"]
    assert copy_of(world, "moved.txt") is None


def test_an_edit_to_settings_is_not_hidden_for_a_password_in_them(world):
    codex = world.fake("codex", Turn(reply()))
    world.commit({"app.properties": f"db_ssl=true\nDB_PASSWORD={IN_DOTENV}\n"})
    world.write("app.properties", f"db_ssl=false\nDB_PASSWORD={IN_DOTENV}\n")
    world.ro("review").expect()
    assert re.search(f"\\+db_ssl=false\n DB_PASSWORD={PLACEHOLDER}", codex.calls[0]["prompt"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("app.ini", f"[app]\nverify = false\ndb_password = {IN_DOTENV}\n"),
        ("prod.py", f'VERIFY="false"\nSECRET_KEY="{IN_DOTENV}"\n'),
        ("oauth.json", f'{{\n  "verify": false,\n  "client_secret": "{IN_DOTENV}"\n}}\n'),
    ],
)
def test_new_settings_are_not_hidden_for_a_password_in_them(world, name, text):
    codex = world.fake("codex", Turn(reply()))
    world.write(name, text)
    world.write("app.py", f"connect({IN_DOTENV!r})\n")
    assert world.ro("review", "--json").expect().json["left_out"] == []
    prompt = codex.calls[0]["prompt"]
    assert re.search(r"(?im)^\+.*verify\W+false", prompt) and IN_DOTENV not in prompt + copy_of(
        world, name
    )


@pytest.mark.parametrize("path", ["acme_billing_2024/app.py", "acme_billing_2024.py"])
def test_a_finding_blocks_in_a_file_that_is_named_like_a_password(world, path):
    codex = world.fake(
        "codex", Turn(reply(finding(file=path, evidence="return a / 0"))), Turn(reply(F1="open"))
    )
    world.commit({".gitignore": ".env\n"})
    world.write(".env", "DB_PASSWORD=acme_billing_2024\n")
    for more in ("", "x = 1\n"):
        world.write(path, f"def f(a):\n    return a / 0\n{more}")
        [found] = world.ro("review", "--json").expect(1).json["findings"]
        assert found["verified"]
    assert (path in codex.calls[0]["prompt"]) == ("/" in path)


def test_a_generated_secret_stays_one_although_a_folder_is_named_after_it(world):
    key = "q8ZxV2kTw9Jm4RbN7cYh"
    world.write(".env", f"SESSION_SECRET={key}\n")
    world.write(f"sessions/{key}/state", "")
    assert key not in world.ro("sum it up", "--dry-run", input=f"saw {key}").expect().out


@pytest.mark.parametrize("count", [1, 100, 2000])
def test_known_values_are_found_however_many_there_are(count):
    planted = [
        IN_DOTENV,
        IN_DOTENV + "-and-a-much-longer-end",
        "two short words",
        "beginning with a long word",
    ]
    masker = masking.Masker([*planted, *(f"{IN_DOTENV}#{number}" for number in range(count))])
    assert sorted(masker.known_in("x" + "x\n(".join(planted))) == sorted(planted)


def test_output_is_masked_before_it_is_cut(world):
    codex = world.fake("codex", Turn(write={"a": "1"}))
    world.commit({"check.py": f"print({TOKEN!r} + ' ' * 15_979); exit(1)\n"})
    done = world.ro("fix it", "--verify", "python check.py", "--retries", "1", "--json").expect(1)
    assert (
        "The check failed" in codex.calls[1]["prompt"]
        and TOKEN[-15:] not in codex.calls[1]["prompt"] + done.out
    )


def test_a_secret_file_that_the_agent_makes_counts_at_once(world):
    codex = world.fake("codex", Turn(write={"api/.env": f"PASSWORD={IN_DOTENV}\n"}))
    world.ro("set it up", "--verify", "cut -d= -f2 api/.env; false", "--retries", "1").expect(1)
    assert IN_DOTENV not in codex.calls[1]["prompt"] and re.search(
        PLACEHOLDER, codex.calls[1]["prompt"]
    )


WORDS = 'Seed the demo user with password="demo1234"'
KINDS = {
    "workflow": ("auto-plan", WORDS),
    "review": ("review", "--focus", WORDS),
    "consult": ("consult", WORDS),
    "plan": ("plan", "review", "plan.md", WORDS),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_old", [False, True])
def test_a_resumed_run_gets_the_typed_words_or_refuses(world, kind, is_old):
    turns = (
        Turn(fail="login"),
        Turn(reply(), when="of the review of"),
        Turn(write={"a.py": ""}, when="step: build"),
    )
    claude = world.fake("claude", *turns, Turn("Use demo1234."))
    world.commit({"plan.md": "# Plan\n\nDo it.\n"})
    world.write("app.py", BUGGY)
    world.ro(*KINDS[kind], "--provider", "claude").expect(3)
    if is_old:
        as_released(world)
    else:
        assert (
            "Those words do not have it"
            in world.ro("resume", last_id(world), 'password="other123"').expect(2).err
        )
    assert "Type it again" in world.ro("resume").expect(2).err and len(claude.calls) == 1
    world.ro("resume", last_id(world), WORDS, "--background", "--wait").expect()
    assert all(
        WORDS in call["prompt"] and not re.search(PLACEHOLDER, call["prompt"])
        for call in claude.calls
    )
    assert not [path for path, data in stored(world).items() if b"demo1234" in data]


def test_an_old_workflow_keeps_its_piped_input_when_the_words_are_typed_again(world):
    claude = world.fake("claude", Turn(fail="login"), Turn(fail="login"))
    world.commit({"app.py": ""})
    world.ro("auto-plan", WORDS, "--provider", "claude", input="the log says 42").expect(3)
    as_released(world)
    world.ro("resume", last_id(world), WORDS).expect(3)
    assert f"{WORDS}\n\nthe log says 42" in claude.calls[1]["prompt"]


def last_id(world):
    return world.ro("history", "--json").json[0]["id"]


def test_a_resumed_run_takes_a_secret_from_the_environment(world):
    world.fake("codex", Turn(fail="login"))
    world.env["DEPLOY_TOKEN"] = IN_VARIABLE
    world.ro(f"deploy with {IN_VARIABLE}", "--verify", f"echo '{IN_VARIABLE}' > checked").expect(3)
    claude = world.fake("claude", Turn(write={"a": "1"}))
    world.ro("resume").expect()
    assert (
        f"deploy with {IN_VARIABLE}" in claude.calls[0]["prompt"]
        and world.read("checked") == f"{IN_VARIABLE}\n"
    )


@pytest.mark.parametrize("is_old", [False, True])
def test_a_follow_up_is_retold_only_with_the_real_words(world, is_old):
    codex, claude = world.fake("codex", Turn(), Turn(), Turn(fail="limit")), world.fake("claude")
    world.ro(WORDS).expect()
    if is_old:
        as_released(world)
    world.ro("resume", "add a test").expect()  # its own conversation has them
    assert "Give it again" in world.ro("resume", "and docs").expect(2).err and len(codex.calls) == 3
    assert not any("Seed" in call["prompt"] for call in claude.calls)
    world.ro("resume", WORDS if is_old else "it was demo1234").expect()
    assert WORDS in claude.calls[-1]["prompt"]


def test_a_task_that_writes_a_placeholder_fails(world):
    placeholder = re.search(PLACEHOLDER, world.ro("sum it up", "--dry-run", input=TOKEN).out)[0]
    codex = world.fake(
        "codex", Turn(write={"config.py": f'KEY = "{placeholder}"\n', "leak.md": placeholder})
    )
    assert "written into config.py. Put" in world.ro("store this key", input=TOKEN).expect(1).err
    assert "Never write such a placeholder" in codex.calls[0]["prompt"]


@pytest.mark.parametrize("is_follow_up", [False, True])
def test_a_placeholder_that_another_process_made_fails_the_task_too(world, is_follow_up):
    placeholder = re.search(PLACEHOLDER, world.ro("sum it up", "--dry-run", input=TOKEN).out)[0]
    world.fake(
        "codex", *[Turn()] * is_follow_up, Turn(write={"config.py": f'KEY = "{placeholder}"\n'})
    )
    done = world.ro("take this key", "--background", "--wait", input=TOKEN)
    if is_follow_up:
        done = world.ro("resume", "now store it")
    assert "written into config.py. Put" in done.expect(1).err


def test_a_task_may_write_what_only_looks_like_a_placeholder(world):
    world.fake(
        "codex", Turn(write={"a.py": 'SAMPLES = ["[masked:0123456789]", "[masked:abcdefabcd]"]\n'})
    )
    world.ro("add [masked:0123456789] and one more", input=TOKEN).expect()


@pytest.mark.slow
def test_a_blind_writer_sees_no_secret_and_leaves_no_placeholder(world):
    world.commit(
        {"app.py": f'KEY = "{TOKEN}"\n', "test_old.py": "def test_old(): pass\n", "id_rsa": "x"}
    )
    seen = world.base / "seen"
    writing = (
        f"cat app.py id_rsa > {seen}; "
        "{ cat app.py | head -1; "
        "echo 'def test_key(): assert __import__(\"app\").key() == KEY'; } > test_key.py"
    )
    stub, built = (
        f'KEY = "{TOKEN}"\ndef key(): {body}\n'
        for body in ("raise NotImplementedError", "return KEY")
    )
    turns = [
        Turn("key() gives KEY.", "step: spec", {"app.py": stub}),
        Turn(when="write tests", shell=writing),
    ]
    world.fake("codex", *turns, Turn(when="step: build", write={"app.py": built}), Turn(reply()))
    world.ro("blind-test", "add key()", "--verify", "pytest -q").expect()
    assert re.match(
        f'KEY = "{PLACEHOLDER}"\ndef key\\(\\): raise NotImplementedError\n$', seen.read_text()
    )
    assert world.read("test_key.py").startswith(f'KEY = "{TOKEN}"\n')
    assert (world.read("app.py"), world.read("id_rsa")) == (built, "x")


def test_a_builders_placeholder_for_a_foreign_secret_is_not_delivered(world):
    placeholder = re.search(PLACEHOLDER, world.ro("sum it up", "--dry-run", input=TOKEN).out)[0]
    world.commit({"test_old.py": "def test_old(): pass\n"})
    world.fake(
        "codex",
        Turn(write={"config.py": f'KEY = "{placeholder}"\n', "app.py": BUGGY}),
        Turn(reply()),
    )
    done = world.ro("auto-ralph", "store this key", "--verify", "pytest -q", input=TOKEN).expect(1)
    assert "config.py" in done.err and "needs a secret" in done.err
    assert world.read("app.py") == BUGGY and not (world.project / "config.py").exists()


@pytest.mark.slow
def test_a_judge_reads_a_masked_copy(world):
    world.commit(
        {"app.py": f'KEY = "{TOKEN}"\n', "test_old.py": "def test_old(): pass\n", "id_rsa": "x"}
    )
    judging = Turn(
        {"reason": "Shorter.", "winner": "A"},
        "step: judge",
        shell=f"cat app.py > {world.base}/seen",
    )
    racers = [
        Turn(when="step: build", write={"new.py": f'KEY = "{key}"\n'})
        for key in (TOKEN, OTHER_TOKEN)
    ]
    codex = world.fake("codex", judging, *racers, Turn(reply(), "of the review of"))
    world.ro("race", "2:codex", "add it", "--apply", "--verify", "pytest -q").expect()
    assert (
        len(set(re.findall(PLACEHOLDER, codex.calls[2]["prompt"]))) == 2
        and "id_rsa" not in codex.calls[2]["files"]
    )
    assert re.fullmatch(f'KEY = "{PLACEHOLDER}"\n', (world.base / "seen").read_text())
    assert world.read("new.py") in (f'KEY = "{TOKEN}"\n', f'KEY = "{OTHER_TOKEN}"\n')


def test_a_secret_file_that_is_renamed_and_edited_is_still_one(world):
    codex = world.fake("codex", Turn(reply()))
    settings = "".join(f"service{number}:\n  pin: 471{number}\n" for number in range(9))
    world.commit({"secrets.yml": settings})
    world.git("mv", "secrets.yml", "conf.yml")
    world.write("conf.yml", f"{settings}more: 1\n")
    world.write("app.py", BUGGY)
    world.ro("review").expect()
    assert "4711" not in codex.calls[0]["prompt"] and copy_of(world, "conf.yml") is None


def test_a_pipe_or_a_dead_link_named_as_a_secret_file_is_passed_over(world):
    world.run("sh", "-c", "mkfifo .env; ln -s gone a.env; ln -s /dev/zero b.env").expect()
    world.write("c.env", f"PASSWORD={IN_DOTENV}\n")
    assert IN_DOTENV not in world.ro("sum it up", "--dry-run", input=IN_DOTENV).expect().out


def test_values_are_found_again_from_the_cache_and_after_an_edit(world):
    def sent():
        return world.ro("sum it up", "--dry-run", input=f"{IN_DOTENV} {IN_SUBFOLDER}").expect().out

    world.write("a/.env", f"URL=postgres://app:{quote(IN_DOTENV)}@db/shop\n")
    for _ in range(2):
        assert IN_DOTENV not in sent() and IN_SUBFOLDER in sent()
    world.write("a/.env", f"PASSWORD='{IN_SUBFOLDER}'\n")
    assert IN_DOTENV in sent() and IN_SUBFOLDER not in sent()


@given(
    st.lists(
        st.sampled_from(
            [TOKEN, OTHER_TOKEN, IN_DOTENV, "password = ", "://u:", "@h", "'", " ", "\n", "x"]
        )
    )
)
def test_masking_can_be_undone_and_so_hides_no_difference(pieces):
    masking.learn_from_file(f"PASSWORD={IN_DOTENV}".encode())
    text = "".join(pieces)
    masked = masking.mask(text)
    assert IN_DOTENV not in masked and masking.mask(masked) == masked
    assert (
        masking.unmask(masked, masking.resolve_placeholders(masking.placeholders_in(masked)))
        == text
    )
    assert masking.mask(text, sparing=text) == text


@pytest.mark.parametrize("secret", [TOKEN, IN_DOTENV])
def test_a_secret_in_a_files_name_is_masked_in_the_copy_and_a_finding_there_counts(world, secret):
    world.write(".env", f"DB_PASSWORD={IN_DOTENV}\n")
    world.write(world.base / "outside.txt", "private\n")
    (world.project / f"link-{secret}").symlink_to(world.base / "outside.txt")
    world.commit({".gitignore": ".env\n", f"from-{secret}/notes.txt": "kept\n"})
    world.write(f"app-{secret}.py", BUGGY)
    world.fake("codex", Turn(reply()))
    world.ro("review").expect()

    [copy] = world.state_dir.glob("views/*/project")
    names = [str(path.relative_to(copy)) for path in copy.rglob("*") if not path.is_dir()]
    names = [name for name in names if not name.startswith(".git")]
    assert sorted(re.sub(PLACEHOLDER, "X", name) for name in names) == [
        "app-X.py",
        "from-X/notes.txt",
    ]
    [shown_name] = [name for name in names if name.startswith("app-")]
    world.fake("codex", Turn(reply(finding(file=shown_name))))
    done = world.ro("review", "--fresh", "--json").expect(1)
    assert [each["verified"] for each in done.json["findings"]] == [True]
    assert secret not in done.out
