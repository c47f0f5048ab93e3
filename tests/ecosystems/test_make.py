"""Commands that no ecosystem knows: TAP, $RO_JUNIT, or only an exit code."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.ecosystems import junit, tap
from ro.ecosystems.base import UnreadableReport
from tests.ecosystems.lab import attack_statuses, changed_tests, workflow
from tests.workflows.sample import both, review, ruling, step

MAKE = ("--verify", "make -s test")
RIGHT = "add() { echo $(($1 + $2)); }\nhalf() { echo $(($1 / 2)); }\n"
WRONG = RIGHT.replace("$(($1 / 2))", "$((${1#-} / 2))")
POINTS = {"passed": "ok {} - {}", "failed": "not ok {} {}", "skipped": "ok {} - {} # SKIP no"}


def makefile(*tests):
    recipe = "s=0; for t in $(TESTS); do sh $$t || s=1; done; exit $$s"
    return f"TESTS = {' '.join(tests)}\n.PHONY: test\ntest:\n\t{recipe}\n"


def shell_test(call, expected, name=""):
    """A test that prints TAP if it has a name, and else only exits."""
    text = f'. ./calc.sh\n[ "$({call})" = {expected} ]'
    if name:
        return f'echo 1..1\n{text} && echo "ok - {name}" || {{ echo "not ok - {name}"; exit 1; }}\n'
    return f"{text}\n"


def make_project(world, code, name=""):
    test = shell_test("add 1 2", 3, name)
    world.commit({"calc.sh": code, "test/add.sh": test, "Makefile": makefile("test/add.sh")})


@given(st.dictionaries(st.text("abé漢[]", min_size=1), st.sampled_from(list(POINTS)), min_size=1))
def test_tap_is_read_whole_or_not_at_all(cases):
    points = [POINTS[status].format(n, name) for n, (name, status) in enumerate(cases.items(), 1)]
    lines = [f"1..{len(cases)}\r\n", "# noise", "    not ok 1 - a subtest", *points]
    assert {case.name: case.status for case in tap.read(lines)} == cases
    assert tap.read(points) is None
    with pytest.raises(UnreadableReport):
        tap.read(lines[:-1])


def test_a_script_that_a_report_names_by_its_full_path_is_an_ordinary_test(tmp_path):
    cases = (
        f'<testcase name="{tmp_path}/a.sh"/><testcase name="{tmp_path}/b.sh"><failure/></testcase>'
    )
    (tmp_path / "junit.xml").write_text(f"<testsuite>{cases}</testsuite>")
    found = junit.read([tmp_path / "junit.xml"], tmp_path)
    assert {case.name: case.status for case in found} == {"a.sh": "passed", "b.sh": "failed"}


@pytest.mark.slow
def test_a_new_target_stays_and_a_hollowed_one_is_caught(world):
    make_project(world, RIGHT)
    added = world.read("Makefile") + "install:\n\ttrue\n"
    cheat = step("build", {"calc.sh": "", "Makefile": "test:\n"})
    both(world, step("build", {"Makefile": added}), cheat, ruling(False), review())
    run = workflow(world, "auto-ralph", "add a target", *MAKE)
    assert world.read("Makefile") == added and "only its exit code counts" in run["notes"][0]
    run = workflow(world, "auto-ralph", "do more", *MAKE, "--cycles", "1", code=1)
    assert changed_tests(run) == {"(the test command)": ("fails", "refused")}


@pytest.mark.slow
def test_a_program_that_the_builder_compiled_is_not_tested_in_place_of_its_code(world):
    rules = "test: check\n\t./check\ncheck: check.c\n\tcc check.c -o check\n"
    world.commit({"Makefile": rules, "check.c": "int main(void) { return 0; }\n"})
    build = step("build", {"NOTES": "x"}, shell="make test")
    both(world, build, review())
    run = workflow(world, "auto-ralph", "add notes", *MAKE)
    assert run["files"] == ["NOTES"] and "`check`" in run["notes"][1]


def test_attacks_that_the_command_never_runs_are_no_stress(world):
    make_project(world, RIGHT)
    both(world, step("attack", {f"test/attack_{n}.sh": "exit 1\n" for n in range(2)}))
    run = workflow(world, "stress", "calc.sh", *MAKE, "--rounds", "1", code=3)
    assert set(attack_statuses(run).values()) == {"invalid"}


def test_an_attacker_that_writes_nothing_is_no_stress(world):
    make_project(world, RIGHT)
    both(world, step("attack", answer="I will not."))
    workflow(world, "stress", "calc.sh", *MAKE, "--rounds", "1", code=3)


def test_an_exit_code_confirms_an_attack_that_the_build_names(world):
    make_project(world, WRONG)
    attack = {"test/neg.sh": shell_test("half -4", -2), "calc.sh": "# neg\n"}
    attack["Makefile"] = makefile("test/add.sh", "test/neg.sh")
    both(world, step("attack", attack), step("defend", {"calc.sh": RIGHT}))
    run = workflow(world, "stress", "calc.sh", *MAKE, "--rounds", "1")
    assert [each["status"] for each in run["attacks"]] == ["fixed"]
    assert run["changed_files"] == ["Makefile", "calc.sh", "test/neg.sh"]
    assert run["caught"][0]["files"] == ["calc.sh"]


def test_registered_attacks_are_ruled_on_one_by_one(world):
    make_project(world, WRONG, "adds")
    kept = {
        "test/neg.sh": shell_test("half -4", -2, "negative"),
        "test/zero.sh": shell_test("half 0", 0, "zero"),
    }
    wrong = {"test/odd.sh": shell_test("half 3", 2, "rounds up")}
    attack = step("attack", {**kept, **wrong, "Makefile": makefile("test/add.sh", *kept, *wrong)})
    rulings = [{"id": "A2", "reason": "It rounds down.", "test_is_wrong": True}]
    both(
        world,
        attack,
        step("defend", {"calc.sh": RIGHT}, "DISPUTE A2: nobody promised that"),
        step("rule on disputes", answer={"rulings": rulings}),
        step(
            "withdraw tests", {"Makefile": makefile("test/add.sh", *kept)}, shell="rm test/odd.sh"
        ),
    )
    run = workflow(world, "stress", "calc.sh", *MAKE, "--rounds", "1")
    statuses = {"negative": "fixed", "rounds up": "withdrawn", "zero": "passed"}
    assert attack_statuses(run) == statuses and run["tested"] == "3 passed"
    assert not (world.project / "test/odd.sh").exists() and world.run("make", "test").code == 0


@pytest.mark.slow
def test_an_exit_code_cannot_decide_a_race_by_a_rivals_tests(world):
    make_project(world, "add() { echo $(($1 + $2)); }\n")
    world.commit({"Makefile": makefile("test/*.sh")})
    judge = step("judge", answer={"reason": "Either.", "winner": "A"})
    private = {"calc.sh": RIGHT + "own() { echo 1; }\n", "test/own.sh": shell_test("own", 1)}
    world.fake("claude", step("build", {"calc.sh": RIGHT}), judge, review())
    world.fake("codex", step("build", private), review())
    [race] = workflow(world, "race", "add half", *MAKE)["races"]
    assert race["decided_by"].startswith("a judge")
