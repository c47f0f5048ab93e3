"""Tests written from the spec alone. They must load and fail, and are then frozen."""

import re
from functools import partial
from typing import NamedTuple

from ro.config.setting_types import Setting, parse_text, whole_number
from ro.git.trees import TreeEntry
from ro.testing import guard, verdict
from ro.testing.runner import Results
from ro.workflows import agents, staff
from ro.workflows.agents import Brief
from ro.workflows.job import Halt, Job
from ro.workflows.options import Options
from ro.workflows.steps import Outline

TEST_WRITERS = Setting(
    "test-writers", 1, whole_number(1, 8), "How many write blind tests, side by side."
)
FRAMEWORK = Setting(
    "framework", "", parse_text, "The test framework to write for; else the project's."
)
OPTIONS = (TEST_WRITERS, FRAMEWORK)

TRIES = 2
_NOT_BEHAVIOUR = re.compile(
    r"(failed on setup with \W)?((Import|ModuleNotFound|Syntax|Indentation|Name|Reference)Error)"
    r"|(Error: )*Cannot find (module|package)"
    r"|failed on setup with \Wfile "  # pytest's words for an unknown fixture
)
_PLANS = re.compile(r"(?i)memory/.*\.md|(.*/)?(plans/[^/]*|([^/]*[-_.])?plan([-_.][^/]*)?)\.md")


class Suite(NamedTuple):
    files: dict[str, TreeEntry]
    fault: str  # why it was rejected


def outline(options: Options) -> Outline:
    return Outline(
        ("tester",) * options[TEST_WRITERS],
        TRIES * options[TEST_WRITERS],
        writes=True,
        tests="needed",
    )


def run(job: Job, options: Options) -> None:
    before = job.tests.on(job.tree, "the stubs")
    verdict.require_telling(job, before)
    names = [f"test writer {number}" for number in range(1, options[TEST_WRITERS] + 1)]
    suites = agents.side_by_side(
        job, {name: partial(_write, job, options, name, before) for name in names}
    )
    files: dict[str, TreeEntry] = {}
    for name, suite in suites.items():
        if suite.fault:
            job.note(f"The tests of {name} were rejected: {suite.fault}.")
        else:
            files |= guard.beside(suite.files, files)
    tree = job.code.edit(job.tree, files)
    red = job.tests.on(tree, "the blind tests, together")
    if fault := _fault(job, files, before, red) if files else next(iter(suites.values())).fault:
        raise Halt(f"There are no usable blind tests: {fault}.")
    job.required |= {*red.passed, *red.failed}.difference(before.passed, before.failed)
    job.tree, job.frozen = tree, job.frozen | files
    job.run.say(f"Frozen: {', '.join(files)}")


def _write(job: Job, options: Options, name: str, before: Results) -> Suite:
    values = {
        "spec": job.spec,
        "stubs": job.code.changed(job.start, job.tree),
        "framework": options[FRAMEWORK],
        "number": int(name.split()[-1]),
        "writers": options[TEST_WRITERS],
    }
    suite, output = Suite({}, ""), ""
    for attempt in range(TRIES):
        told = values | {"fault": suite.fault, "output": output}
        provider = staff.choice(job.config, job.options, "tester")
        brief = Brief(
            "tests",
            "tester",
            provider,
            told,
            blind=lambda path: not _PLANS.fullmatch(path),
            timed=True,
        )
        done = agents.write(
            job, name + ", second try" * attempt, brief, job.code.edit(job.tree, suite.files)
        )
        files = agents.only_tests(job, name, done)
        red = job.tests.on(job.code.edit(job.tree, files), f"{name}, before the build")
        suite, output = Suite(files, _fault(job, files, before, red)), red.output
        if not suite.fault:
            break
    return suite


def _fault(job: Job, files: dict[str, TreeEntry], before: Results, red: Results) -> str:
    failures = [red.failed[test] for test in verdict.added_failures(before, red)]
    if not files:
        return "no new test file was written"
    if red.code is None:
        return "they do not finish"
    if broken := [
        case for case in failures if case.status == "broken" or _NOT_BEHAVIOUR.match(case.message)
    ]:
        return f"they do not load ({broken[0].name}: {broken[0].message})"
    if before.itemized and not red.itemized:
        return "they stop the test runner"
    if verdict.ran_none(before, red):
        return f"`{job.tests.command}` runs none of them"
    return "" if failures else "they pass before anything is built"
