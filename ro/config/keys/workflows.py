"""The settings for workflows."""

from ro.config.setting import Setting, always, at_most, count, one_of, seconds, switch, text
from ro.providers import specs


def _role_setting(role: str, default: str, job: str) -> Setting[str]:
    doc = f"In a workflow, who {job}."
    return Setting(f"roles.{role}", default, one_of(*specs.AGENTS), doc, narrows=always)


_ROLE_SETTINGS = (
    _role_setting("planner", "claude", "plans, writes specs and splits a team's work"),
    _role_setting(
        "builder", "claude", "builds, defends against attacks and makes fixes across files"
    ),
    _role_setting("synthesizer", "claude", "resolves conflicts and merges racers"),
    _role_setting("judge", "claude", "breaks a tie between racers"),
    _role_setting("reviewer", "codex", "reviews, and rules on disputed tests"),
    _role_setting("tester", "codex", "writes blind tests"),
    _role_setting("attacker", "codex", "writes attacks"),
    _role_setting("fixer", "codex", "makes fixes of one or two files"),
)
ROLES = {setting.key.removeprefix("roles."): setting for setting in _ROLE_SETTINGS}
MAX_CALLS = Setting(
    "max_calls", 30, count(1, 1000), "Model calls for a whole workflow.", narrows=at_most
)
WORKER_TIMEOUT = Setting(
    "worker_timeout",
    600.0,
    seconds,
    "Time for each of several agents that work side by side.",
    narrows=at_most,
)
SETUP = Setting(
    "setup", "", text, "A shell command that makes a fresh copy of the project ready for its tests."
)
TEST_TIMEOUT = Setting(
    "tests.timeout", 600.0, seconds, "Time for one test run in a workflow.", narrows=at_most
)
TEST_MEMORY = Setting(
    "tests.memory",
    4096,
    count(64, 2**30),
    "Megabytes for each process of such a test run.",
    narrows=at_most,
)
TEST_SANDBOX = Setting(
    "tests.sandbox",
    True,
    switch,
    "Run a workflow's tests in Codex's sandbox or in bubblewrap, where there is one.",
    narrows=lambda project, user: project >= user,
    trustable=False,
)
TEST_PARALLEL = Setting(
    "tests.parallel",
    4,
    count(1, 32),
    "Test runs at once in a workflow, if a sandbox keeps them off the network.",
    narrows=at_most,
)
