"""A workflow's test run after a small edit, against the same command by hand with a warm cache.

The scripted builder makes each edit in a second checkout too, and times the command there, so the
two take turns. ro's time is the whole step: resetting the copy, the sandbox and reading the report.
RO_BENCH_RUNNERS picks some by name, with commas.
"""

import os
import shlex
import statistics
import sys
from functools import partial

from tests.benchmarks.measuring import Row
from tests.ecosystems import (
    cargo_projects,
    go_projects,
    jvm_projects,
    node_projects,
    python_projects,
)
from tests.ecosystems.lab import agents, workflow
from tests.support.world import World
from tests.workflows import sample

FILES = 20
TESTS_PER_FILE = 25
EDITS = 5
BY_HAND = """\
import subprocess, sys, time
subprocess.run(sys.argv[1], shell=True, check=True)
start = time.perf_counter()
subprocess.run(sys.argv[2], shell=True, check=True, capture_output=True, stdin=subprocess.DEVNULL)
print(time.perf_counter() - start)
"""


def conditions(form):
    return {f"n{n}": form.format(n=n, sum=n + 1) for n in range(TESTS_PER_FILE)}


def for_each_file(path, content):
    return {path.format(index): content(index) for index in range(FILES)}


def python(make_project, base, world):
    make_project(world)
    tests = python_projects.case_class(base, **conditions("calc.add({n}, 1) == {sum}"))
    world.commit(for_each_file("tests/test_{}.py", lambda index: tests))
    return "echo 'def f@(): return @' >> calc.py"


def busy_unittest(world):
    """The same tests, with about a millisecond of work in each."""
    edit = python(python_projects.make_unittest_project, "unittest", world)
    world.commit({"calc.py": "def add(a, b):\n    sum(range(100_000))\n    return a + b\n"})
    return edit


def javascript(runner, world):
    tests = runner.write_tests(**conditions("calc.add({n}, 1) === {sum}"))
    runner.make_project(world, for_each_file("{}.test.js", lambda index: tests))
    return "echo 'exports.f@ = () => @;' >> calc.js"


def go(world):
    checks = conditions("calc.Add({n}, 1) == {sum}").items()
    functions = [go_projects.check(name.title(), condition) for name, condition in checks]
    tests = go_projects.module(*functions, package="p", imports=["example.test/calc"])
    files = {f"p{index}/p_test.go": tests for index in range(FILES // 4)}
    go_projects.make_project(world, files)
    return "echo 'func F@() int { return @ }' >> calc.go"


def cargo(world):
    checks = conditions("calc::add({n}, 1) == {sum}").items()
    tests = "".join(cargo_projects.check(*each) for each in checks)
    cargo_projects.make_project(world, {f"tests/t{n}.rs": tests for n in range(FILES // 4)})
    return "sed -i '1i pub fn f@() -> i32 { @ }' src/lib.rs"


def java(make_project, world):
    make_project(world)
    for index in range(FILES):
        checks = conditions("Calc.add({n}, 1) == {sum}")
        for path, text in jvm_projects.core_test(f"N{index}Test", **checks).items():
            world.write(path, text)
    world.commit()
    return f"sed -i '/^public class/a public static int f@() {{ return @; }}' {jvm_projects.CALC}"


RUNNERS = {
    "pytest": (partial(python, sample.python_project, "unittest"), "pytest -q"),
    "unittest": (
        partial(python, python_projects.make_unittest_project, "unittest"),
        "python -m unittest",
    ),
    "busy unittest": (busy_unittest, "python -m unittest"),
    "django": (
        partial(python, python_projects.make_django_project, "django.test"),
        "python manage.py test",
    ),
    **{each.name: (partial(javascript, each), "npm test") for each in node_projects.RUNNERS},
    "go": (go, "go test ./..."),
    "cargo": (cargo, "cargo test"),
    "maven": (partial(java, jvm_projects.make_maven_project), "mvn test"),
    "gradle": (partial(java, jvm_projects.make_gradle_project), "gradle test"),
}


def measure():
    for name in os.environ.get("RO_BENCH_RUNNERS", ",".join(RUNNERS)).split(","):
        make_project, command = RUNNERS[name]
        with World() as world:
            ours, by_hand = take_turns(world, make_project(world), command)
        yield Row(f"A test run after an edit, {name}", ours, by_hand, 1.3)


def take_turns(world, edit, command):
    """Return the medians of ro's runs and those by hand, in ms. `@` in `edit` is a number."""
    checkout = world.base / "by-hand"
    times = world.base / "times"
    world.run("cp", "-a", world.project, checkout).expect()
    world.run("sh", "-c", command, cwd=checkout, timeout=900).expect()
    variables = [f"{name}={value}" for name, value in world.env.items()]
    turns = []
    for number in range(EDITS):
        numbered = edit.replace("@", str(number))
        timing = shlex.join(
            ["env", "-i", *variables, sys.executable, "-c", BY_HAND, numbered, command]
        )
        turns.append(sample.step("build", shell=f"{numbered}; cd {checkout}; {timing} >> {times}"))
    agents(world, *turns)
    world.write(
        world.config_dir / "flows/edits.yaml", f"steps: [{'build, verify, ' * EDITS}report]"
    )
    run = workflow(world, "flow", "run", "edits", "edit", "--verify", command, "--yes")
    assert all(each["itemized"] and each["whole"] for each in run["test_runs"]), run["test_runs"]
    steps = [step for step in run["steps"] if step["name"].startswith("tests")][1:]
    ours = [step["ended"] - step["started"] for step in steps]
    by_hand = list(map(float, times.read_text().split()))
    assert len(ours) == len(by_hand) == EDITS
    return 1000 * statistics.median(ours), 1000 * statistics.median(by_hand)
