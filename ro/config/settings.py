"""Every setting that ro has. `all_settings` is the table, in the order that `ro config` shows."""

import math
import os
from functools import cache
from typing import Any

from ro.config.setting_types import (
    Dollars,
    Setting,
    always,
    at_most,
    list_of,
    never,
    one_of,
    parse_dollars,
    parse_names_of_mapping,
    parse_seconds,
    parse_switch,
    parse_text,
    whole_number,
)
from ro.providers import specs


@cache
def all_settings() -> dict[str, Setting[Any]]:
    """The settings by key."""
    table: list[Setting[Any]] = [
        GATE_TIMEOUT,
        MEMORY_MODE,
        MEMORY_BUDGET,
        MEMORY_SOURCES,
        AUTO_INIT,
        PLUGINS_LOAD,
        PLUGINS_OFFER,
        PLUGINS_BUDGET,
        MCP_SERVERS,
        PROVIDERS,
        *BINARY.values(),
        *MODEL.values(),
        *EFFORT.values(),
        *ARGUMENTS.values(),
        FAIL_ON,
        REVIEW_MAX_CALLS,
        CALL_TIMEOUT,
        *REVIEW_MODEL.values(),
        EXCLUDE,
        ACCESS,
        VERIFY,
        RETRIES,
        TIMEOUT,
        MAX_COST,
        RESERVE,
        WAIT_FOR_RESET,
        MAX_WAIT,
        IDLE_TIMEOUT,
        PATIENCE,
        PARALLEL,
        *ROLES.values(),
        WORKFLOW_MAX_CALLS,
        WORKER_TIMEOUT,
        SETUP,
        TEST_TIMEOUT,
        TEST_MEMORY,
        TEST_SANDBOX,
        TEST_PARALLEL,
    ]
    return {setting.key: setting for setting in table}


EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")


def parse_provider_list(value: object) -> tuple[str, ...]:
    names = list_of(one_of(*specs.NAMES))(value)
    if not names:
        raise ValueError("expected at least one provider")
    return names


def parse_effort(value: object) -> str:
    if value == "":
        return ""
    return one_of(*EFFORTS)(value)


def parse_percent(value: object) -> int:
    return whole_number(0, 100)(str(value).strip().removesuffix("%"))


def parse_model_name(value: object) -> str:
    name = parse_text(value)
    if name.startswith("-") or not name.isprintable():
        raise ValueError("expected the name of a model")
    return name


def parse_arguments(value: object) -> tuple[str, ...]:
    """Parse a YAML list, or text that is split as a shell would."""
    import shlex

    words = shlex.split(value) if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not all(isinstance(w, str | int) for w in words):
        raise ValueError("expected a list of arguments")
    arguments = tuple(map(str, words))
    if arguments and (not arguments[0].startswith("-") or "\0" in "".join(arguments)):
        raise ValueError("expected options, such as --name value")
    return arguments


PROVIDERS: Setting[tuple[str, ...]] = Setting(
    "providers",
    specs.DEFAULTS,
    parse_provider_list,
    "The providers that may be used, in the order that tasks try them. "
    "A project can narrow the list, never add to it.",
    env=("RO_PROVIDERS",),
    narrows=lambda project, user: set(project) <= set(user),
    trustable=False,
)
BINARY = {
    name: Setting(
        f"binary.{name}",
        "",
        parse_text,
        f"The path of `{name}`.",
        env=(f"RO_{name.upper()}_BIN",),
        trustable=False,
    )
    for name in specs.NAMES
}
MODEL = {
    name: Setting(f"model.{name}", "", parse_model_name, f"The model for {name}; else its own.")
    for name in specs.NAMES
}
EFFORT = {
    name: Setting(f"effort.{name}", "", parse_effort, f"Reasoning effort for {name}; else its own.")
    for name in specs.NAMES
}
ARGUMENTS: dict[str, Setting[tuple[str, ...]]] = {
    name: Setting(
        f"arguments.{name}",
        (),
        parse_arguments,
        f"Further options for `{name}` when it works; never for a review. A project cannot set it.",
        trustable=False,
    )
    for name in specs.AGENTS
}


