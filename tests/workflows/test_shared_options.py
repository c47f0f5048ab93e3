"""The options that workflows share with tasks, and the short form of a crew."""

import pytest

from ro.workflows.worker_lists import parse_workers
from tests.review import replies
from tests.support.fake import Turn
from tests.workflows.sample import (
    BROKEN,
    RIGHT,
    SCRIPT,
    TASK,
    both,
    calls,
    review,
    step,
)

PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)


def test_two_counts_are_claudes_and_codexs(project):
    preview = project.ro("forge", TASK, "--builders", "2:1", "--dry-run", "--json").expect(0).json
    build = next(each for each in preview["steps"] if each["step"] == "build")
    assert [who["role"] for who in build["who"]][:3] == ["claude-1", "claude-2", "codex-1"]
    assert [worker.name for worker in parse_workers("0:2")] == ["codex-1", "codex-2"]
    with pytest.raises(ValueError, match="expected workers"):
        parse_workers("0:0")


@pytest.mark.slow
def test_an_approved_plan_is_built_with_an_image_and_a_folder_and_committed(project):
    project.git("config", "user.name", "A")
    project.git("config", "user.email", "a@example.test")
    project.commit({"plan.md": "# Halve\n\nPLAN-MARK\n", "shot.png": PNG})
    other = project.base / "other"
    other.mkdir()
    project.fake("codex", Turn(replies.reply()))
    project.ro("plan", "review", "plan.md").expect(0)
    assert "not approved" in project.ro("auto-plan", "--plan", "P1").expect(2).err
    project.ro("plan", "approve", "P1").expect(0)

    project.write("notes.txt", "mine\n")
    message = Turn("Add half", "# Write the commit message")
    claude = project.fake("claude", review())
    codex = project.fake("codex", step("build", {"calc.py": RIGHT}), message)
    options = ("--plan", "P1", "--image", "shot.png", "--add-dir", str(other), "--commit")
    run = project.ro("auto-plan", "--swap", *options, *SCRIPT, "--json").expect(0).json
    [build] = calls(codex, "build")
    assert "PLAN-MARK" in build["prompt"] and "PLAN-MARK" in claude.calls[0]["prompt"]
    assert str(other) in build["prompt"] and str(other) not in " ".join(build["argv"])
    assert "shot.png" in " ".join(build["argv"]) and not calls(claude, "plan")
    assert (run["commit"]["subject"], run["commit"]["files"]) == ("Add half", ["calc.py"])
    assert project.git("status", "--short").strip() == "?? notes.txt"


def test_work_that_failed_or_is_not_applied_is_not_committed(project):
    project.git("config", "user.name", "A")
    project.git("config", "user.email", "a@example.test")
    head = project.git("rev-parse", "HEAD")
    both(project, step("build", {"calc.py": BROKEN}), review())
    assert "Add --apply" in project.ro("race", TASK, "--commit").expect(2).err
    assert "cannot change files" in project.ro("auto-validate", "--commit").expect(2).err
    failed = project.ro("auto-ralph", TASK, "--cycles", "1", "--commit", *SCRIPT).expect(1)
    assert "Nothing was committed" in failed.err and project.git("rev-parse", "HEAD") == head


@pytest.mark.slow
def test_work_that_a_hook_refuses_is_mended_and_committed_whole(project):
    project.git("config", "user.name", "A")
    project.git("config", "user.email", "a@example.test")
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ntest -f NEWS\n")
    (project.project / ".git/hooks/pre-commit").chmod(0o755)
    message = Turn("Add half", "# Write the commit message")
    builds = step("build", {"calc.py": RIGHT}), step("build", {"NEWS": "half\n"})
    project.fake("claude", review())
    project.fake("codex", *builds, message)
    args = ("auto-ralph", TASK, "--commit", "--builders", "1:codex", *SCRIPT, "--json")
    run = project.ro(*args).expect(1).json
    assert f'ro resume {run["id"]} "..."' in run["error"]
    run = project.ro("resume", run["id"], "add the NEWS file", "--json").expect(0).json
    assert run["commit"]["files"] == ["NEWS", "calc.py"]
