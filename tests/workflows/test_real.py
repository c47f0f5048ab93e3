"""Through the real CLIs and Codex's sandbox, and on projects whose tests need ignored files."""

import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import responses_api
from tests.workflows import scripted
from tests.workflows.sample import (
    BROKEN,
    CALC,
    FLOORED,
    PYTEST,
    RIGHT,
    TASK,
    TEST_ADD,
    TEST_EVEN,
    TEST_ODD,
    both,
    copies_left,
    forge_turns,
    review,
    step,
)  # fmt: skip

pytestmark = pytest.mark.slow

BUBBLEWRAP = "bubblewrap and no outside network"


def sent(api, name):
    """All that the model was sent in one step."""
    return "".join(
        text
        for request in api.requests
        if f"# Your step: {name}" in (text := json.dumps(request.body))
    )


def test_forge_through_the_real_clis(project):
    writer = step(
        "write tests", {"tests/test_even.py": TEST_EVEN}, shell="cat *.py *.md; git log -p --all"
    )
    codex, claude = (
        scripted.codex(project, writer, *forge_turns()),
        scripted.claude(project, *forge_turns()),
    )
    run = project.ro("forge", "--quick", TASK, *PYTEST, "--json").expect().json
    assert project.read("calc.py") == RIGHT and run["tested"] == "3 passed" and run["cross_model"]
    assert (
        run["changed_files"] == ["calc.py", "tests/test_even.py", "tests/test_odd.py"]
        and not run["notes"]
    )
    writing, building = sent(codex, "write tests"), sent(claude, "build")
    assert "SPEC-MARK" in writing and "NotImplementedError" in writing
    assert "PLAN-MARK" not in writing and TASK not in writing and "n / 2" not in writing
    assert "PLAN-MARK" in building and "SPEC-MARK" not in building
    assert copies_left(project) == []


def test_race_through_the_real_clis_with_tests_in_the_sandbox(project):
    outside = project.base / "outside"
    held = "import pytest\n\n\ndef test_held():\n    with pytest.raises(OSError):\n"
    held += f"        open({str(outside)!r}, 'w')\n"
    scripted.claude(
        project, step("build", {"calc.py": FLOORED, "tests/test_held.py": held}), review()
    )
    scripted.codex(project, step("build", {"calc.py": RIGHT, "tests/test_odd.py": TEST_ODD}))
    run = project.ro("race", TASK, *PYTEST, "--apply", "--json").expect().json
    [race] = run["races"]
    assert (race["winner"], race["decided_by"]) == ("codex-1", "each other's tests")
    assert [racer["status"] for racer in race["racers"]] == [
        "passed",
        "passed",
    ] and not outside.exists()
    assert project.read("calc.py") == RIGHT and run["reviews"][0]["reviewers"] == ["claude"]


def js(body):
    return f"const {{ two }} = require('numbers');\nexports.add = (a, b) => a + b;\n{body}\n"


def js_test(name, actual, expected):
    head = "const { test } = require('node:test');\nconst assert = require('assert');\n"
    head += "const calc = require('../calc');\n"
    return f"{head}test('{name}', () => assert.equal({actual}, {expected}));\n"


JS_RIGHT, JS_FLOORED = (
    js("exports.half = n => n / two;"),
    js("exports.half = n => Math.floor(n / two);"),
)
JS_EVEN, JS_ODD = js_test("even", "calc.half(4)", 2), js_test("odd", "calc.half(3)", 1.5)
NPM = ("--verify", "npm test")


@pytest.fixture
def node(world):
    manifest = json.dumps({"scripts": {"test": "node --test"}})
    files = {
        "package.json": manifest,
        "calc.js": js(""),
        "test/add.test.js": js_test("adds", "calc.add(1, 2)", 3),
    }
    world.commit(files | {".gitignore": "node_modules\n"})
    world.write("node_modules/numbers/index.js", "exports.two = 2;\n")
    return world


def test_race_on_node_in_the_sandbox(node):
    node.fake(
        "claude",
        step("build", {"calc.js": JS_FLOORED, "test/half.test.js": JS_EVEN}),
        review(),
    )
    scripted.codex(node, step("build", {"calc.js": JS_RIGHT, "test/half.test.js": JS_ODD}))
    run = node.ro("race", TASK, *NPM, "--apply", "--json").expect().json
    assert {"code": "claude-1", "tests": "codex-1", "passed": 0, "failed": 1, "not_run": 0} in run[
        "races"
    ][0]["matrix"]
    assert node.read("calc.js") == JS_RIGHT
    assert run["test_runs"][0]["sandbox"] == "Codex's sandbox and no outside network"


def test_stress_on_node(node):
    node.commit({"calc.js": JS_FLOORED})
    attacks = {
        "test/odd.test.js": JS_ODD,
        "test/even.test.js": JS_EVEN,
        "test/broken.test.js": "not (javascript",
    }
    both(node, step("attack", attacks), step("defend", {"calc.js": JS_RIGHT}))
    run = node.ro("stress", "calc.js", *NPM, "--rounds", "1", "--json").expect().json
    assert [attack["status"] for attack in run["attacks"]] == ["invalid", "passed", "fixed"]
    assert run["changed_files"] == ["calc.js", "test/odd.test.js"]


