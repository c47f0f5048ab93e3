"""Ctrl-Z pauses all that a run started, and time spent suspended is not counted."""

import signal
import time

import psutil
import pytest

from ro.process.clock import MAX_GAP_SECONDS, Beat
from tests.process import systems
from tests.support import responses_api
from tests.support.fake import Turn
from tests.support.state import sql
from tests.support.terminal import terminal
from tests.support.world import wait_for

# One part detaches, and the other waits to be let go.
WORK = "setsid sleep 601 & touch started; until [ -e go ]; do sleep 0.05; done"


@pytest.fixture
def shell(world):
    with terminal(world, "/bin/bash", "--norc", "-i") as shell:
        yield shell


def suspend(world, shell):
    """Press Ctrl-Z once the work is under way. Returns the detached part."""
    wait_for((world.project / "started").exists)
    [detached] = wait_for(lambda: systems.running(world, "sleep", "601"))
    shell.sendcontrol("z")
    shell.expect("Stopped")
    wait_for(lambda: detached.status() == "stopped")
    return detached


def awake(world):
    """All but the terminal's shell and ro's guard.

    A parent in vfork waits for its stopped child.
    """
    states = [state for _, state in systems.states(world)]
    busy = [
        state["cmdline"] for state in states if state["status"] not in ("stopped", "disk-sleep")
    ]
    return [words for words in busy if "ro-guard" not in words and "--norc" not in words]


def exit_code(shell, command):
    shell.sendline(f"{command}; echo code=$?")
    shell.expect(r"code=(\d+)")
    return int(shell.match[1])


@pytest.mark.parametrize("system", ["", systems.MACOS], ids=["linux", "macos"])
def test_ctrl_z_pauses_the_real_codex_and_its_commands(world, shell, system):
    world.codex(responses_api.Shell(WORK), responses_api.Text("ok"))
    systems.customize(world, system)
    variables = " ".join(f"{name}='{value}'" for name, value in world.env.items())
    shell.sendline(f"{variables} ro auto task --access full")
    suspend(world, shell)
    wait_for(lambda: not awake(world), seconds=5)
    world.write("go", "")
    assert exit_code(shell, "fg") == 0
    assert not systems.running(world, "sleep", "601")


def test_bg_resumes_the_work_and_ctrl_z_works_again(world, shell):
    world.fake("codex", Turn(shell=WORK))
    shell.sendline("ro auto task")
    detached = suspend(world, shell)
    shell.sendline("fg")
    wait_for(lambda: detached.status() != "stopped")
    suspend(world, shell)
    world.write("go", "")
    assert exit_code(shell, "bg; wait %1") == 0


def test_what_was_stopped_before_stays_stopped(world, shell):
    world.fake("codex", Turn(shell=f"sleep 602 & kill -STOP $!; echo $! >pid; {WORK}"))
    shell.sendline("ro auto task")
    suspend(world, shell)
    shell.sendline("fg")
    wait_for(lambda: any("fake_cli" in " ".join(words) for words in awake(world)))
    assert psutil.Process(int(world.read("pid"))).status() == "stopped"


@pytest.mark.parametrize(
    ("command", "status"),
    [("kill %1", "cancelled"), ("kill -9 %1", "failed"), ("ro cancel", "cancelled")],
)
def test_ending_a_suspended_ro_ends_what_it_paused(world, shell, command, status):
    world.fake("codex", Turn(shell=WORK))
    shell.sendline("ro auto task")
    suspend(world, shell)
    shell.sendline(command)
    wait_for(lambda: [process.pid for process in world.processes()] == [shell.pid])
    assert sql(world, "SELECT status FROM runs") == [(status,)]


def test_the_prompt_loop_goes_on_after_ctrl_z(world, shell):
    world.fake("codex", Turn(shell=WORK, answer="first answer"), Turn(answer="second answer"))
    shell.sendline("ro")
    shell.expect("ro>")
    shell.sendline("do this")
    suspend(world, shell)
    world.write("go", "")
    shell.sendline("fg")
    shell.expect("first answer")
    shell.expect("ro>")
    shell.sendline("do that")
    shell.expect("second answer")


def test_with_no_shell_to_resume_it_ctrl_z_does_nothing(world):
    world.fake("codex", Turn(shell=WORK))
    with terminal(world, str(world.bin / "ro"), "auto", "task") as ro:
        wait_for((world.project / "started").exists)
        ro.sendcontrol("z")
        world.write("go", "")
        assert ro.finish() == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "number", [pytest.param(signal.SIGTSTP, marks=pytest.mark.slow), signal.SIGSTOP]
)
def test_time_spent_stopped_is_no_silence_and_uses_up_no_limit(world, number):
    def answer(request):
        world.write("asked", "")
        wait_for((world.project / "go").exists)
        return responses_api.Text("finished")

    world.codex(answer)
    claude = world.fake("claude")
    world.configure("idle_timeout: 5s")
    with world.start("ro", "auto", "task", "--timeout", "8s", process_group=0) as ro:
        wait_for((world.project / "asked").exists)
        ro.send_signal(number)
        time.sleep(8)
        assert psutil.Process(ro.pid).status() == "stopped"
        ro.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        world.write("go", "")
        assert (ro.communicate()[0], ro.returncode) == (b"finished\n", 0)
    assert not claude.calls


def test_a_cancel_that_another_thread_receives_still_ends_a_review(world):
    # With the signal blocked in the main thread, the system must give it to another.
    systems.customize(
        world,
        """
import concurrent.futures, signal
real = concurrent.futures.wait
def wait(*args):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return real(*args)
concurrent.futures.wait = wait
""",
    )
    codex = world.fake("codex", Turn(sleep=600))
    world.write("app.py", "x = 1\n")
    with world.start("ro", "review") as ro:
        wait_for(lambda: codex.calls)
        ro.send_signal(signal.SIGINT)
        try:
            assert ro.wait(30) == 130
        finally:
            ro.kill()


def test_the_clock_counts_short_gaps_whole_and_long_ones_as_short():
    assert Beat(at=100, counted=7).counted_by(100.25) == 7.25
    assert Beat(at=100, counted=7).counted_by(3700) == 7 + MAX_GAP_SECONDS
