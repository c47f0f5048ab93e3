"""Agy, against a fake that follows its changelog. What all consultants share is tested here too."""

import json
from pathlib import Path

import pytest

from ro.providers import agy
from tests.support import consultants
from tests.support.consultants import agy_result


def consult(world, *args, **options):
    return world.ro(
        "consult",
        "--provider",
        "agy",
        "--timeout",
        "60s",
        "--json",
        *args,
        "Is it right?",
        **options,
    )


def test_it_gets_one_line_and_an_agent_without_tools(world):
    seen = consultants.agy(
        world, {"event": "init", "init": {"agent": "ro-consultant"}}, agy_result("Yes.")
    )
    assert (
        consult(world, "--model", "fast", input="/quit\n日本語").expect().json["answer"] == "Yes."
    )
    call = seen()
    assert "/quit\n日本語" in json.loads(call["stdin"])["message"]["content"]
    assert call["stdin"].count("\n") == 1
    assert {
        "--agent=ro-consultant",
        "--disable-slash-commands",
        "--model=fast",
        "--effort=high",
    } <= set(call["argv"])
    assert any("write_file(*)" in word for word in call["argv"])
    assert list(call["files"]) == [".agents/agents/ro-consultant.md"]
    assert "\ntools: []\n" in call["files"][".agents/agents/ro-consultant.md"]
    assert not Path(call["cwd"]).parent.exists()


def test_options_that_it_would_refuse_are_left_out(world):
    seen = consultants.agy(world, agy_result(), version="1.4.0")
    consult(world, "--model", "flash-low").expect()
    assert not [word for word in seen()["argv"] if word.startswith(("--settings", "--effort"))]


def test_nothing_gives_the_project_away(world):
    seen = consultants.agy(world, agy_result())
    link, project = world.base / "link", world.project
    link.symlink_to(project)
    world.commit({".gitignore": "tmp/\n", "tmp/keep": ""})
    env = {
        "PWD": link,
        "OLDPWD": project / "src",
        "VIRTUAL_ENV": link / ".venv",
        "DIRENV_DIR": f"-{project}",
        "TMPDIR": project / "tmp",
        "GIT_AUTHOR_NAME": "test",
        "PATH": f"{project}/bin:{world.env['PATH']}",
        "NEIGHBOUR": f"{world.base}/link-two",
    }
    consult(world, cwd=link, env=env, input=f'File "{project}/a.py", from {link}/b.py').expect()
    call = seen()
    assert call["env"].pop("NEIGHBOUR") == env["NEIGHBOUR"]
    assert call["env"]["PATH"] == world.env["PATH"]
    assert "<project>/a.py" in call["stdin"]
    assert not [word for word in (str(project), str(link), "GIT_") if word in json.dumps(call)]


QUOTA = 'AGY_ERROR: {"short_error": "Daily quota exhausted", "error_code": 429, "retryable": true}'
FAILURES = {
    "no result": ([], 0, "error"),
    "empty": ([agy_result(" ")], 0, "error"),
    "not a success": ([agy_result(status="ERROR")], 0, "error"),
    "a success, then a crash": ([agy_result()], 1, "error"),
    "partial text": ([agy_result(finished_reason="print_timeout")], 0, "timeout"),
    "interrupted": ([agy_result(finished_reason="interrupted")], 0, "error"),
    "denied tool": ([agy_result(denied_actions=[{"action": "command"}])], 0, "error"),
    "tool step": (
        [{"event": "step_update", "step_update": {"tool_name": "write_file"}}, agy_result()],
        0,
        "error",
    ),
    "another agent": ([{"event": "init", "init": {"agent": "default"}}, agy_result()], 0, "error"),
    "endless answer": ([agy_result("x" * 2_000_001)], 0, "error"),
    "quota": ([QUOTA], 3, "quota"),
    "unknown model": (["Error: unknown model"], 1, "usage"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_is_never_an_answer(world, case):
    lines, code, outcome = FAILURES[case]
    consultants.agy(world, *lines, exit=code)
    run = consult(world).expect(2 if outcome == "usage" else 3).json
    assert (run["answer"], run["attempts"][0]["outcome"]) == (None, outcome)


def test_it_is_not_left_waiting_for_a_browser(world):
    consultants.agy(world, then="echo Please sign in >&2; sleep 300")
    assert consult(world).expect(3).json["attempts"][0]["outcome"] == "login"
    assert not world.processes()


def test_a_prompt_that_would_be_cut_is_not_sent(world):
    seen = consultants.agy(world, agy_result())
    assert consult(world, input="語" * 64_000).expect(3).json["attempts"][0]["outcome"] == "context"
    assert seen() is None


def test_a_version_that_may_ignore_the_agent_is_not_used(world):
    seen = consultants.agy(world, agy_result(), version="1.3.3")
    assert "1.3.4 or later" in consult(world).expect(2).err
    assert seen() is None


def test_its_health_says_that_it_is_untested(world):
    consultants.agy(world, "Please sign in", exit=1)
    health = agy.health(world.bin / "agy", world.project)
    assert health.logged_in is False
    assert "Untested" in health.notes[0]
    assert "terms" in health.notes[1]
