"""Where copies lie, and tests that start a server."""

import json
import sys

import pytest

from tests.ecosystems.lab import agents, workflow
from tests.workflows.sample import PYTEST, RIGHT, TASK, both, review, step

SERVING = """\
import socket


def test_port():
    server = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(server.getsockname())
"""
# Keeps its profile and its parameter, and runs the command.
SANDBOX_EXEC = 'printf "%s\\n%s" "$2" "$4" > "$TMPDIR/profile"; shift 4; exec "$@"'


def test_copies_have_no_space_in_their_path_where_the_state_folder_has_one(project):
    project.env["RO_STATE_DIR"] = str(project.home / "Library/Application Support/ro")
    project.commit({"Makefile": "test:\n\tsh $(CURDIR)/check.sh\n", "check.sh": "true\n"})
    codex, claude = both(project, step("build", {"calc.py": RIGHT}), review())
    project.ro("auto-ralph", TASK, "--verify", "make test").expect()
    assert [call["cwd"] for call in codex.calls + claude.calls if " " in call["cwd"]] == []


@pytest.mark.skipif(sys.platform != "linux", reason="network namespaces exist only there")
@pytest.mark.slow
def test_a_new_test_may_start_a_server_with_codex_alone(project):
    agents(project, step("build", {"tests/test_port.py": SERVING}))
    project.uninstall("bwrap")
    run = workflow(project, "auto-ralph", TASK, *PYTEST)
    assert [(each["summary"], each["sandbox"]) for each in run["test_runs"]] == [
        ("1 passed", "Codex's sandbox and no network"),
        ("2 passed", "Codex's sandbox and no outside network"),
    ]


@pytest.mark.slow
def test_on_macos_the_profile_opens_loopback_but_not_the_servers_that_are_there(project):
    project.uninstall("bwrap")
    project.program("sandbox-exec", SANDBOX_EXEC)
    project.program("netstat", "echo 'tcp4  0  0  127.0.0.1.5432   *.*   LISTEN'")
    project.commit({"vault/a.txt": ""})
    closed = f"permissions.m.filesystem.{json.dumps(str(project.project / 'vault'))} = 'deny'"
    project.write(project.home / ".codex/config.toml", f"default_permissions = 'm'\n{closed}")
    project.fake("claude", step("build", {"tests/test_port.py": SERVING}), review())
    run = workflow(project, "auto-ralph", TASK, *PYTEST)
    assert run["test_runs"][-1]["sandbox"] == "sandbox-exec and no outside network"
    *rules, parameter = project.read(project.base / "tmp/profile").splitlines()
    assert rules[-5] == "(deny network*)" and "localhost:*" in rules[-3]
    assert rules[-1] == '(deny network-outbound (remote ip "localhost:5432"))'
    assert '(string-append (param "COPY") "/vault")' in rules[-6]
    assert parameter.startswith(f"COPY={project.state_dir}/copies/")


@pytest.mark.slow
@pytest.mark.parametrize("leftover", ["", "sleep 600 & "])
def test_a_sandbox_stays_open_unless_a_test_leaves_a_process_in_it(project, leftover):
    agents(project, step("build", {"calc.py": RIGHT}))
    seen = project.base / "tmp/seen"
    command = f"{leftover}cut -d' ' -f22 /proc/1/stat >> {seen}"
    workflow(project, "auto-ralph", TASK, "--verify", command)
    starts = seen.read_text().split()
    assert (len(starts), len(set(starts))) == (2, 2 if leftover else 1)
    assert not project.processes()
