from hypothesis import given, settings
from hypothesis import strategies as st

from ro.process.child import Child
from ro.process.shell import WaitingShell

ECHO = 'printf %s "$1"; exit "$2"'


@settings(max_examples=10)
@given(st.lists(st.tuples(st.text("a'\"$`\\\n é0"), st.integers(0, 255)), max_size=5))
def test_each_command_gets_its_own_output_and_exit_code(tmp_path_factory, commands):
    with Child(["/bin/sh"], tmp_path_factory.getbasetemp(), merge=True) as child:
        shell = WaitingShell(child)
        for text, code in commands:
            finished = shell.run(["sh", "-c", ECHO, "sh", text * 999, str(code)], 60)
            assert finished == (code, (text * 999).encode()[-(2**16) :].decode(errors="replace"))
            assert shell.is_reusable([])


def test_a_command_that_hangs_or_ends_the_shell_has_not_succeeded(tmp_path):
    for script, timeout, code in (("sleep 600", 0.5, None), ("kill -9 $PPID", 60, -9)):
        with Child(["/bin/sh"], tmp_path, merge=True) as child:
            shell = WaitingShell(child)
            assert shell.run(["sh", "-c", script], timeout).code == code
            assert not shell.is_reusable([])


def test_only_a_daemon_may_be_left_running(tmp_path):
    with Child(["/bin/sh"], tmp_path, merge=True) as child:
        shell = WaitingShell(child)
        assert shell.run(["sh", "-c", "sleep 600 &"], 60).code == 0
        assert shell.is_reusable(["sleep 600"]) and not shell.is_reusable(["other"])
