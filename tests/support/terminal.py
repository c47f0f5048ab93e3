"""Running a command on a real terminal of 80 columns."""

import pexpect


class Terminal(pexpect.spawn):
    def finish(self):
        """Wait for the end and return the exit code.

        `before` then holds the rest of the screen's text.
        """
        self.expect(pexpect.EOF)
        return self.wait()


def terminal(world, program, *args, env=None):
    env = world.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {})
    shown = Terminal(
        program, list(args), 60, cwd=world.project, env=env, encoding="utf-8", dimensions=(24, 80)
    )
    shown.delaybeforesend = None
    return shown
