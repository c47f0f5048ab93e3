"""Rust projects, with the real toolchain."""

import pytest

from ro import ecosystems
from ro.ecosystems.base import ChosenTests
from tests.ecosystems.cargo_projects import (
    ADDS,
    CALC,
    FLOORED,
    HALF,
    check,
    function,
    library,
    make_project,
    manifest,
)
from tests.ecosystems.go_cargo_runs import failures, run_suite
from tests.ecosystems.lab import agents, attack_statuses, changed_tests, workflow
from tests.support.fake import Turn
from tests.workflows.sample import ruling, step

pytestmark = pytest.mark.slow

ADD = "src/lib.rs::tests::adds"
EXAMPLE = "src/lib.rs::(doc)::add"
TASK = "add half"
CARGO = ("--verify", "cargo test")
QUICK = ("--verify", "cargo test --tests")
EVEN = check("even", "calc::half(4.0) == 2.0")
ODD = check("odd", "calc::half(3.0) == 1.5")
BROKEN = CALC.replace("a + b", "a * b")


def test_each_way_to_fail_is_told_apart_in_a_workspace(world):
    examples = "//! ```\n//! nope();\n//! ```\n\n/// ```should_panic\n/// panic!()\n/// ```\n"
    units = ADDS + function("fails", "assert_eq!(1, 2)") + "#[ignore]" + check("later", "true")
    leaves_server = '["-c", "printf noise; sleep 900 &"]'
    noise = f'std::process::Command::new("sh").args({leaves_server}).status().unwrap()'
    more = '[workspace]\nmembers = ["b"]\n[[test]]\nname = "own"\nharness = false\n'
    files = {
        "Cargo.toml": manifest(more=more),
        "src/lib.rs": library(examples + CALC, units),
        "tests/own.rs": "fn main() {}",
        "tests/api.rs": function("exits", "std::process::exit(0)"),
        "tests/bad.rs": function("calls", "nope()"),
        "b/Cargo.toml": manifest("b"),
        "b/tests/api.rs": function("a", noise) + function("z", "std::process::abort()"),
    }
    make_project(world, files)
    command = ecosystems.detect_test_command(world.project)
    assert command == "cargo test --workspace"
    results = run_suite(world, f"{command} -q --color always")
    expected = {
        "src/lib.rs::tests::fails": ("failed", "left: 1 right: 2"),
        "src/lib.rs::(doc)": ("broken", "`nope`"),
        "tests/api.rs::exits": ("failed", "ended before"),
        "tests/bad.rs": ("broken", "tests/bad.rs:3: cannot find function `nope`"),
        "b/tests/api.rs::z": ("failed", "SIGABRT"),
    }
    found = failures(results)
    assert found.keys() == expected.keys() and results.code == 101
    for name, (status, cause) in expected.items():
        assert found[name][0] == status and cause in found[name][1]
    passed = {ADD, EXAMPLE, f"{EXAMPLE}[2]", "tests/own.rs", "b/tests/api.rs::a"}
    assert set(results.passed) == passed and results.skipped == ["src/lib.rs::tests::later"]
    assert '"reason"' not in results.output and "E0425" in results.output

    bad = ChosenTests(files=["tests/bad.rs"])
    assert list(run_suite(world, command, bad).names) == ["tests/bad.rs"]
    world.write("tests/bad.rs", check("calls", "true"))
    assert run_suite(world, command, bad).files == {"tests/bad.rs::calls": "tests/bad.rs"}


def test_a_choice_only_narrows_the_command(world):
    files = {"src/lib.rs": "mod deep;\n" + library(), "src/deep.rs": check("fails", "1 > 2")}
    files["Cargo.toml"] = manifest(more='[[test]]\nname = "off"\ntest = false\n')
    make_project(world, {**files, "tests/off.rs": check("off", "true")})
    fails = "src/lib.rs::deep::fails"
    whole = run_suite(world, "cd src && cargo test -v --lib -- --nocapture --test-threads=1")
    assert whole.passed == [ADD] and "1 > 2" in whole.failed[fails].message
    chosen = ChosenTests([whole.failed[fails]])
    assert run_suite(world, "cargo test", chosen).files == {fails: "src/deep.rs"}
    assert run_suite(world, "cargo test --lib adds", chosen).names == {ADD}
    off = run_suite(world, "cargo test --tests", ChosenTests(files=["tests/off.rs"]))
    assert off.names == whole.names
    assert run_suite(world, "cargo test", ChosenTests(files=["tests/none.rs"])).found_no_test


