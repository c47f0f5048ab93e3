"""The settings for project memory."""

import os

from ro.config.setting import Setting, at_most, count, list_of, one_of, switch, text


def leads_out(source: str) -> bool:
    """Whether a path in `memory.sources` points outside the project."""
    return source.startswith(("/", "~")) or os.path.normpath(source).split("/")[0] == ".."


MODE = Setting(
    "memory.mode",
    "deterministic",
    one_of("deterministic", "auto"),
    "deterministic: only the project's files. auto: Claude keeps its own memory too.",
    env=("RO_CLAUDE_MEMORY_MODE",),
    narrows=lambda project, user: project in (user, "deterministic"),
)
BUDGET = Setting(
    "memory.budget",
    16384,
    count(1024, 2**20),
    "Bytes of the project's memory in a prompt.",
    narrows=at_most,
)
SOURCES: Setting[tuple[str, ...]] = Setting(
    "memory.sources",
    (),
    list_of(text),
    "Files and folders to read besides memory/, such as docs/adr. A project's must lie inside it.",
    narrows=lambda project, user: not any(map(leads_out, project)),
    trustable=False,
)
AUTO_INIT = Setting(
    "memory.auto_init",
    True,
    switch,
    "Whether the first task that changes files does `ro init` in a project with no "
    "instructions or memory.",
    env=("RO_AUTO_INIT",),
    narrows=at_most,
)