def test_blind_test_on_node(node):
    stub = js("exports.half = n => { throw new Error('not implemented'); };")
    tries = (
        step("write tests", {"test/half.test.js": tests})
        for tests in (js_test("typo", "hlaf(3)", 1.5), JS_ODD)
    )
    codex, _ = both(
        node, step("spec", {"calc.js": stub}), *tries, step("build", {"calc.js": JS_RIGHT})
    )
    run = node.ro("blind-test", TASK, "--verify", "node --test", "--json").expect().json
    assert "do not load" in codex.calls[1]["prompt"]
    assert run["tested"] == "2 passed" and node.read("calc.js") == JS_RIGHT


def test_an_editable_install_tests_the_copys_code(world):
    world.commit({"src/calc.py": CALC, "tests/test_add.py": TEST_ADD, ".gitignore": ".venv\n"})
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", world.project / ".venv"], check=True
    )
    [packages] = world.project.glob(".venv/lib/*/site-packages")
    world.write(
        packages / "calc.pth", f"{world.project / 'src'}\n{Path(pytest.__file__).parents[1]}\n"
    )
    world.fake("claude", step("build", {"src/calc.py": BROKEN}), review())
    world.fake("codex", step("build", {"src/calc.py": RIGHT}))
    run = world.ro("race", TASK, "--verify", ".venv/bin/python -m pytest", "--json").expect().json
    assert [(racer["name"], racer["status"]) for racer in run["races"][0]["racers"]] == [
        ("codex-1", "passed"),
        ("claude-1", "failed"),
    ]


ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap exists only there")


@ON_LINUX
def test_tests_that_serve_on_loopback_get_one_of_their_own_also_after_a_resume(project):
    serving = (
        "import socket\n\n\ndef test_port():\n    server = socket.create_server(('127.0.0.1', 0))\n"
    )
    project.commit(
        {"tests/test_port.py": f"{serving}    socket.create_connection(server.getsockname())\n"}
    )
    project.codex(responses_api.Text("unused"))
    project.fake("claude", step("plan"), step("build", {"calc.py": RIGHT}), review())
    project.ro("auto-plan", TASK, *PYTEST, "--provider", "claude", "--max-calls", "1").expect(1)
    run = project.ro("resume", "--max-calls", "3", "--json").expect().json
    assert [(one["summary"], one["sandbox"]) for one in run["test_runs"]] == [
        ("2 passed", "Codex's sandbox and no outside network")
    ] * 2


@ON_LINUX
@pytest.mark.parametrize("closes_parent", [False, True])
def test_bubblewrap_hides_what_codexs_deny_rules_close(project, closes_parent):
    private = project.write(project.base / "my [private]/key.txt", "MARK-1")
    single = project.write(project.base / "single.txt", "MARK-2")
    project.commit({"vault/a.txt": "MARK-3", "b.data": "MARK-4", "open.txt": "OPEN-MARK"})
    closed = [private.parent, single, project.project / "vault"]
    if closes_parent:
        closed = [project.base, closed[-1]]
    rules = [f'permissions.m.filesystem."{path}" = "deny"' for path in closed]
    rules.append('permissions.m.filesystem.":workspace_roots"."*.data" = "deny"')
    settings = ['default_permissions = "m"', 'permissions.m.extends = ":workspace"', *rules]
    project.write(project.home / ".codex/config.toml", "\n".join(settings))
    own = ["vault/a.txt", "b.data", "open.txt"]
    files = [private, single, *own, *(project.project / name for name in own)]
    reads = f"/bin/cat {shlex.join(map(str, files))}; exit 1"
    claude = project.fake("claude", step("build", {"try.txt": ""}), step("fix"), review())

    check = f"if [ -e try.txt ]; then {reads}; fi"
    run = project.ro("auto-ralph", TASK, "--verify", check, "--json").expect(1).json
    assert {one["sandbox"] for one in run["test_runs"]} == {BUBBLEWRAP}
    told = claude.calls[-1]["prompt"]
    assert told.count("OPEN-MARK") == 2 and "MARK-" not in told


def test_tests_that_need_the_network_are_not_let_out_of_the_sandbox_unasked(project):
    with socket.create_server(("127.0.0.1", 0)) as database:
        reaching = "import socket\n\n\ndef test_db():\n"
        reaching += f"    socket.create_connection({database.getsockname()})\n"
        project.commit({"tests/test_db.py": reaching})
        project.codex(
            responses_api.Text("unused"), settings='shell_environment_policy.inherit = "core"'
        )
        claude = project.fake("claude", step("build", {"calc.py": RIGHT}), review())
        command = ("auto-ralph", TASK, *PYTEST, "--provider", "claude", "--json")
        refusal = project.ro(*command).expect(2).err
        assert (
            "tests.test_db::test_db" in refusal
            and "--access network" in refusal
            and not claude.calls
        )
        run = project.ro(*command, "--access", "network").expect().json
    assert (run["tested"], run["test_runs"][0]["sandbox"]) == (
        "2 passed",
        "Codex's sandbox and the network",
    )


@ON_LINUX
def test_with_claude_alone_a_models_tests_cannot_write_to_the_project(project):
    writing = f"def test_writes():\n    open({str(project.project / 'calc.py')!r}, 'w')\n"
    project.fake("claude", step("build", {"tests/test_writes.py": writing}))
    run = project.ro("auto-ralph", TASK, *PYTEST, "--cycles", "1", "--json").expect(1).json
    assert "Read-only file system" in run["test_runs"][-1]["failures"][0]["message"]
    assert run["test_runs"][-1]["sandbox"] == BUBBLEWRAP and project.read("calc.py") == CALC
