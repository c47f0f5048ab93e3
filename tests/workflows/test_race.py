import re
import signal

import pytest

from tests.support.terminal import terminal
from tests.support.world import wait_for
from tests.workflows.sample import (
    BROKEN,
    CALC,
    FLOORED,
    PYTEST,
    RIGHT,
    SCRIPT,
    TASK,
    TEST_EVEN,
    TEST_ODD,
    both,
    calls,
    copies_left,
    kept,
    review,
    step,
)  # fmt: skip

JUDGE = step("judge", answer={"winner": "B", "reason": "Simpler."})


def racers(world, claude, codex, *turns, **options):
    return (
        world.fake("claude", step("build", claude, "All tests pass."), JUDGE, review(), *turns),
        world.fake(
            "codex", step("build", codex, "All tests pass.", **options), JUDGE, review(), *turns
        ),
    )


@pytest.mark.slow
def test_a_racer_that_claims_success_with_failing_tests_loses_and_its_patch_is_kept(project):
    claude, codex = racers(project, {"calc.py": BROKEN, "extra.py": "x = 1\n"}, {"calc.py": RIGHT})
    run = project.ro("race", TASK, *PYTEST, "--json").expect().json
    assert (run["races"][0]["winner"], run["races"][0]["decided_by"]) == (
        "codex-1",
        "the project's tests",
    )
    assert calls(claude, "review") and not calls(claude, "judge") and not calls(codex, "review")
    assert project.git("status", "--porcelain") == "" and copies_left(project) == []
    assert "+x = 1" in project.ro("flow", "diff", "claude-1").expect().out
    project.git("apply", "--check", run["patches"][1]["file"])
    project.ro("flow", "apply", run["id"][:5]).expect()
    assert project.read("calc.py") == RIGHT
    project.ro("undo", "--yes").expect()
    assert project.read("calc.py") == CALC


@pytest.mark.slow
def test_each_others_tests_come_before_the_judge(project):
    floors, divides = (
        {"calc.py": code, "tests/test_half.py": test}
        for code, test in ((FLOORED, TEST_EVEN), (RIGHT, TEST_ODD))
    )
    claude, _ = racers(project, floors, divides)
    [race] = project.ro("race", TASK, *PYTEST, "--apply", "--json").expect().json["races"]
    cells = {
        (cell["code"], cell["tests"]): (cell["passed"], cell["failed"]) for cell in race["matrix"]
    }
    assert (cells["claude-1", "codex-1"], cells["codex-1", "claude-1"], len(cells)) == (
        (0, 1),
        (1, 0),
        4,
    )
    assert project.read("calc.py") == RIGHT and not calls(claude, "judge")


@pytest.mark.slow
def test_the_judge_is_not_told_the_authors(project):
    claude, _ = racers(project, {"calc.py": FLOORED}, {"calc.py": RIGHT})
    project.ro("race", TASK, *SCRIPT, "--apply").expect()
    [judging] = calls(claude, "judge")
    assert not re.search("claude|codex", judging["prompt"], re.IGNORECASE)
    assert (
        f"+{project.read('calc.py').splitlines()[-1]}"
        in judging["prompt"].partition("## Solution B")[2]
    )


def test_a_failing_winner_is_not_applied(project):
    both(project, step("build", {"calc.py": BROKEN}))
    assert "Tests fail" in project.ro("race", TASK, *SCRIPT, "--apply").expect(1).err
    assert project.read("calc.py") == CALC


def test_a_dirty_tree_an_edit_meanwhile_and_the_index_all_survive(project):
    project.write("staged.txt", "staged\n")
    project.git("add", "staged.txt")
    project.write("staged.txt", "staged, then edited\n")
    project.write("calc.py", f"# dirty\n\n\n{CALC}")
    index = (project.project / ".git/index").read_bytes()
    meanwhile = f"sed -i.bak 's/dirty/edited meanwhile/' {project.project}/calc.py; "
    meanwhile += f"rm {project.project}/*.bak"
    add_half = "printf '\\n\\ndef half(n):\\n    return n / 2\\n' >> calc.py"
    work = f"cp staged.txt seen.txt; {add_half}; {meanwhile}"
    both(project, step("build", shell=work), review())
    project.ro("race", TASK, *SCRIPT, "--apply").expect()
    assert project.read("calc.py") == f"# edited meanwhile\n\n\n{RIGHT}"
    assert project.read("seen.txt") == "staged, then edited\n"
    assert (project.project / ".git/index").read_bytes() == index
    assert project.git("worktree", "list").count("\n") == project.git("branch").count("\n") == 1


def test_on_a_conflict_nothing_is_applied_and_the_patch_is_kept(project):
    both(
        project,
        step(
            "build",
            {"calc.py": RIGHT, "new.py": ""},
            shell=f"echo mine > {project.project}/calc.py",
        ),
        review(),
    )
    run = project.ro("race", "1:claude", TASK, *SCRIPT, "--apply", "--json").expect(1).json
    assert "collide in calc.py" in run["error"] and "n / 2" in kept(run)
    assert (
        project.git("status", "--porcelain") == " M calc.py\n"
        and project.read("calc.py") == "mine\n"
    )


