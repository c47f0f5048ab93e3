import pytest

from tests.workflows.sample import (
    BROKEN,
    CALC,
    PYTEST,
    RIGHT,
    SCRIPT,
    TASK,
    both,
    calls,
    kept,
    meet,
    paired_review,
    review,
    split,
    step,
)


def part(number, write=None, **options):
    return step(f"part {number},", write, **options)


@pytest.mark.slow
def test_parts_run_side_by_side_in_the_order_of_their_needs_and_each_family_reviews_the_other(
    project,
):
    parts = (
        part(1, {"a.py": "A_MARK = 1\n"}, shell=meet(project, "parts")),
        part(2, {"b.py": "B_MARK = 1\n"}, shell=meet(project, "parts")),
    )
    turns = (
        split(("claude-1",), ("codex-1",), ("claude-2", 1, 2)),
        *parts,
        part(3, {"calc.py": RIGHT}),
        paired_review(project),
    )
    codex, claude = both(project, *turns)
    run = project.ro("team", "3:claude:executor,2:codex", TASK, *PYTEST, "--json").expect().json
    assert run["changed_files"] == ["a.py", "b.py", "calc.py"]
    assert {"a.py", "b.py"} <= set(calls(claude, "part 3")[0]["files"])
    assert [test_run["label"] for test_run in run["test_runs"]].count("with part 2") == 1
    [by_codex], [by_claude] = (
        [call["prompt"] for call in calls(fake, "review")] for fake in (codex, claude)
    )
    assert (
        "A_MARK" in by_codex
        and "B_MARK" not in by_codex
        and "B_MARK" in by_claude
        and "A_MARK" not in by_claude
    )


@pytest.mark.slow
def test_a_conflict_goes_to_an_agent(project):
    parts = (part(number, {"calc.py": f"{CALC}X = {number}\n"}) for number in (1, 2))
    mend = step(
        "mend",
        shell=f"cp calc.py {project.base}/seen; grep -v '^[<=>]' calc.py > new; mv new calc.py",
    )
    both(project, split(("claude-1",), ("codex-1",)), *parts, mend, review())
    assert project.ro("team", TASK, *SCRIPT, "--json").expect().json["parts"][1]["conflicts"] == [
        "calc.py"
    ]
    assert (
        "<<<<<<<" in project.read(project.base / "seen")
        and project.read("calc.py") == f"{CALC}X = 1\nX = 2\n"
    )


@pytest.mark.slow
def test_a_part_that_cannot_be_mended_stays_out_as_a_patch(project):
    parts = part(1, {"a.txt": "1\n"}), part(2, {"a.txt": "2\n"}), part(3, {"calc.py": BROKEN})
    both(
        project,
        split(("claude-1",), ("codex-1",), ("codex-1",), ("claude-1", 3)),
        *parts,
        step("mend"),
    )
    run = project.ro("team", TASK, *SCRIPT, "--json").expect(1).json
    assert [one["status"] for one in run["parts"]] == [
        "merged",
        "left in conflict",
        "fails tests",
        "not begun",
    ]
    assert (project.read("a.txt"), project.read("calc.py")) == ("1\n", CALC) and "+2" in kept(
        run, "part-2"
    )


@pytest.mark.slow
def test_a_stalled_workers_part_moves_to_the_other_family_with_its_work(project):
    project.fake("codex", part(1, {"begun.py": ""}, sleep=600), review())
    project.fake("claude", split(("codex-1",)), part(1, {"calc.py": RIGHT}))
    run = project.ro("team", TASK, *SCRIPT, "--worker-timeout", "3s", "--json").expect().json
    assert run["parts"][0]["provider"] == "claude" and run["changed_files"] == [
        "begun.py",
        "calc.py",
    ]


def test_a_split_with_a_cycle_gets_one_repair(project):
    _, claude = both(project, split(("claude-1", 2), ("codex-1", 1)))
    assert "no usable answer" in project.ro("team", TASK, *SCRIPT).expect(3).err
    assert len(claude.calls) == 2 and "cycle" in claude.calls[1]["prompt"]


@pytest.mark.slow
def test_a_failed_login_is_not_tried_by_every_worker_and_parallelism_is_capped(project):
    project.configure("parallel: 1\n")
    busy = project.base / "busy"
    alone = f"mkdir {busy} || touch {project.base}/overlap; sleep 0.2; rmdir {busy}"
    parts = [part(number, {f"{number}.txt": ""}, shell=alone) for number in range(1, 5)]
    codex = project.fake("codex", step("", fail="login"), review())
    project.fake(
        "claude", split(*((f"codex-{number}",) for number in range(1, 5))), *parts, review()
    )
    assert (
        len(project.ro("team", "4:codex", TASK, *SCRIPT, "--json").expect().json["changed_files"])
        == 4
    )
    assert len(calls(codex, "part")) == 1 and not (project.base / "overlap").exists()