ACCESS_LEVELS = ("read", "write", "network", "full")

ACCESS = Setting(
    "access",
    "write",
    one_of(*ACCESS_LEVELS),
    "What an agent may do: read, write, network or full. A project can only lower it.",
    narrows=lambda project, user: ACCESS_LEVELS.index(project) <= ACCESS_LEVELS.index(user),
    trustable=False,
)
VERIFY = Setting("verify", "", parse_text, "A shell command that must pass for a run to succeed.")
RETRIES = Setting(
    "retries", 2, whole_number(0, 20), "Repair attempts after `verify` fails.", narrows=at_most
)
TIMEOUT = Setting(
    "timeout", 3600.0, parse_seconds, "Time for a whole run.", env=("RO_TIMEOUT",), narrows=at_most
)
MAX_COST: Setting[Dollars | None] = Setting(
    "max_cost",
    None,
    parse_dollars,
    "US dollars for a task or a whole workflow, as far as providers report their cost. "
    "A project can only lower it.",
    narrows=lambda project, user: (project or math.inf) <= (user or math.inf),
    trustable=False,
)
RESERVE = Setting(
    "usage.reserve",
    5,
    parse_percent,
    "The percentage of a quota that is kept for reviews. Below it, a provider gets tasks last.",
)
WAIT_FOR_RESET = Setting(
    "usage.wait_for_reset",
    False,
    parse_switch,
    "Whether a task or workflow waits for the earliest reset when every provider is out.",
    narrows=at_most,
)
MAX_WAIT = Setting(
    "usage.max_wait",
    6 * 3600.0,
    parse_seconds,
    "The longest that a run waits for resets, in all.",
    narrows=at_most,
)
IDLE_TIMEOUT = Setting(
    "idle_timeout",
    600.0,
    parse_seconds,
    "How long a provider may be silent with no command running.",
    narrows=at_most,
)
PATIENCE = Setting(
    "patience",
    60.0,
    parse_seconds,
    "How long a failing provider may retry once work is under way, or with nobody to take over.",
    narrows=at_most,
)
PARALLEL = Setting(
    "parallel",
    4,
    whole_number(1, 32),
    "Calls at once to one provider, in one run.",
    narrows=at_most,
)


SEVERITIES = ("critical", "high", "medium", "low")


def _excludes_more(project: tuple[str, ...], user: tuple[str, ...]) -> bool:
    """Whether a project keeps all of the user's patterns, and takes none back with `!`."""
    return set(project) >= set(user) and not any(line.startswith("!") for line in project)


FAIL_ON = Setting(
    "review.fail_on",
    "high",
    one_of(*SEVERITIES),
    "The least severity that blocks.",
    narrows=lambda project, user: SEVERITIES.index(project) >= SEVERITIES.index(user),
)
REVIEW_MAX_CALLS = Setting(
    "review.max_calls",
    40,
    whole_number(1, 1000),
    "The most parts of a large change that one reviewer may get.",
    narrows=at_most,
)
CALL_TIMEOUT = Setting(
    "review.call_timeout",
    900.0,
    parse_seconds,
    "Time for one reviewer's answer on one part.",
    env=("CODEX_CALL_TIMEOUT_SEC",),
    narrows=at_most,
)
CODEX_MODEL = Setting(
    "review.codex_model",
    "",
    parse_model_name,
    "The model that Codex reviews with; else model.codex.",
    env=("CODEX_REVIEW_MODEL",),
)
REVIEW_MODEL = {"codex": CODEX_MODEL}  # by provider, for those that have such a setting
EXCLUDE: Setting[tuple[str, ...]] = Setting(
    "review.exclude",
    (),
    list_of(parse_text),
    "Files that reviewers never get, written as in .gitignore.",
    narrows=_excludes_more,
)


