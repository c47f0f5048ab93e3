"""Print the seconds that it takes to import and recall memory for the task on stdin."""

# What a task has loaded anyway comes before the clock starts.
import hashlib  # noqa: F401
import json  # noqa: F401
import sys
import time
from pathlib import Path

from ro import templates
from ro.config.layers import Config


def main():
    templates.render("prompts/memory/other.md")
    config = Config(Path.cwd())
    task = sys.stdin.read()
    start = time.perf_counter()
    from ro.memory import recall

    assert recall.recall_memory(config, task).passages
    print(time.perf_counter() - start)


main()
