"""What a run started is ended even where its environment cannot be read, and nothing else
ever is.
"""

import json
import os
import re
import signal

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.process import lineage, table
from ro.process.table import ProcessEntry
from tests.process import systems
from tests.support import messages_api
from tests.support.fake import Turn
from tests.support.state import sql
from tests.support.world import wait_for

# Three orphans: in the same group, in a group of its own, and in a session whose leader has gone.
ORPHANS = "(sleep 601 &); bash -mc 'sleep 602 &'; setsid sh -c 'sleep 1; sleep 603 &'"


@pytest.fixture(params=systems.SYSTEMS)
def system(request, world):
    systems.customize(world, systems.SYSTEMS[request.param])


def python(world, code):
    return (
        world.run("python", "-c", f"from pathlib import Path\nfrom ro.process import child\n{code}")
        .expect()
        .out
    )


def test_orphans_end_with_the_run_and_a_strangers_do_not(world, system):
    check = f"{ORPHANS}; touch started; until [ -e go ]; do sleep 0.05; done"
    world.fake("codex")
    with world.start("ro", "auto", "task", "--verify", check) as ro:
        wait_for((world.project / "started").exists)
        world.run("setsid", "sh", "-c", "sleep 700 >/dev/null 2>&1 &").expect()
        assert all(systems.running(world, "sleep", seconds) for seconds in ("601", "602"))
        world.write("go", "")
        assert ro.wait(60) == 0
    assert [process.cmdline() for process in world.processes()] == [["sleep", "700"]]


@pytest.mark.parametrize("ending", ["kill", "cancel"])
def test_orphans_end_after_ro_is_killed(world, system, ending):
    world.fake("codex")
    check = f"{ORPHANS}; touch started; sleep 600"
    run_id = world.ro("auto", "task", "--background", "--verify", check).expect().out.strip()
    wait_for((world.project / "started").exists)
    worker = psutil.Process(sql(world, "SELECT pid FROM runs")[0][0])
    if ending == "kill":
        worker.kill()
        wait_for(lambda: not world.processes())
    else:
        next(process for process in worker.children() if "ro-guard" in process.cmdline()).kill()
        worker.kill()
        python(
            world,
            f"from ro.runs import lifecycle, records; lifecycle.cancel(records.get({run_id!r}))",
        )
        assert not world.processes()
    assert not list(world.state_dir.glob("processes/*"))


def test_an_orphan_is_found_whose_parent_ends_between_listing_and_reading(world):
    code = """
import psutil, subprocess
from ro.process import lineage, signals, table
script = "read go; sleep 603 >/dev/null 2>&1 &"
parent = subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True)
watcher = lineage.Watcher("mark")
with signals.children_lock:
    watcher.add(parent.pid, set())
    listed = table.pids()
    parent.communicate(b"")
    watcher._look(listed)
    print(*(table.read([pid])[pid].session == parent.pid for pid in watcher.members(parent.pid)))
"""
    assert python(world, code) == "True\n"


def test_what_the_real_claude_leaves_in_the_background_is_ended(world, system):
    loop = "nohup sh -c 'while :; do touch alive; sleep 1; done' >/dev/null 2>&1 & sleep 0.5"
    world.claude(messages_api.ToolCall("Bash", {"command": loop}), messages_api.Text("done"))
    world.ro("auto", "task", "--access", "full").expect()
    assert (world.project / "alive").exists() and not world.processes()


@pytest.mark.slow
def test_ending_one_child_spares_what_another_started(world, system):
    code = f"""
import os, psutil, time
def left():
    found = psutil.process_iter(["cwd", "cmdline"])
    ours = [p for p in found if p.info["cwd"] == os.getcwd() and p.name() == "sleep"]
    return sorted(p.info["cmdline"][1] for p in ours)
with child.Child(["sh", "-c", {ORPHANS!r}], Path.cwd()) as first:
    list(first.chunks())
    child.run(["sh", "-c", {ORPHANS.replace("60", "70")!r}], Path.cwd(), 30)
    print(*left())
print(*left())
"""
    assert python(world, code) == "601 602 603\n\n"


