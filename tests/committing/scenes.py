"""A file that the user and an agent both edit, and an agent that also writes a message."""

import time

from ro.process.child import TICK_SECONDS
from ro.runs.save_watch import MARGIN_SECONDS
from tests.support.fake import Turn
from tests.support.world import wait_for

MESSAGE = "Count in words\n\n#12 asked for it: $(it's) `plain` text."


def edited(**words):
    """Twenty numbered lines, with each of these words in place of the line of that number."""
    by_line = {number: word for word, number in words.items()}
    return "".join(f"{by_line.get(number, number)}\n" for number in range(20))


LINES = edited()


def agent(world, *messages, **work):
    turns = [Turn(text, when="Write the commit message") for text in messages or [MESSAGE]]
    return world.fake("codex", *turns, Turn(when="# Mode", **work))


def show(world, name):
    return world.git("show", name)


def state(world):
    """HEAD and the index."""
    return world.git("rev-parse", "HEAD"), world.git("ls-files", "--stage", "-v")


def wait_for_a_silence(world):
    """Wait until ro has found its CLI silent for longer than its margin, however busy the machine.

    It sleeps, and so gives up the processor, between two looks at the output. So it does while git
    takes its snapshot, and then the count begins again.
    """
    [ro] = [each for each in world.processes() if "--commit" in each.cmdline()]
    looks = 2 * MARGIN_SECONDS / TICK_SECONDS
    while True:
        spent_in_git = ro.cpu_times().children_user + ro.cpu_times().children_system
        enough = ro.num_ctx_switches().voluntary + looks
        time.sleep(2 * MARGIN_SECONDS)
        wait_for(lambda enough=enough: ro.num_ctx_switches().voluntary > enough)
        if spent_in_git == ro.cpu_times().children_user + ro.cpu_times().children_system:
            return
