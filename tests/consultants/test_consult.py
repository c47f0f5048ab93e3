import json

import pytest

from tests.support import consultants, messages_api, responses_api
from tests.support.consultants import agy_result
from tests.support.fake import Turn

TOKEN = "ghp_" + "a1B2" * 9


def preview(world, *args, **options):
    return (
        world.ro("consult", "--dry-run", "--json", *args, "Is it right?", **options).expect().json
    )


def test_the_change_goes_without_its_secrets(world):
    codex = world.fake("codex", Turn(answer="Yes."))
    world.commit({"app.py": f'key = "{TOKEN}"\n', "other.py": "UNTOUCHED\n"})
    world.write("app.py", "key = read_key()\n")
    world.write(".env", "PRIVATE=1\n")
    args = ("consult", 'Is it gone, like password="demo1234"?')
    shown = world.ro(*args, "--dry-run", "--json", input=f"log: {TOKEN}").expect().json
    assert not codex.calls
    done = world.ro(*args, input=f"log: {TOKEN}").expect()
    assert done.out == "Yes.\n"
    assert "Not sent: .env (secret file)" in done.err
    (call,) = codex.calls
    assert call["prompt"] == shown["prompt"]
    assert "+key = read_key()" in call["prompt"]
    assert "log: [masked:" in call["prompt"] and call["prompt"].endswith(args[1])
    assert not [word for word in (TOKEN, "PRIVATE", "UNTOUCHED") if word in call["prompt"]]
    assert (call["files"], call["cwd"].startswith(str(world.project))) == ([], False)


def test_paths_go_whole_in_place_of_the_change(world):
    world.commit({"src/kept.py": "COMMITTED\n"})
    world.write("new.py", "CHANGED\n")
    shown = preview(world, "--path", "kept.py", cwd=world.project / "src")
    assert shown["files"] == ["src/kept.py"]
    assert "COMMITTED" in shown["prompt"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".env", ".env (secret file)"),
        ("absent.py", "no such file"),
        ("..", "outside"),
        ("big.txt", "Narrow it"),
        ("", "is empty"),
    ],
)
def test_a_path_that_cannot_be_sent_is_refused_before_any_call(world, path, message):
    codex = world.fake("codex")
    world.write(".env", "PRIVATE=1\n")
    world.write("big.txt", "a line\n" * 70_000)
    assert message in world.ro("consult", "--path", path, "Is it right?").expect(2).err
    assert not codex.calls


def test_a_question_needs_no_change_and_sends_no_plain_folder(world):
    assert preview(world)["files"] == []
    world.commit({"a.py": "x\n"})
    world.git("branch", "--move", "unusual")
    assert preview(world)["files"] == []
    folder = world.write(world.base / "plain/diary.txt", "dear diary\n").parent
    assert preview(world, cwd=folder)["files"] == []
    assert preview(world, "--path", ".", cwd=folder)["files"] == ["diary.txt"]
    assert "no question" in world.ro("consult").expect(2).err


@pytest.mark.parametrize(
    ("user", "project", "args", "asked"),
    [
        ("", "", [], ["codex"]),
        ("", "[codex, agy]", [], ["codex"]),
        ("[codex, opencode, agy]", "", [], ["opencode", "agy"]),
        ("[codex, opencode, agy]", "[codex, agy]", [], ["agy"]),
        ("[codex, claude, agy]", "[claude]", [], ["claude"]),
        ("", "[claude, hermes]", ["--provider", "agy,hermes"], ["hermes"]),
        ("", "", ["--provider", "all"], ["codex", "claude"]),
    ],
)
def test_who_is_asked(world, user, project, args, asked):
    consultants.agy(world, agy_result())
    world.configure(f"providers: {user}" if user else "")
    world.write(".ro/config.yaml", f"providers: {project}" if project else "")
    assert preview(world, *args)["providers"] == asked


def test_the_other_family_is_asked_and_a_consultant_never_stands_in(world):
    seen = consultants.agy(world, agy_result())
    world.fake("codex", Turn(answer="From Codex."))
    world.fake("claude", Turn(answer="From Claude."), Turn(fail="login"))
    chat = {"CODEX_THREAD_ID": "1"}
    assert world.ro("consult", "Well?", env=chat).expect().out == "From Claude.\n"
    assert "same family" in world.ro("consult", "Well?", env=chat).expect().err
    world.fake("codex", Turn(fail="limit"))
    world.ro("consult", "Well?", env=chat).expect(3)
    assert seen() is None


def test_all_are_asked_at_once_and_partial_success_is_reported(world):
    def meet(mine, theirs):
        return f"touch {world.base / mine}; until [ -e {world.base / theirs} ]; do sleep 0.05; done"

    world.fake("codex", Turn(answer="One view.", shell=meet("a", "b")))
    consultants.agy(world, agy_result("Another view."), then=meet("b", "a"))
    done = world.ro(
        "consult", "--provider", "codex,agy,hermes", "--timeout", "60s", "Well?"
    ).expect()
    assert done.out == "## codex\n\nOne view.\n\n## agy\n\nAnother view.\n"
    assert "No answer from hermes (missing)" in done.err
    opinions = world.ro("result", "--json").expect().json["opinions"]
    assert [opinion["outcome"] for opinion in opinions] == ["ok", "ok", "missing"]


def test_a_background_run_resumes_on_the_code_that_it_was_asked_about(world):
    codex = world.fake("codex", Turn(fail="login"), Turn(answer="Yes."))
    world.write("a.py", "BEFORE\n")
    world.ro("consult", "--background", "--wait", "-", input="Is it right?").expect(3)
    world.write("a.py", "AFTER\n")
    assert world.ro("resume").expect().out == "Yes.\n"
    assert "BEFORE" in codex.calls[1]["prompt"]


@pytest.mark.parametrize(("name", "api"), [("codex", responses_api), ("claude", messages_api)])
def test_a_real_host_gets_nothing_else_of_the_project(world, name, api):
    server = getattr(world, name)(api.Text("Yes."))
    world.commit({"AGENTS.md": "PROJECT GUIDE", "CLAUDE.md": "PROJECT GUIDE"})
    assert world.ro("consult", "--provider", name, "Is @AGENTS.md right?").expect().out == "Yes.\n"
    sent = json.dumps([request.body for request in server.requests])
    assert "Is @AGENTS.md right?" in sent
    assert "PROJECT GUIDE" not in sent
    assert str(world.project) not in sent


def test_hermes_is_stopped_if_its_empty_toolset_gains_a_tool(world):
    entry = (
        "10:28:11 - root - DEBUG [20270102_102804_624d7f] - "
        "API Request - Model: m, Messages: 1, Tools: 2"
    )
    world.program("hermes", f'echo "{entry}" >&2; sleep 300')
    assert (
        "offered tools"
        in world.ro("consult", "--provider", "hermes", "--timeout", "60s", "Well?").expect(2).err
    )