def test_git_that_starts_at_the_same_moment_as_a_child_is_spared(world):
    code = """
import subprocess
from ro.process import marks, tree
mark = tree.current().new_child_mark()
with child.Child(["cat"], Path.cwd(), mark), marks.passing_on_limit(*mark.copy().popitem()):
    other = subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(other.poll())
"""
    assert python(world, code) == "None\n"


def test_a_daemon_without_an_environment_is_ended(world):
    world.fake("codex", Turn(shell="env -i setsid -f sleep 600 >/dev/null 2>&1"))
    world.ro("auto", "task").expect()
    assert not world.processes()


@pytest.mark.slow
def test_ssh_agent_is_ended(world):
    world.fake("codex")
    world.ro("auto", "task", "--verify", f"ssh-agent -a {world.base}/socket >agent").expect()
    pid = int(re.search(r"PID=(\d+)", world.read("agent"))[1])
    is_alive = psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"
    if is_alive:
        os.kill(pid, signal.SIGTERM)
    assert not is_alive


@pytest.mark.parametrize("is_the_same", [True, False])
def test_a_noted_pid_counts_only_while_it_is_the_same_process(world, is_the_same):
    with world.start("sleep", "600", start_new_session=True) as process:
        entry = table.read([process.pid])[process.pid]
        noted = entry if is_the_same else entry._replace(identity=1)
        world.write(world.state_dir / "processes/RO_TREE_0", json.dumps([noted]))
        world.ro("_worker", "--died", "RO_TREE_0").expect()
        assert (process.poll() is not None) == is_the_same
        process.kill()


def test_the_number_of_a_session_that_may_have_ended_is_trusted_only_briefly():
    known = [ProcessEntry(10, 5, 10, identity=1)]
    orphan = ProcessEntry(11, 1, 10, identity=2)
    assert lineage.follow(known, {11: orphan}, is_recent=True) == {orphan}
    assert lineage.follow(known, {11: orphan}, is_recent=False) == set()


@given(
    st.lists(
        st.tuples(st.sampled_from(["fork", "fork", "setsid", "exit"]), st.integers(0, 99)),
        max_size=60,
    )
)
def test_following_finds_exactly_the_descendants_though_pids_are_reused(events):
    current = {2: ProcessEntry(2, 1, 2, 0), 3: ProcessEntry(3, 1, 3, 0)}
    ours = {2}
    known = {current[2]}
    for number, (event, choice) in enumerate(events, 1):
        if not current:
            break
        entry = list(current.values())[choice % len(current)]
        if event == "fork":
            pid = min(
                set(range(2, 200)) - {*current, *(other.session for other in current.values())}
            )
            current[pid] = ProcessEntry(pid, entry.pid, entry.session, number)
            if entry.pid in ours:
                ours.add(pid)
        elif event == "setsid":
            current[entry.pid] = entry._replace(session=entry.pid)
        else:
            del current[entry.pid]
            ours.discard(entry.pid)
            current |= {
                pid: other._replace(parent=1)
                for pid, other in current.items()
                if other.parent == entry.pid
            }
        known = lineage.follow(known, current, is_recent=True)
        assert {entry.pid for entry in known} == ours


def test_on_macos_a_process_past_the_cap_on_memory_is_ended_and_named(world):
    systems.customize(world, systems.MACOS)
    greedy = "python -c \"import time; held = b'x' * 200 * 2**20; time.sleep(600)\"; echo went on"
    output = python(
        world,
        f"print(child.run(['sh', '-c', {greedy!r}], Path.cwd(), 30, max_megabytes=100).output)",
    )
    assert re.search(r"ro ended python\S*, which held over 100 MB", output) and "went on" in output
