"""`--commit` goes through the user's hooks and signing, and survives being stopped in them."""

import signal

import pytest

from tests.committing.scenes import LINES, MESSAGE, agent, edited, show, state
from tests.support.world import wait_for

WORK = {"write": {"b.txt": "b\n"}, "shell": "sed -i s/^10$/agent/ a.txt"}


@pytest.fixture
def project(world):
    """The user has staged and unstaged work in a file that the agent edits too."""
    world.commit({"a.txt": LINES, "mine.txt": ""})
    world.write("a.txt", edited(staged=0))
    world.git("add", "a.txt")
    world.write("a.txt", edited(staged=0, unstaged=19))
    world.write("mine.txt", "mine\n")
    world.git("config", "core.hooksPath", world.base / "hooks")
    return world


def hook(world, name, script):
    world.write(world.base / "hooks" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)


def assert_committed_beside_the_users_work(world):
    assert show(world, "HEAD:a.txt") == edited(agent=10)
    assert show(world, ":a.txt") == edited(staged=0, agent=10)
    assert world.read("a.txt") == edited(staged=0, agent=10, unstaged=19)
    assert world.git("status", "--short", "--untracked-files=no") == "MM a.txt\n M mine.txt\n"


def test_hooks_see_only_the_change_and_a_refused_message_is_written_again(project):
    seen = project.base / "seen"
    hook(project, "pre-commit", f"git diff --cached > {seen}")
    demand = "grep -q ^feat: $1 || { echo 'Begin with a type'; exit 1; }"
    hook(project, "commit-msg", f"{demand}; printf '\\nChange-Id: I1\\n' >> $1")
    hook(project, "post-commit", f"echo after >> {seen}")
    project.program("signer", 'cat > /dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo SIG')
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", "signer")
    fake = agent(project, MESSAGE, "feat: count", **WORK)
    project.ro("--commit", "change it", env={"GIT_AUTHOR_NAME": "Zoë"}).expect()
    made = project.git("cat-file", "commit", "HEAD")
    assert "author Zoë" in made and "gpgsig SIG" in made
    assert made.endswith("\n\nfeat: count\n\nChange-Id: I1\n")
    assert "Begin with a type" in fake.calls[-1]["prompt"]
    assert "+agent" in seen.read_text() and "staged" not in seen.read_text()
    assert seen.read_text().endswith("after\n")
    assert_committed_beside_the_users_work(project)


@pytest.mark.parametrize(
    "script",
    ["echo B > b.txt; git add b.txt", "grep -q B b.txt || { echo B > b.txt; exit 1; }"],
    ids=["and stages it", "and fails"],
)
def test_a_hook_that_rewrites_a_file(project, script):
    hook(project, "pre-commit", script)
    agent(project, **WORK)
    done = project.ro("--commit", "change it").expect()
    assert show(project, "HEAD:b.txt") == "B\n" and "after the checks: b.txt" in done.err
    assert_committed_beside_the_users_work(project)


@pytest.mark.parametrize(
    ("name", "script", "said"),
    [
        ("pre-commit", "echo 'lint: no'; exit 1", "lint: no"),
        ("pre-commit", "git add a.txt", "not the run's change, in: a.txt"),
        ("pre-commit", "git add --all", "in: a.txt, mine.txt"),
        ("commit-msg", "echo never; exit 1", "never"),
        ("signer", "exit 1", "failed to sign"),
    ],
)
def test_after_a_refusal_all_is_as_it_was_and_resume_commits(project, name, script, said):
    hook(project, name, script)
    project.git("config", "commit.gpgSign", str(name == "signer"))
    project.git("config", "gpg.program", project.base / "hooks/signer")
    agent(project, **WORK)
    before = state(project)
    assert said in project.ro("--commit", "change it").expect(1).err
    assert state(project) == before
    if said == "lint: no":
        hook(project, name, "true")
        project.ro("resume").expect()
        assert_committed_beside_the_users_work(project)
        assert show(project, "HEAD:b.txt") == "b\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopped_in_a_hook_that_has_put_the_users_work_aside(project, stop):
    aside, go = project.base / "aside", project.base / "go"
    put_back = f"trap 'mv {aside} mine.txt' EXIT; trap 'exit 1' INT"
    wait = f"until [ -e {go} ]; do sleep 0.05; done"
    hook(project, "pre-commit", f"{put_back}; mv mine.txt {aside}; {wait}")
    agent(project, **WORK)
    before = state(project)
    with project.start("ro", "--commit", "change it") as ro:
        wait_for(aside.exists)
        ro.send_signal(stop)
        ro.communicate()
    go.touch()
    wait_for(lambda: not project.processes())
    assert project.read("mine.txt") == "mine\n"
    assert project.ro("status", "--json").json["status"] != "succeeded"
    if stop == signal.SIGINT:
        assert state(project) == before
    else:
        assert_committed_beside_the_users_work(project)
