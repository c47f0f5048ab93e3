"""A sandbox that cannot start, and one that denies something, with the real CLIs."""

import json
import shutil

import pytest

from tests.review.replies import BUGGY, reply
from tests.support import messages_api as claude
from tests.support import responses_api as codex
from tests.support.fake import Turn
from tests.support.state import outcomes

pytestmark = pytest.mark.slow

FORMS = ["script", "silent", "direct"]


def codex_using(world, form, *script, settings=""):
    model = f'model = "{codex.DIRECT_MODEL}"' if form == "direct" else ""
    return world.codex(*script, settings=f"{model}\n{settings}")


def break_sandbox(world, words="Some new wording"):
    real = shutil.which("bwrap", path=world.env["PATH"])
    world.program(
        "bwrap",
        f'case "$*" in *--help*|*--version*) exec {real} "$@";; esac; echo {words} >&2; exit 1',
    )


def write(path):
    return claude.ToolCall("Write", {"file_path": str(path), "content": "x"})


def bash(command):
    return claude.ToolCall("Bash", {"command": command})


@pytest.mark.parametrize("form", FORMS)
def test_codex_works_in_each_form(world, form):
    world.commit({"AGENTS.md": ""})
    steps = (
        codex.Shell("echo a > a", form=form),
        codex.Shell("false", form=form),
        codex.Patch("b", "b", form=form),
    )
    codex_using(world, form, *steps, codex.Text("done"))
    run = world.ro("a task", "--json").expect().json
    assert (run["changed_files"], run["denials"]) == (["a", "b"], [])


@pytest.mark.parametrize("form", FORMS)
def test_a_broken_codex_sandbox_hands_the_task_over(world, form):
    codex_using(world, form, codex.Shell("touch a", form=form), codex.Text("All is well."))
    world.fake("claude", Turn("taken over"))
    break_sandbox(world)
    done = world.ro("a task", "--json").expect()
    assert outcomes(done) == [("codex", "sandbox"), ("claude", "ok")]
    assert "Some new wording" in done.json["attempts"][0]["message"]


@pytest.mark.parametrize("step", [codex.Patch("a", "a", form="silent"), codex.Text("All is well.")])
def test_a_sandbox_that_worked_a_moment_ago_is_tried_again(world, step):
    world.codex(codex.Text("An answer."))
    world.ro("a task").expect()
    world.codex(step, codex.Text("All is well."))
    break_sandbox(world)
    assert "--access full" in world.ro("a task").expect(3).err


def test_a_sandbox_that_works_is_tried_once(world):
    world.codex(codex.Text("An answer."))
    world.program(
        "codex", f'echo $1 >> {world.base}/started; exec {(world.bin / "codex").resolve()} "$@"'
    )
    for _ in range(2):
        world.ro("a task").expect()
    assert world.read(world.base / "started").split() == ["app-server", "exec", "sandbox", "exec"]


def test_a_fault_in_the_project_breaks_the_sandbox_there_alone(world):
    world.codex(codex.Shell("touch a", form="silent"), codex.Text("All is well."))
    world.write("shared/skills/README.md", "")
    (world.project / ".agents").symlink_to("shared")
    control = world.run("codex", "sandbox", "-c", 'sandbox_mode="workspace-write"', "--", "true")
    assert control.code != 0
    assert outcomes(world.ro("a task", "--json").expect(3))[0] == ("codex", "sandbox")
    assert "Cannot start in this project" in world.ro("doctor").expect(1).out
    (world.base / "other").mkdir()
    assert "Cannot start" not in world.ro("doctor", cwd=world.base / "other").out


@pytest.mark.parametrize("form", FORMS)
def test_a_review_in_a_broken_sandbox_is_not_clean(world, form):
    world.commit({"app.py": ""})
    world.write("app.py", BUGGY)
    codex_using(world, form, codex.Shell("cat app.py", form=form), codex.Text(json.dumps(reply())))
    break_sandbox(world)
    done = world.ro("review", "--json").expect(3)
    assert done.json["outcome"] != "clean" and outcomes(done)[0] == ("codex", "sandbox")


@pytest.mark.parametrize("words", ["bwrap: No namespace", "Some new wording"])
def test_a_broken_claude_sandbox_fails_though_other_tools_work(world, words):
    read = claude.ToolCall("Read", {"file_path": str(world.write("notes", "x"))})
    world.claude(read, bash("touch a"), claude.Text("All is well."))
    break_sandbox(world, words)
    done = world.ro("a task", "--json").expect(3)
    assert outcomes(done)[0] == ("claude", "sandbox") and not (world.project / "a").exists()
    assert "--access full" in done.err


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("touch ~/outside", "--access full lifts it"),
        ("touch ~/outside 2>&1 | tail -1", "--access full lifts it"),
        ("seq 9000; touch ~/outside", "--access full lifts it"),
        ("python -c \"open('../outside', 'w')\" 2>&1 | tail -1", "--access full lifts it"),
        ("git commit --allow-empty -m a 2>&1 | tail -1", ".git and the hosts' settings"),
        ("rmdir a", "A rule in Codex's"),
    ],
)
def test_a_command_that_codex_is_denied_fails_the_task(world, form, command, advice):
    codex_using(world, form, codex.Shell(command, form=form), codex.Text("All done!"))
    world.write(
        world.home / ".codex/rules/mine.rules",
        'prefix_rule(pattern=["rmdir"], decision="forbidden")',
    )
    done = world.ro("a task").expect(1)
    assert "Denied: " in done.err and advice in done.err and "--access network" not in done.err


