"""Print the seconds that it takes to import and select plugins for the task on stdin."""

# What a task has loaded anyway comes before the clock starts.
import sqlite3  # noqa: F401
import sys
import time
from pathlib import Path

import platformdirs  # noqa: F401

from ro.config.layers import Config


def main():
    config = Config(Path.cwd())
    task = sys.stdin.read()
    start = time.perf_counter()
    from ro.plugins import selection

    selection.select_plugins(config, task)
    print(time.perf_counter() - start)


main()
