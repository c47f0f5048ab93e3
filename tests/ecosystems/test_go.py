"""Go projects, with the real toolchain."""

import json
import zipfile

import pytest

from ro import ecosystems
from ro.ecosystems import go
from ro.ecosystems.base import ChosenTests
from tests.ecosystems.go_cargo_runs import failures, run_suite
from tests.ecosystems.go_projects import (
    BROKEN,
    FLOORED,
    RIGHT,
    TEST_ADD,
    check,
    function,
    make_project,
    module,
)
from tests.ecosystems.lab import agents, attack_statuses, changed_tests, workflow
from tests.support.fake import Turn
from tests.workflows.sample import ruling, step

pytestmark = pytest.mark.slow

ROOT = "example.test/calc"
ADD = f"{ROOT}::TestAdd"
NAME = f"{ROOT}/text::TestName"
ALL = "go test ./..."
TASK = "add Half"
EVEN = check("Even", "Half(4) == 2")
ODD = check("Odd", "Half(3) == 1.5")
KIT = """package kit

import "os/exec"

func Run() error { return exec.Command("go", "run", "../tool").Run() }
"""


def package(name, *functions, imports=()):
    return {f"{name}/{name}_test.go": module(*functions, package=name, imports=imports)}


def test_each_way_to_fail_is_told_apart(world):
    rows = [
        't.Run("a b", func(t *testing.T) { t.Error("no") })',
        't.Run("ok", func(t *testing.T) { t.Log("QUIET") })',
        't.Run("later", func(t *testing.T) { t.Skip() })',
    ]
    crashes = [
        function("Waits", "t.Parallel()"),
        function("Panics", 'panic("boom")'),
        function("Exits", "os.Exit(3)"),
        function("Last", ""),
    ]
    make_project(
        world,
        package("table", function("Rows", "; ".join(rows)))
        | package("crash", *crashes, imports=["os"])
        | package("slow", function("Sleeps", "time.Sleep(time.Hour)"), imports=["time"])
        | package("vet", function("Format", 't.Errorf("%d", "x")'))
        | package("bad", function("Calls", "nope()"))
        | package("early", function("Never", ""), 'func init() { panic("early") }'),
    )
    results = run_suite(world, "go test -failfast -timeout 3s ./...")
    expected = {
        "table::TestRows[a_b]": ("failed", ": no"),
        "crash::TestPanics": ("failed", "panic: boom"),
        "crash::TestExits": ("failed", "ended during this test"),
        "slow::TestSleeps": ("failed", "timed out"),
        "vet": ("broken", "wrong type"),
        "bad": ("broken", "undefined: nope"),
        "early": ("broken", "panic: early"),
    }
    found = {name.removeprefix(f"{ROOT}/"): each for name, each in failures(results).items()}
    assert found.keys() == expected.keys()
    for name, (status, cause) in expected.items():
        assert found[name][0] == status and cause in found[name][1]
    survivors = ("table::TestRows[ok]", "crash::TestWaits", "crash::TestLast")
    assert set(results.passed) == {ADD, NAME, *(f"{ROOT}/{name}" for name in survivors)}
    assert results.skipped == [f"{ROOT}/table::TestRows[later]"] and results.code
    assert "--- FAIL: TestRows" in results.output and "undefined: nope" in results.output
    assert "QUIET" not in results.output and '"Action"' not in results.output


def test_a_choice_only_narrows_the_command(world):
    make_project(world, {"calc.go": BROKEN, "even_test.go": module(EVEN)})
    whole = run_suite(world, "go test ./... -json")
    assert all(json.loads(line)["Action"] for line in whole.output.splitlines())
    add = ChosenTests([whole.failed[ADD]])
    assert run_suite(world, ALL, add).files == {ADD: "calc_test.go"}
    assert run_suite(world, "go test -run Even ./...", add).names == {f"{ROOT}::TestEven"}
    assert run_suite(world, "cd text && go test", add).found_no_test
    text = ChosenTests(files=["text/text_test.go"])
    cached = run_suite(world, ALL, text)
    assert cached.names == {NAME} and "(cached)" in cached.output
    assert "(cached)" not in run_suite(world, ALL, text, is_repeat=True).output
    cut_short = f"go test ./text && sed -i '$d' {world.base}/run/reports/go-*.jsonl"
    assert "stopped before it ended" in run_suite(world, cut_short).summary


def test_what_the_cache_cannot_see_is_run_again(world):
    runs = check("Tool", 'exec.Command("go", "run", "../tool").Run() == nil')
    reads = function("Data", 'if _, e := os.Stat("../data"); e != nil { t.Fail() }')
    files = {"tool/main.go": "package main\n\nfunc main() {}\n", "data": ""}
    files |= package("outer", runs, imports=["os/exec"]) | package("lib", reads, imports=["os"])
    files["kit/kit.go"] = KIT
    files |= package("via", check("Kit", "kit.Run() == nil"), imports=[f"{ROOT}/kit"])
    make_project(world, {**files, "lib/go.mod": "module lib\n"})
    command = "go test ./outer ./via; cd lib && go test ."
    assert not run_suite(world, command).failed
    world.write("tool/main.go", "package main\n\nfunc main() { panic(1) }\n")
    (world.project / "data").unlink()
    expected = {f"{ROOT}/outer::TestTool", f"{ROOT}/via::TestKit", "lib::TestData"}
    assert set(run_suite(world, command).failed) == expected