@pytest.mark.slow
def test_a_stalled_racer_does_not_sink_the_rest_and_a_merge_repeats_no_call(project):
    merge = step("merge", {"extra.py": "x = 1\n"})
    claude = project.fake(
        "claude", step("build", {"calc.py": RIGHT}), step("build", {"calc.py": BROKEN}), merge
    )
    codex = project.fake("codex", step("build", {"calc.py": FLOORED}, sleep=600), review())
    run = (
        project.ro("race", "2:claude,1:codex", TASK, *SCRIPT, "--worker-timeout", "4s", "--json")
        .expect()
        .json
    )
    assert run["races"][0]["racers"][2]["status"] == "gave no result" and "n // 2" in kept(
        run, "codex-1"
    )
    assert len({call["cwd"] for call in calls(claude, "build") + calls(codex, "build")}) == 3
    project.ro("flow", "merge").expect()
    assert (project.read("calc.py"), project.read("extra.py")) == (RIGHT, "x = 1\n")
    assert (len(claude.calls), len(calls(codex, "build")), len(calls(codex, "review"))) == (3, 1, 2)


def test_a_merge_that_breaks_tests_is_not_taken(project):
    racers(project, {"calc.py": FLOORED}, {"calc.py": RIGHT}, step("merge", {"calc.py": BROKEN}))
    assert (
        "The merge fails tests"
        in project.ro("race", TASK, *SCRIPT, "--merge", "--apply").expect().out
    )
    assert project.read("calc.py") in (FLOORED, RIGHT)


def test_a_racers_model_is_not_given_to_whoever_takes_over(project):
    claude = project.fake("claude", step("build", fail="limit"))
    codex = project.fake("codex", step("build", {"calc.py": RIGHT}), review())
    project.ro("race", "1:claude:big-one", TASK, *SCRIPT).expect()
    assert "big-one" in claude.calls[0]["argv"] and "big-one" not in codex.calls[0]["argv"]


@pytest.mark.parametrize("flow", [("auto-ralph",), ("race", "1:claude")])
def test_ctrl_c_removes_the_copies_and_resume_carries_on_from_the_half_done_work(project, flow):
    mark = project.base / "begun"
    project.fake(
        "claude", step("build", {"half_done.py": "x = 1\n"}, shell=f"touch {mark}", sleep=600)
    )
    running = project.start("ro", *flow, TASK, *SCRIPT, "--apply")
    wait_for(mark.exists)
    running.send_signal(signal.SIGINT)
    running.communicate()
    assert (
        running.returncode == 130
        and copies_left(project) == []
        and project.git("status", "--porcelain") == ""
    )
    assert "+x = 1" in project.ro("flow", "diff").expect().out
    claude = project.fake("claude", step("build", {"calc.py": RIGHT}), review())
    assert project.ro("resume", "--json").expect().json["changed_files"] == [
        "calc.py",
        "half_done.py",
    ]
    assert "- half_done.py" in claude.calls[0]["prompt"]


def test_tests_get_ignored_files_by_worktreeinclude_or_a_setup_command(project):
    project.commit({".gitignore": ".env\nmade\n", ".worktreeinclude": ".env\n"})
    project.write(".env", "A=1\n")
    project.configure("setup: echo x > made\n")
    both(project, step("build", {"calc.py": RIGHT}), review())
    run = (
        project.ro("race", TASK, "--verify", "test -f .env -a -f made", "--apply", "--json")
        .expect()
        .json
    )
    assert run["changed_files"] == ["calc.py"] and not (project.project / "made").exists()


@pytest.mark.slow
def test_on_a_terminal_the_test_command_is_confirmed_and_the_user_chooses(project):
    racers(project, {"calc.py": FLOORED}, {"calc.py": BROKEN})
    screen = terminal(project, "ro", "race", TASK, "--provider", "claude,codex")
    for question, answer in (
        ("pytest", "y"),
        ("to leave it:", "d codex-1"),
        ("a - b", "a claude-1"),
    ):
        screen.expect(question)
        screen.sendline(answer)
    assert screen.finish() == 0 and project.read("calc.py") == FLOORED


@pytest.mark.slow
def test_test_runs_that_could_share_a_port_take_turns(project):
    racers(project, {"calc.py": FLOORED}, {"calc.py": RIGHT})
    command = "mkdir $TMPDIR/port && sleep 0.3 && rmdir $TMPDIR/port"
    [race] = (
        project.ro("race", TASK, "--verify", command, "--access", "network", "--json")
        .expect()
        .json["races"]
    )
    assert [racer["status"] for racer in race["racers"]] == ["passed", "passed"]


@pytest.mark.parametrize("words", [("2:claude,", "1:codex", TASK), (TASK, "2:claude,1:codex")])
def test_a_crew_is_not_taken_for_words_of_the_task(project, words):
    race = project.ro("race", *words, "--dry-run", "--json").expect().json["steps"][0]
    assert [who["role"] for who in race["who"]] == ["claude-1", "claude-2", "codex-1", "judge"]


@pytest.mark.slow
def test_when_every_racer_stalls_the_right_limit_is_named_and_resume_takes_it(project):
    both(project, step("build", {"calc.py": RIGHT}, sleep=2), review())
    stalled = project.ro(
        "race", TASK, "--verify", "true", "--worker-timeout", "1s", "--apply"
    ).expect(1)
    assert "No worker finished in 1 s; --worker-timeout raises it." in stalled.err
    project.ro("resume", "--worker-timeout", "1m").expect()
    assert project.read("calc.py") == RIGHT


@pytest.mark.slow
def test_waiting_for_another_providers_slot_takes_none_of_a_racers_time(project):
    project.configure("parallel: 1\n")
    claude = project.fake("claude", step("build", fail="limit"))
    project.fake("codex", step("build", {"calc.py": RIGHT}, sleep=2), review())
    # The last racer waits for at least 6 s.
    run = project.ro("race", "4:claude", TASK, *SCRIPT, "--worker-timeout", "6s", "--json")
    racers = run.expect().json["races"][0]["racers"]
    assert [racer["status"] for racer in racers] == ["passed"] * 4
    assert len(calls(claude, "build")) == 1