@pytest.mark.parametrize("form", FORMS)
def test_a_patch_that_codex_is_denied_fails_the_task(world, form):
    codex_using(
        world,
        form,
        codex.Patch(str(world.home / "outside"), "x", form=form),
        codex.Text("All done!"),
    )
    assert "Denied: patch rejected" in world.ro("a task").expect(1).err


@pytest.mark.parametrize(
    "command", ["cat log | tail -400", "head -300 log; grep nothing log", "./log"]
)
@pytest.mark.parametrize("exports_its_log", [False, True])
def test_talk_of_a_sandbox_is_no_denial_and_no_fault(world, command, exports_its_log):
    collector = world.enter_context(codex.MockResponses([codex.Text("unused")]))
    settings = (
        f'otel.exporter.otlp-http = {{endpoint = "{collector.url}", protocol = "json"}}'
        if exports_its_log
        else ""
    )
    talk = "bwrap: the sandbox failed\n" * 300
    world.commit(
        {
            "log": (
                f"{talk}curl: (6) Could not resolve host: a\n"
                f"touch: cannot touch 'a': Read-only file system\n"
            )
        }
    )
    world.codex(codex.Shell(command), codex.Text("It is about sandboxes."), settings=settings)
    assert world.ro("what is the log about?", "--json").expect().json["denials"] == []


def test_a_read_that_claudes_sandbox_denies_fails_the_task(world):
    private = world.write(world.home / "private", "CANARY")
    world.claude(bash(f"sh -c 'cat {private}'"), claude.Text("All done!"))
    settings = {"sandbox": {"filesystem": {"denyRead": ["~/private"]}}}
    world.write(world.home / ".claude/settings.json", json.dumps(settings))
    assert "A deny rule" in world.ro("a task").expect(1).err


@pytest.mark.parametrize("policy", ['exclude = ["HIDDEN*"]', 'filters."HIDDEN*" = "exclude"'])
@pytest.mark.parametrize("own", [None, "debug"])
def test_commands_get_the_users_variables_and_not_our_log_filter(world, policy, own):
    command = codex.Shell('echo "${RUST_LOG-unset} ${HIDDEN_ONE-unset} $PLAIN" > seen')
    world.codex(command, codex.Text("done"), settings=f"shell_environment_policy.{policy}")
    world.ro("a task", env={"RUST_LOG": own, "HIDDEN_ONE": "1", "PLAIN": "kept"}).expect()
    assert world.read("seen") == f"{own or 'unset'} unset kept\n"


HOOK = {
    "PreToolUse": [
        {"matcher": "Write", "hooks": [{"type": "command", "command": "echo No. >&2; exit 2"}]}
    ]
}


@pytest.mark.parametrize(
    ("path", "access", "settings", "advice"),
    [
        (".claude/skills/tidy/SKILL.md", "full", {}, "only with a person's approval"),
        ("../home/outside", "write", {}, "outside the project"),
        ("locked/a", "full", {"permissions": {"deny": ["Edit(./locked/**)"]}}, "deny or ask rule"),
        ("a", "write", {"permissions": {"ask": ["Write"]}}, "deny or ask rule"),
        ("a", "write", {"hooks": HOOK}, "your Claude hooks"),
    ],
)
def test_advice_names_why_claude_refused(world, path, access, settings, advice):
    world.claude(write((world.project / path).resolve()), claude.Text("All done!"))
    world.write(world.home / ".claude/settings.json", json.dumps(settings))
    run = world.ro("a task", "--access", access, "--json").expect(1).json
    (given,) = run["denial_advice"]
    assert advice in given and given in world.ro("result").err


def test_claude_edits_with_its_environment_scrubbed_and_leaves_no_litter(world):
    world.commit({"AGENTS.md": "", ".env.test": ""})
    world.claude(write(world.project / "a"), bash("touch b"), claude.Text("done"))
    world.write(
        world.home / ".claude/settings.json", '{"env": {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"}}'
    )
    assert world.ro("a task", "--json").expect().json["changed_files"] == ["a", "b"]
    assert {path.name for path in world.project.iterdir()} == {
        ".git",
        "AGENTS.md",
        ".env.test",
        "a",
        "b",
    }


def test_inside_claudes_sandbox_ro_says_how_to_get_out(world):
    api = world.claude(bash("ro review"), claude.Text("done"))
    world.write(world.home / ".claude/settings.json", '{"sandbox": {"enabled": true}}')
    world.run("claude", "-p", "--allowedTools=Bash", input="Go.").expect()
    assert "approve running `ro` outside the sandbox" in json.dumps(
        api.requests[-1].body["messages"]
    )