# The hosts' own limit, in installers/plugin/hooks/hooks.json, is a little above this.
MAX_GATE_SECONDS = 1800


def parse_gate_timeout(value: object) -> float:
    """Parse a time for which a host will wait for the gate."""
    duration = parse_seconds(value)
    if duration > MAX_GATE_SECONDS:
        raise ValueError(f"expected at most {MAX_GATE_SECONDS // 60}m")
    return duration


GATE_TIMEOUT = Setting(
    "gate.timeout",
    600.0,
    parse_gate_timeout,
    "How long the gate waits for a review.",
    narrows=at_most,
)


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
WORKFLOW_MAX_CALLS = Setting(
    "max_calls", 30, whole_number(1, 1000), "Model calls for a whole workflow.", narrows=at_most
)
WORKER_TIMEOUT = Setting(
    "worker_timeout",
    600.0,
    parse_seconds,
    "Time for each of several agents that work side by side.",
    narrows=at_most,
)
SETUP = Setting(
    "setup",
    "",
    parse_text,
    "A shell command that makes a fresh copy of the project ready for its tests.",
)
TEST_TIMEOUT = Setting(
    "tests.timeout", 600.0, parse_seconds, "Time for one test run in a workflow.", narrows=at_most
)
TEST_MEMORY = Setting(
    "tests.memory",
    4096,
    whole_number(64, 2**30),
    "Megabytes for each process of such a test run.",
    narrows=at_most,
)
TEST_SANDBOX = Setting(
    "tests.sandbox",
    True,
    parse_switch,
    "Whether a workflow's tests run in a sandbox, where there is one.",
    narrows=lambda project, user: project >= user,
    trustable=False,
)
TEST_PARALLEL = Setting(
    "tests.parallel",
    4,
    whole_number(1, 32),
    "Test runs at once in a workflow, if a sandbox keeps them off the network.",
    narrows=at_most,
)


def is_outside_project(source: str) -> bool:
    """Whether a path in `memory.sources` points outside the project."""
    return source.startswith(("/", "~")) or os.path.normpath(source).split("/")[0] == ".."


MEMORY_MODE = Setting(
    "memory.mode",
    "deterministic",
    one_of("deterministic", "auto"),
    "deterministic: only the project's files. auto: Claude keeps its own memory too.",
    env=("RO_CLAUDE_MEMORY_MODE",),
    narrows=lambda project, user: project in (user, "deterministic"),
)
MEMORY_BUDGET = Setting(
    "memory.budget",
    16384,
    whole_number(1024, 2**20),
    "Bytes of the project's memory in a prompt.",
    narrows=at_most,
)
MEMORY_SOURCES: Setting[tuple[str, ...]] = Setting(
    "memory.sources",
    (),
    list_of(parse_text),
    "Files and folders to read besides memory/, such as docs/adr. A project's must lie inside it.",
    narrows=lambda project, user: not any(map(is_outside_project, project)),
    trustable=False,
)
AUTO_INIT = Setting(
    "memory.auto_init",
    True,
    parse_switch,
    "Whether the first task that changes files does `ro init` in a project with no "
    "instructions or memory.",
    env=("RO_AUTO_INIT",),
    narrows=at_most,
)


PLUGINS_LOAD = Setting(
    "plugins.load",
    3,
    whole_number(0, 20),
    "The most plugins whose whole text a task gets.",
    narrows=at_most,
)
PLUGINS_OFFER = Setting(
    "plugins.offer",
    1000,
    whole_number(0, 1000),
    "The most skills that a task is offered.",
    narrows=at_most,
)
PLUGINS_BUDGET = Setting(
    "plugins.budget",
    49152,
    whole_number(1024, 2**20),
    "Bytes for the loaded plugins' text.",
    narrows=at_most,
)

MCP_SERVERS: Setting[tuple[str, ...]] = Setting(
    "mcp_servers",
    (),
    parse_names_of_mapping,
    "MCP servers that `ro install` gives both hosts. Only their names are shown.",
    narrows=never,
    trustable=False,
)