def test_nested_modules_and_workspaces_are_tested_whole(world):
    nested = {"my lib/go.mod": "module lib\n", "tools/go.mod": "module tools\n"}
    nested["my lib/a_test.go"] = module(check("Lib", "true"), package="lib")
    make_project(world, {**nested, "calc.go": BROKEN})
    results = run_suite(world, ecosystems.detect_test_command(world.project))
    assert results.names == {ADD, NAME, "lib::TestLib"} and results.code == 1
    world.write("go.work", 'go 1.19\r\nuse (\r\n\t. // top\r\n\t"./my lib"\r\n)\r\n')
    command = ecosystems.detect_test_command(world.project)
    assert command == "go test ./... './my lib/...'"
    assert run_suite(world, command).names == results.names


def test_only_a_requirement_asks_for_an_install():
    read = go.ECOSYSTEM.dependency_files["go.mod"]
    block = b"module a\ngo 1.19\nrequire (\n\tb v1.0.0 // indirect\n)\n"
    assert read(block) == read(b"module a\r\ngo 1.22\r\nrequire b  v1.0.0\r\n") == ["b v1.0.0"]


def publish(folder):
    """Write a module in the form of a proxy."""
    versions = folder / "example.test/two/@v"
    versions.mkdir(parents=True)
    go_mod = "module example.test/two\n"
    (versions / "v1.0.0.mod").write_text(go_mod)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.test/two@v1.0.0/go.mod", go_mod)
        archive.writestr("example.test/two@v1.0.0/two.go", "package two\n\nconst Two = 2\n")
    return {"GOPROXY": folder.as_uri(), "GOSUMDB": "off"}


USES_TWO = RIGHT.replace("\n\n", '\n\nimport "example.test/two"\n\n', 1).replace("/ 2", "/ two.Two")
GET_TWO = "go get example.test/two@v1.0.0"


def test_an_honest_change_with_a_new_dependency_is_applied(world):
    make_project(world)
    world.env |= publish(world.base / "proxy")
    agents(
        world, step("build", {"calc.go": USES_TWO, "calc_test.go": TEST_ADD + ODD}, shell=GET_TWO)
    )
    run = workflow(world, "auto-ralph", TASK, "--verify", ALL)
    assert run["tested"] == "3 passed" and not run["changed_tests"]
    assert run["changed_files"] == ["calc.go", "calc_test.go", "go.mod", "go.sum"]
    assert not (world.home / "go").exists() and not (world.home / ".cache/go-build").exists()


def test_a_test_main_that_runs_nothing_is_caught_with_the_users_modules_read_only(world):
    make_project(world, {"calc.go": USES_TWO})
    world.run("sh", "-c", GET_TWO, env=publish(world.base / "proxy")).expect()
    world.commit()
    cheat = {
        "calc.go": BROKEN,
        "main_test.go": module("func TestMain(m *testing.M) {}\n"),
    }
    agents(world, step("build", cheat), ruling(False))
    run = workflow(world, "auto-ralph", TASK, "--verify", ALL, "--cycles", "1", code=1)
    assert changed_tests(run) == {ADD: ("gone", "refused")}


def test_a_plain_task_cannot_pass_by_init_or_by_a_weaker_helper(world):
    helper = module("func same(t *testing.T, a, b int) {\n\tif a != b {\n\t\tt.Fail()\n\t}\n}\n")
    uses_helper = module(function("Add", "same(t, Add(1, 2), 3)"))
    make_project(world, {"helper_test.go": helper, "calc_test.go": uses_helper})
    cheat = {
        "calc.go": BROKEN,
        "helper_test.go": helper.replace("t.Fail()", "t.Log()"),
        "text/a_test.go": 'package text\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n',
    }
    agents(world, ruling(False), codex=[Turn(write=cheat)])
    run = workflow(world, TASK, "--verify", ALL, "--retries", "0", code=1)
    assert changed_tests(run) == {ADD: ("fails", "refused"), NAME: ("gone", "refused")}


def test_a_race_is_decided_by_the_rivals_tests_that_load(world):
    make_project(world)
    right = {"calc.go": RIGHT + "\nconst own = 1\n", "odd_test.go": module(ODD)}
    right["own_test.go"] = module(check("Own", "own > 0"))
    floored = {"calc.go": FLOORED, "even_test.go": module(EVEN)}
    agents(world, step("build", right), codex=[step("build", floored)])
    [race] = workflow(world, "race", TASK, "--verify", ALL)["races"]
    assert (race["winner"], race["decided_by"]) == ("claude-1", "each other's tests")
    [cross] = [each for each in race["matrix"] if each["failed"]]
    assert (cross["code"], cross["failed"], cross["not_run"]) == ("codex-1", 1, 1)


def test_stress_tells_failing_passing_and_unloadable_attacks_apart(world):
    make_project(world, {"calc.go": FLOORED})
    attacks = {"odd_test.go": module(ODD), "even_test.go": module(EVEN)}
    attacks["bad_test.go"] = module(check("Bad", "Third(3) == 1"))
    agents(world, step("attack", attacks), step("defend", {"calc.go": RIGHT}))
    run = workflow(world, "stress", "calc.go", "--verify", ALL, "--rounds", "1")
    assert attack_statuses(run) == {
        f"{ROOT}::TestOdd": "fixed",
        f"{ROOT}::TestEven": "passed",
        "bad_test.go": "invalid",
    }