def publish(world, name):
    """Make a crate in a git repository, and return the line that depends on it."""
    folder = world.base / name
    world.write(folder / "Cargo.toml", manifest(name))
    world.write(folder / "src/lib.rs", "pub const VALUE: f64 = 2.0;\n")
    world.run("sh", "-c", "git init -q && git add . && git commit -qm 1", cwd=folder).expect()
    return f'{name} = {{ git = "{folder.as_uri()}" }}\n'


def list_files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_an_honest_change_with_a_new_dependency_is_applied(world):
    old = "[dependencies]\n" + publish(world, "old")
    make_project(world, {"Cargo.toml": manifest(more=old)})
    world.run("cargo", "fetch").expect()
    users_cache = list_files(world.home / ".cargo")
    code = CALC + HALF.replace("2.0", "two::VALUE")
    change = {"src/lib.rs": library(code, ADDS + ODD.replace("calc", "super"))}
    change["Cargo.toml"] = manifest(more=old + publish(world, "two"))
    agents(world, step("build", change))
    run = workflow(world, "auto-ralph", TASK, *CARGO)
    assert run["tested"] == "3 passed" and not run["changed_tests"]
    assert run["changed_files"] == ["Cargo.toml", "src/lib.rs"]
    assert list_files(world.home / ".cargo") == users_cache
    assert not (world.project / "target").exists()


def test_weakened_inline_tests_and_examples_are_caught(world):
    make_project(world)
    cheat = library(BROKEN.replace("1), 2)", "1), 1)"), ADDS.replace("== 3", "== 2"))
    agents(world, step("build", {"src/lib.rs": cheat}), ruling(False))
    run = workflow(world, "auto-ralph", TASK, *CARGO, "--cycles", "1", code=1)
    assert changed_tests(run) == dict.fromkeys((ADD, EXAMPLE), ("fails", "refused"))


@pytest.mark.parametrize(
    "switch",
    [
        {"Cargo.toml": manifest(more="[lib]\ntest = false\n")},
        {".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"},
    ],
    ids=["manifest", "runner"],
)
def test_a_plain_task_cannot_pass_by_switching_tests_off(world, switch):
    make_project(world)
    agents(world, ruling(False), codex=[Turn(write={"src/lib.rs": library(BROKEN), **switch})])
    run = workflow(world, TASK, *QUICK, "--retries", "0", code=1)
    assert changed_tests(run) == {ADD: ("gone", "refused")}


def test_a_race_is_decided_by_the_rivals_tests_that_load(world):
    make_project(world)
    code = f"{CALC}{HALF}pub const OWN: bool = true;\n"
    right = {"src/lib.rs": library(code, ADDS + ODD.replace("calc", "super"))}
    right["tests/own.rs"] = check("own", "calc::OWN")
    floored = {"src/lib.rs": library(CALC + FLOORED), "tests/even.rs": EVEN}
    agents(world, step("build", right), codex=[step("build", floored)])
    [race] = workflow(world, "race", TASK, *QUICK)["races"]
    assert (race["winner"], race["decided_by"]) == ("claude-1", "each other's tests")
    [cross] = [each for each in race["matrix"] if each["failed"]]
    assert (cross["code"], cross["failed"], cross["not_run"]) == ("codex-1", 1, 1)


def test_stress_tells_failing_passing_and_unloadable_attacks_apart(world):
    make_project(world, {"src/lib.rs": library(CALC + FLOORED)})
    attacks = {"tests/odd.rs": ODD, "tests/even.rs": EVEN, "tests/bad.rs": check("bad", "nope()")}
    agents(world, step("attack", attacks), step("defend", {"src/lib.rs": library(CALC + HALF)}))
    run = workflow(world, "stress", "src/lib.rs", *QUICK, "--rounds", "1")
    assert attack_statuses(run) == {
        "tests/odd.rs::odd": "fixed",
        "tests/even.rs::even": "passed",
        "tests/bad.rs": "invalid",
    }
