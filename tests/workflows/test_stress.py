import pytest

from tests.workflows.sample import (
    FLOORED,
    PYTEST,
    RIGHT,
    TEST_EVEN,
    TEST_ODD,
    both,
    calls,
    check,
    step,
)

ATTACK = step("attack", {"tests/test_odd.py": TEST_ODD})


@pytest.fixture
def project(project):
    project.commit({"calc.py": FLOORED})
    return project


def stress(project, *args, code=0):
    return project.ro("stress", "calc.py", *PYTEST, "--json", *args).expect(code).json


@pytest.mark.slow
def test_only_an_attack_that_loads_and_always_fails_counts_and_stays(project):
    mark = str(project.base / "tmp/once")
    once = f"import os\n\n\ndef test_once():\n    if not os.path.exists({mark!r}):\n"
    once += f"        os.mkdir({mark!r})\n        assert False\n"
    files = {"odd": TEST_ODD, "even": TEST_EVEN, "once": once, "broken": "import nothing_there\n"}
    written = {f"tests/test_{name}.py": text for name, text in files.items()} | {
        "calc.py": "raise SystemExit\n"
    }
    project.commit({"tests/test_old.py": check("old", "False")})
    codex, claude = both(
        project, step("attack", written), step("attack"), step("defend", {"calc.py": RIGHT})
    )
    run = stress(project, "--focus", "FOCUS-MARK")
    statuses = {attack["files"][0][11:-3]: attack["status"] for attack in run["attacks"]}
    assert statuses == {"odd": "fixed", "even": "passed", "once": "flaky", "broken": "invalid"}
    assert (
        run["changed_files"] == ["calc.py", "tests/test_odd.py"]
        and project.read("calc.py") == RIGHT
    )
    assert (len(codex.calls), len(claude.calls)) == (4, 1)  # three clean rounds end it
    assert "FOCUS-MARK" in codex.calls[0]["prompt"] and run["caught"][0]["files"] == ["calc.py"]


@pytest.mark.slow
def test_an_attack_that_is_not_fixed_in_three_tries_is_a_failure(project):
    codex, claude = both(
        project, ATTACK, step("defend", {"tests/test_odd.py": check("odd", "True")}, "Fixed.")
    )
    run = stress(project, code=1)
    assert "Attacks are not fixed: A1" in run["error"] and (
        len(codex.calls),
        len(claude.calls),
    ) == (1, 3)
    assert project.read("tests/test_odd.py") == TEST_ODD


@pytest.mark.slow
@pytest.mark.parametrize(("is_wrong", "status"), [(True, "withdrawn"), (False, "fixed")])
def test_the_other_family_rules_on_a_disputed_test(project, is_wrong, status):
    ruling = step(
        "rule",
        answer={"rulings": [{"id": "A1", "reason": "RULING-MARK", "test_is_wrong": is_wrong}]},
    )
    codex = project.fake("codex", ATTACK, ruling)
    project.fake(
        "claude",
        step("defend", answer="DISPUTE A1: it floors by design"),
        step("defend", {"calc.py": RIGHT}),
    )
    [attack] = stress(project, "--rounds", "1")["attacks"]
    assert (attack["status"], attack["reason"]) == (status, "RULING-MARK")
    assert "it floors by design" in calls(codex, "rule")[0]["prompt"]
    assert (project.project / "tests/test_odd.py").exists() != is_wrong


@pytest.mark.slow
def test_attackers_that_choose_one_name_both_count(project):
    other = step("attack", {"tests/test_odd.py": check("one", "calc.half(1) == 0.5")})
    both(project, ATTACK, other, step("defend", {"calc.py": RIGHT}))
    run = stress(project, "--rounds", "1", "--attackers", "2")
    assert [attack["status"] for attack in run["attacks"]] == ["fixed", "fixed"] and run[
        "tested"
    ] == "3 passed"


@pytest.mark.slow
def test_with_only_an_exit_code_attacks_still_count_but_not_on_a_failing_project(project):
    runner = (
        "--verify",
        'for file in tests/test_*.py; do PYTHONPATH=. python -S "$file" || exit 1; done',
    )
    attack = step("attack", {"tests/test_odd.py": "import calc\n\nassert calc.half(3) == 1.5\n"})
    codex, _ = both(project, attack, step("defend", {"calc.py": RIGHT}))
    assert stress(project, "--rounds", "1", *runner)["attacks"][0]["status"] == "fixed"
    assert (
        "cannot be judged" in stress(project, "--verify", "false", code=1)["error"]
        and len(codex.calls) == 1
    )


def test_attacks_that_the_command_never_runs_are_no_clean_result(project):
    both(project, ATTACK)
    assert (
        "ran none"
        in stress(project, "--rounds", "1", "--verify", "pytest tests/test_add.py", code=3)["error"]
    )


def test_code_that_no_attack_could_be_run_on_is_not_called_sound(project):
    both(project, step("attack", {"tests/test_typo.py": "import clac\n"}))
    run = stress(project, "--rounds", "1", code=3)
    assert run["answer"].startswith("# stress: incomplete") and "was not stressed" in run["error"]


@pytest.mark.slow
def test_an_attack_that_never_ends_or_never_began_is_not_defended_against(project):
    project.configure("tests:\n  timeout: 6s\n")
    written = {
        "tests/test_even.py": TEST_EVEN,
        "tests/test_mock.py": "def test_mock(no_such_fixture):\n    pass\n",
    }
    endless = {"tests/test_loop.py": "import time\n\n\ndef test_loop():\n    time.sleep(600)\n"}
    _, claude = both(project, step("attack", written), step("attack", endless))
    run = stress(project, "--rounds", "2", code=3)
    assert [attack["status"] for attack in run["attacks"]] == ["passed", "invalid", "invalid"]
    assert [patch["name"] for patch in run["patches"]] == ["attack-a3"] and not claude.calls
