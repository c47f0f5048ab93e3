"""What the real Vitest, Jest and `node --test` report, and how they obey a choice of tests."""

import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.ecosystems.base import ChosenTests, SuiteRun, UnreadableReport, Workspace
from ro.ecosystems.node import ECOSYSTEM
from ro.ecosystems.node import reports as node_reports
from ro.testing import reports
from tests.ecosystems.node_projects import CALC, JEST, NODE, RUNNERS, VITEST, manifest, use_manager

each_runner = pytest.mark.parametrize("runner", RUNNERS, ids=lambda runner: runner.name)
NESTED = """\
describe('group', () => {
  test('fails', () => { throw new TypeError('the cause'); });
  test.skip('waits', () => {});
});
test('guesses', () => calc.absent());
test('finds a fault', () => calc.faulty());
test('starts a runner', () => {
  const env = {...process.env, NODE_TEST_CONTEXT: undefined};
  require('child_process').execSync('node --test inner.js', {env});
});
"""


@pytest.fixture
def world(world, monkeypatch):
    """The reader takes a lock, which must be in the scratch home too."""
    for name, value in world.env.items():
        if name == "HOME" or name.startswith("XDG_"):
            monkeypatch.setenv(name, value)
    return world


def run_suite(world, command="npm test", chosen=None):
    """Run a command as ro does, without a copy or a sandbox. Return its results by name."""
    scratch = Path(tempfile.mkdtemp(dir=world.base, prefix="a run "))
    workspace = Workspace(world.project, world.project, world.base / "caches")
    folders = [scratch / "reports", scratch / "bin"]
    for folder in folders:
        folder.mkdir()
    run = SuiteRun(command, workspace, world.env, *folders, scratch / "output", chosen)
    done = world.run("sh", "-c", command, env=reports.build_variables(run))
    print(done.out, done.err)
    cases = node_reports.read_results(run)
    assert cases is not None
    return done, {case.name: case for case in cases}


def list_statuses(cases):
    return {name: case.status for name, case in cases.items()}


@pytest.mark.slow
@each_runner
def test_each_test_is_reported_and_files_can_be_chosen(world, runner):
    files = {
        "mixed.test.js": runner.write_tests(NESTED),
        "calc.js": f"{CALC}exports.faulty = () => exports.absent();\n",
        "bad.test.js": "require('./absent.js');\n",
        "inner.js": "require('node:test')('inner', () => {});\n",
        "package.json": manifest(
            scripts={"test": "npm run unit", "unit": f"{runner.script} --watch"}
        ),
    }
    runner.make_project(world, files)
    add, mixed = ("", "") if runner is NODE else ("add.test.js::", "mixed.test.js::")
    done, cases = run_suite(world)
    assert list_statuses(cases) == {
        f"{add}adds": "passed",
        f"{mixed}group::fails": "failed",
        f"{mixed}group::waits": "skipped",
        f"{mixed}starts a runner": "passed",
        f"{mixed}guesses": "failed",
        f"{mixed}finds a fault": "failed",
        "bad.test.js": "broken",
    }
    [missing_name] = ECOSYSTEM.missing_name_errors
    assert re.match(missing_name, cases[f"{mixed}guesses"].message)
    assert not re.match(missing_name, cases[f"{mixed}finds a fault"].message)
    assert done.code == 1 and "the cause" in done.out + done.err
    assert cases[f"{mixed}group::fails"].message == "TypeError: the cause"
    assert "absent.js" in cases["bad.test.js"].message

    done, alone = run_suite(world, chosen=ChosenTests([cases[f"{add}adds"]]))
    assert (done.code, list(alone)) == (0, [f"{add}adds"])
    done, none = run_suite(world, chosen=ChosenTests(files=["inner.js"]))
    assert (done.code, none) == (0, {})


@pytest.mark.slow
@each_runner
def test_a_test_that_ends_the_process_is_no_success(world, runner):
    body = "test('exits', () => new Promise(go => setTimeout(go, 50)).then(() => process.exit(0)));"
    runner.make_project(world, {"add.test.js": runner.write_tests(body)})
    _, cases = run_suite(world)
    assert [(name.split("::")[-1], case.status) for name, case in cases.items()] == [
        ("exits", "failed")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("runner", [JEST, VITEST], ids=lambda runner: runner.name)
def test_own_reporters_stay_and_no_snapshot_is_written(world, runner):
    write = "() { require('fs').writeFileSync('own.txt', 'ran'); }"
    vitest = "{globals: true, reporters: ['dot', './own.cjs']}"
    files = {
        "own.cjs": f"module.exports = class {{ onRunStart{write} onInit{write} }};",
        "jest.config.js": "module.exports = {bail: 1, reporters: ['default', './own.cjs']};",
        "vitest.config.mjs": f"export default {{test: {vitest}}};",
        "snap.test.js": "test('snap', () => expect(1).toMatchSnapshot());",
    }
    runner.make_project(world, files)
    _, cases = run_suite(world, "NODE_OPTIONS=--no-warnings npm test -- -u")
    assert list_statuses(cases) == {"add.test.js::adds": "passed", "snap.test.js::snap": "failed"}
    assert world.git("status", "--porcelain") == "?? own.txt\n"


def test_a_title_in_a_second_file_renames_no_test(world):
    NODE.make_project(world)
    run_suite(world, "node --test")
    world.write("a.test.js", NODE.write_tests(adds="false"))
    done, cases = run_suite(world, "node --test --test-reporter tap")
    assert list_statuses(cases) == {"adds": "passed", "a.test.js::adds": "failed"}
    assert "TAP version" in done.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("npm", "npm test --workspaces"),
        ("pnpm", "pnpm --recursive --workspace-concurrency=1 test"),
        ("yarn", "yarn workspace a test; yarn workspace b test"),
    ],
)
def test_each_package_is_reported_though_it_replaces_node_options(world, manager, command):
    use_manager(world, manager)
    world.write("package.json", manifest(private=True, workspaces=["packages/*"]))
    if manager == "pnpm":
        world.write("pnpm-workspace.yaml", "packages:\n  - packages/*\n")
    for name, body in (("a", "throw 1"), ("b", "")):
        scripts = {"test": "NODE_OPTIONS=--no-warnings node --test"}
        world.write(f"packages/{name}/package.json", manifest(name=name, scripts=scripts))
        world.write(f"packages/{name}/x.test.js", f"require('node:test')('x', () => {{{body}}});")
    done, cases = run_suite(world, command)
    expected = {"packages/a/x.test.js::x": "failed", "packages/b/x.test.js::x": "passed"}
    assert list_statuses(cases) == expected
    assert done.code or manager == "yarn"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["pnpm test", "pnpm --recursive test"])
def test_pnpm_keeps_the_exit_code_of_a_nested_script(world, command):
    use_manager(world, "pnpm")
    scripts = {"test": "node --test && pnpm run lint", "lint": "false"}
    NODE.make_project(world, {"package.json": manifest(scripts=scripts)})
    done, cases = run_suite(world, command)
    assert (done.code, list_statuses(cases)) == (1, {"adds": "passed"})


@given(st.lists(st.text()), st.text(), st.data())
def test_a_report_is_read_whole_or_not_at_all(titles, message, data):
    row = ["a.test.js", titles, "failed", message, True, False]
    content = f"{json.dumps(row, ensure_ascii=False)}\nend".encode()
    assert list(map(list, node_reports.parse_report(content))) == [row]
    with pytest.raises(UnreadableReport):
        node_reports.parse_report(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(UnreadableReport):
        node_reports.parse_report(b"[1]\n" + content)
