"""However a run ends, nothing that it started is left, and its record says what happened."""

import os
import random
import signal
import time

import pytest

from tests.process import systems
from tests.support import messages_api, responses_api
from tests.support.fake import Turn
from tests.support.state import sql
from tests.support.world import wait_for

# Detached, deaf to TERM, and with a child that has dropped its environment.
STUBBORN = """(setsid sh -c 'trap "" TERM; env -i sleep 600 & touch started; wait' &); sleep 600"""


def started(world):
    wait_for((world.project / "started").exists)


def latest(world):
    return world.ro("status", "--json").expect().json


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_the_run_and_ends_its_tree(world, number):
    _, claude = world.fake("codex", Turn(shell=STUBBORN)), world.fake("claude")
    with world.start("ro", "auto", "task") as ro:
        started(world)
        ro.send_signal(number)
        assert ro.wait(60) == 130 and b"Traceback" not in ro.stderr.read()
    run = latest(world)
    assert not world.processes() and not claude.calls
    assert (run["status"], run["attempts"][0]["outcome"], run["changed_files"]) == (
        "cancelled",
        "cancelled",
        ["started"],
    )


@pytest.mark.slow
def test_the_time_limit_ends_the_tree(world):
    world.fake("codex", Turn(shell=STUBBORN))
    assert "time limit" in world.ro("auto", "task", "--timeout", "3s").expect(1).err
    assert not world.processes() and sql(world, "SELECT * FROM cooldowns") == []


@pytest.mark.slow
def test_a_running_command_excuses_silence(world):
    world.configure("idle_timeout: 2s")
    world.fake("codex", Turn(shell="sleep 3"))
    world.ro("auto", "task").expect()


def test_what_an_agent_or_a_check_leaves_running_is_ended(world):
    world.fake("codex", Turn(shell="(setsid sleep 600 &)"))
    world.ro("auto", "task", "--verify", "sleep 600 &").expect()
    assert not world.processes()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fake", "codex", "claude"])
def test_killing_ro_ends_the_tree_and_records_the_changes(world, name):
    if name == "codex":
        world.codex(
            responses_api.Shell(STUBBORN),
            responses_api.Stall(),
            settings='shell_environment_policy.inherit="core"',
        )
    elif name == "claude":
        world.claude(messages_api.ToolCall("Bash", {"command": STUBBORN}))
    else:
        world.fake("codex", Turn(shell=STUBBORN))
    with world.start("ro", "auto", "task", "--access", "full") as ro:
        started(world)
        ro.kill()
    wait_for(lambda: not world.processes())
    assert wait_for(lambda: latest(world)["changed_files"]) == ["started"]
    assert latest(world)["status"] == "failed" and "worker died" in latest(world)["error"]


@pytest.mark.slow
def test_kills_at_random_moments_leave_a_sound_store_and_no_process(world):
    world.fake("codex", Turn(write={"a": "x"}, shell="(setsid sleep 600 &)", sleep=0.1))
    began = time.monotonic()
    world.ro("auto", "task").expect()
    whole, moments = time.monotonic() - began, random.Random(5)
    for _ in range(15):
        with world.start("ro", "auto", "task") as ro:
            time.sleep(moments.uniform(0.2, 1) * whole)
            ro.kill()
    wait_for(lambda: not world.processes())
    assert sql(world, "PRAGMA integrity_check") == [("ok",)]
    assert {run["status"] for run in world.ro("history", "--json").expect().json} <= {
        "succeeded",
        "failed",
    }
    world.ro("auto", "task").expect()


def test_a_background_run_outlives_its_terminal_and_can_be_followed(world):
    world.fake(
        "codex",
        Turn(shell="touch started; while [ ! -e go ]; do sleep 0.05; done", answer="finished"),
    )
    with world.start(
        "sh", "-c", "ro auto task --background; sleep 600", start_new_session=True
    ) as shell:
        run_id = shell.stdout.readline().decode().strip()
        started(world)
        os.killpg(shell.pid, signal.SIGHUP)
    assert latest(world)["status"] == "running" and "$ touch started" in world.ro("status").out
    assert "still running" in world.ro("result").expect(3).err
    world.ro("status", "--wait", "--timeout", "0.1s").expect(3)
    with world.start("ro", "status", run_id[:4], "--wait") as follower:
        assert follower.stderr.readline()
        world.write("go", "")
        assert follower.communicate()[0] == b"finished\n" and follower.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("stuck", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_cancel_ends_the_worker_and_every_descendant(world, stuck):
    world.fake("codex", Turn(shell=STUBBORN))
    if stuck:
        systems.customize(world, systems.DEAF_TO_CTRL_C)
    run_id = world.ro("auto", "task", "--background").expect().out.strip()
    started(world)
    assert "is cancelled" in world.ro("cancel", run_id).expect().out
    wait_for(lambda: not world.processes(), seconds=5)  # the worker itself may still be exiting
    world.ro("result").expect(130)
    assert "already ended" in world.ro("cancel", run_id).expect().out


def test_a_run_can_be_cancelled_before_it_has_begun(world):
    world.fake("codex", Turn(sleep=600))
    assert (
        world.run("sh", "-c", "ro cancel --json $(ro auto task --background)")
        .expect()
        .json["status"]
        == "cancelled"
    )


def test_a_reused_pid_is_never_signalled(world):
    world.fake("codex")
    run_id = world.ro("auto", "task", "--json").json["id"]
    bystander = world.start("sleep", "600")
    sql(world, "UPDATE runs SET status = 'running', ended = NULL, pid = ?", bystander.pid)
    assert (
        world.ro("cancel", run_id, "--json").expect().json["status"] == "failed"
        and bystander.poll() is None
    )


@pytest.mark.slow
def test_fifty_parallel_runs_lose_no_record_and_leave_no_process(world):
    world.fake("codex")
    runs = [world.start("ro", f"task {number}") for number in range(50)]
    assert [(run.communicate()[0], run.returncode) for run in runs] == [(b"done\n", 0)] * 50
    history = world.ro("history", "--json", "--limit", "99").json
    assert sorted(run["title"] for run in history) == sorted(
        f"task {number}" for number in range(50)
    )
    assert {run["status"] for run in history} == {"succeeded"} and not world.processes()


@pytest.mark.slow
def test_a_signal_during_the_clean_up_does_not_cut_it_short(world):
    deaf = (
        """setsid sh -c 'trap "touch started" TERM; touch ready; while :; do sleep 0.1; done' &"""
    )
    world.fake("codex", Turn(shell=f"{deaf} until [ -e ready ]; do sleep 0.05; done"))
    with world.start("ro", "auto", "task") as ro:
        started(world)
        ro.send_signal(signal.SIGINT)
        ro.wait(60)
    assert not world.processes()
