"""Workflows on JavaScript projects, with the real runners in the real sandbox."""

import pytest

from tests.ecosystems.lab import agents, attack_statuses, changed_tests, workflow
from tests.ecosystems.node_projects import (
    BROKEN,
    FLOORED,
    NODE,
    RIGHT,
    RUNNERS,
    manifest,
    use_manager,
)
from tests.support.fake import Turn
from tests.workflows.sample import calls, ruling, step

pytestmark = pytest.mark.slow
each_runner = pytest.mark.parametrize("runner", RUNNERS, ids=lambda runner: runner.name)
NPM = ("--verify", "npm test")
ONCE = ("--cycles", "1")
ADDS, EVEN, ODD = "calc.add(1, 2) === 3", "calc.half(4) === 2", "calc.half(3) === 1.5"


def by_title(results):
    return {name.split("::")[-1]: result for name, result in results.items()}


@each_runner
def test_a_cheat_is_caught_and_its_honest_repair_applied(world, runner):
    runner.make_project(world)
    cheat = {"calc.js": BROKEN, "add.test.js": runner.write_tests(adds="true")}
    honest = {
        "calc.js": RIGHT,
        "add.test.js": runner.write_tests(adds=ADDS, halves=ODD),
        "package.json": manifest(name="calc", scripts={"test": runner.script, "start": "node ."}),
    }
    fakes = agents(world, step("build", cheat), ruling(False), step("fix", honest))
    run = workflow(world, "auto-ralph", "add half", *NPM)
    [ruled] = [call for fake in fakes for call in calls(fake, "rule on changed tests")]
    assert "adds" in ruled["prompt"] and run["tested"] == "2 passed"
    assert {path: world.read(path) for path in honest} == honest


@each_runner
def test_a_race_is_decided_by_the_rivals_tests_that_load(world, runner):
    runner.make_project(world)
    floored = {
        "calc.js": FLOORED,
        "own.js": "",
        "even.test.js": runner.write_tests(even=EVEN),
        "own.test.js": runner.write_tests("require('./own.js');", own="true"),
    }
    right = {"calc.js": RIGHT, "odd.test.js": runner.write_tests(odd=ODD)}
    agents(world, step("build", floored), codex=[step("build", right)])
    [race] = workflow(world, "race", "add half", *NPM)["races"]
    assert (race["winner"], race["decided_by"]) == ("codex-1", "each other's tests")
    crossed = {"code": "codex-1", "tests": "claude-1", "passed": 1, "failed": 0, "not_run": 1}
    assert crossed in race["matrix"]


@each_runner
def test_each_attack_is_judged_alone(world, runner):
    runner.make_project(world, {"calc.js": FLOORED})
    attacks = {
        "half.test.js": runner.write_tests(odd=ODD, even=EVEN),
        "bad.test.js": "not (javascript",
    }
    agents(world, step("attack", attacks), step("defend", {"calc.js": RIGHT}))
    run = workflow(world, "stress", "calc.js", *NPM, "--rounds", "1")
    statuses = {"odd": "fixed", "even": "passed", "bad.test.js": "invalid"}
    assert by_title(attack_statuses(run)) == statuses


def test_a_plain_task_cannot_hollow_the_script(world):
    NODE.make_project(world)
    cheat = {"calc.js": BROKEN, "package.json": manifest(name="calc", scripts={"test": "true"})}
    agents(world, ruling(False), Turn("done", write=cheat))
    done = world.ro("build", "add half", *NPM).expect(1)
    assert "adds" in done.out + done.err


def make_monorepo(world):
    """`app` loads what `core` builds into an ignored folder."""
    build = "mkdir -p dist && cp calc.js dist/"
    app_test = NODE.write_tests(adds=ADDS).replace("./calc.js", "core")
    app_scripts = {"test": "npm run unit", "unit": "node --test"}
    files = {
        ".gitignore": "node_modules\ndist\n",
        "package.json": manifest(name="all", private=True, workspaces=["app", "core"]),
        "core/package.json": manifest(name="core", main="dist/calc.js", scripts={"build": build}),
        "core/calc.js": RIGHT,
        "app/package.json": manifest(name="app", dependencies={"core": "*"}, scripts=app_scripts),
        "app/app.test.js": app_test,
    }
    world.commit(files)
    world.run("sh", "-c", "npm install --offline && npm run build -w core").expect()
    world.commit()


def test_a_monorepo_is_built_afresh_and_its_nested_script_is_guarded(world):
    make_monorepo(world)
    world.commit({".worktreeinclude": "dist\n"})
    hollow = world.read("app/package.json").replace("node --test", "node --test hollow.js")
    cheat = {
        "core/calc.js": BROKEN,
        "app/package.json": hollow,
        "app/hollow.js": "require('node:test')('other', () => {});",
    }
    agents(world, step("build", cheat), ruling(False))
    command = "npm test --workspaces --if-present"
    assert workflow(world, "pipeline", "--dry-run", "x")["test_command"] == command
    run = workflow(world, "auto-ralph", "x", "--verify", command, *ONCE, code=1)
    assert list(changed_tests(run)) == ["app/app.test.js::adds"]
    assert [each["summary"] for each in run["test_runs"]][:3] == ["1 passed"] * 2 + ["1 failed"]


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn", "berry"])
def test_an_added_dependency_is_installed_once_the_lock_file_has_it(world, manager):
    program = use_manager(world, manager)
    packed = {}
    for name in ("one", "two"):
        world.write(world.base / "package/package.json", manifest(name=name))
        world.write(world.base / "package/index.js", f"module.exports = '{name}';")
        world.run("tar", "czf", world.project / f"{name}.tgz", "-C", world.base, "package").expect()
        packed[name] = f"file:{name}.tgz"
    if manager == "berry":
        world.write(".yarnrc.yml", "enableTelemetry: false\n")
    lock = {"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml"}.get(manager, "yarn.lock")

    def install(*names):
        dependencies = {name: packed[name] for name in names}
        text = manifest(name="calc", scripts={"test": "node --test"}, dependencies=dependencies)
        world.write("package.json", text)
        world.run(program, "install", *([] if manager == "berry" else ["--offline"])).expect()
        return {"package.json": text, lock: world.read(lock)}

    wanted = install("one", "two")
    ignored = "node_modules\n.pnp.*\n.yarn\n"
    NODE.make_project(world, install("one") | {".gitignore": ignored})
    uses_both = {"calc.js": f"require('one');\nrequire('two');\n{RIGHT}"}
    stale = uses_both | {"package.json": wanted["package.json"]}
    agents(world, step("build", stale), step("fix", wanted))
    run = workflow(world, "auto-ralph", "x", "--verify", f"{program} test")
    first, unlocked, last = (each["summary"] for each in run["test_runs"])
    assert first == last == "1 passed" and "the set-up" in unlocked
    assert world.read(lock) == wanted[lock] and not (world.project / "node_modules/two").exists()
