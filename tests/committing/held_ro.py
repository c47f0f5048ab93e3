"""`ro`, held in the first silence after a command until the user has saved.

It speaks with the test through three empty files in the home folder. A sleep here is only a least
time, so a busy machine changes nothing.
"""

import sys
import time
from pathlib import Path

from ro.__main__ import main
from ro.process.child import TICK_SECONDS
from ro.runs.save_watch import MARGIN_SECONDS, SaveWatch
from tests.support.world import wait_for

BUSY = "busy"  # ro has heard that a command is running
SILENT = "silent"  # after that, it has taken the snapshot with which a silence begins
SAVED = "saved"  # the test has done what the user does
note = SaveWatch.note


def note_and_hold(watch, has_output, is_idle):
    busy, silent, saved = (Path.home() / name for name in (BUSY, SILENT, SAVED))
    note(watch, has_output, is_idle)
    if not is_idle:
        busy.touch()
    elif busy.exists() and not silent.exists() and not watch._lines_since_silence:
        time.sleep(TICK_SECONDS)  # files get their times from a coarser clock
        silent.touch()
        wait_for(saved.exists)
        time.sleep(MARGIN_SECONDS + TICK_SECONDS)
        note(watch, has_output=False, is_idle=True)


if __name__ == "__main__":
    SaveWatch.note = note_and_hold
    sys.exit(main())
