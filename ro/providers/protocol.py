"""What ro asks of a provider, and what it gets back."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from ro.codec import Json


class Outcome(StrEnum):
    """How a call ended."""

    OK = "ok"
    LIMIT = "limit"
    QUOTA = "quota"
    LOGIN = "login"
    OUTAGE = "outage"
    CONTEXT = "context"  # the prompt is too long for the model
    TIMEOUT = "timeout"
    USAGE = "usage"  # the CLI refused our flags, the model's name or the user's settings
    MISSING = "missing"
    SANDBOX = "sandbox"  # no command could start, so the answer rests on nothing
    ERROR = "error"  # any other ending without an answer
    COST = "cost"  # it stopped at the call's `max_cost`
    COOLING = "cooling"  # not asked, because it is known to be out
    CANCELLED = "cancelled"


class Call(NamedTuple):
    """One request to a provider."""

    prompt: str  # stays text: no `@path` or `$skill` in it is expanded
    cwd: Path
    closing: str = ""  # ends the prompt; holds the user's own words, whose mentions do work
    preamble: Callable[[], str] = str  # our own text before the prompt, made while the CLI starts
    access: str = "read"
    isolated: bool = False  # no hooks, MCP servers, skills or project settings, as for a reviewer
    schema: Json | None = None  # asks for JSON of this shape; the caller validates the answer
    model: str = ""
    effort: str = ""  # unless the user chose one
    session: str = ""  # continue this conversation
    project: Path | None = None  # whose trust and deny rules apply, if `cwd` is a copy of it
    readable: tuple[Path, ...] = ()  # folders outside `cwd`
    writable: tuple[Path, ...] = ()  # folders of ro's own, which its commands may write to
    commands: tuple[str, ...] = ()  # trusted commands that may run where there is no sandbox
    own_memory: bool = False  # the CLI may keep notes of its own
    env: Mapping[str, str | None] = {}
    deadline: float = float("inf")  # on `clock.now()`, if sooner than the run's own
    is_access_chosen: bool = False  # by the user, so it overrules the CLI's own narrower setting
    max_cost: float | None = None  # US dollars, for a CLI that can stop itself there
    folder: str = ""  # the agent works from this part of `cwd`, and may still change the rest
    images: tuple[Path, ...] = ()  # attached to the prompt
    extra_folders: tuple[Path, ...] = ()  # the user's, open to the agent as `cwd` is
    arguments: tuple[str, ...] = ()  # the user's own, for the CLI

    @property
    def root(self) -> Path:
        """The project itself, even if the call runs in a copy."""
        return self.project or self.cwd

    @property
    def start_folder(self) -> Path:
        """Where the CLI is started."""
        return self.cwd / self.folder

    @property
    def other_folders(self) -> tuple[Path, ...]:
        """What is open to the agent as the start folder is: the rest of `cwd`, and the user's."""
        if self.isolated:
            return ()
        return (self.cwd, *self.extra_folders) if self.folder else self.extra_folders


class LaunchCommand(NamedTuple):
    """How to start a CLI for one call."""

    argv: list[str]
    cwd: Path
    stdin: str | Callable[[], str]  # a function is called once the program has started
    env: Mapping[str, str | None] = {}
    reads_stderr: bool = False  # stderr joins stdout, to tell of trouble while the program waits
    # Answers `CheckSandbox`, given its `fresh`: why no command can start, or "".
    sandbox_fault: Callable[[bool], str] | None = None
    notices: tuple[str, ...] = ()  # for the user


class Refused(Exception):
    """Raised by `launch` when the provider cannot take this call. The next one is asked."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


class Usage(NamedTuple):
    """What a call spent."""

    input_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None

    def plus(self, other: "Usage") -> "Usage":
        """The sum of two usages. Its cost is unknown only if neither has one."""
        cost = self.cost_usd
        if other.cost_usd is not None:
            cost = (cost or 0) + other.cost_usd
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            cost,
        )


class QuotaWindow(NamedTuple):
    """How much of one of a subscription's limits was used, as its CLI reported it."""

    name: str
    used_percent: float
    resets_at: float | None
    read_at: float
    is_model_only: bool = False


class Started(NamedTuple):
    """The CLI began a turn in this conversation."""

    session: str


class Activity(NamedTuple):
    """The agent did something, so it is alive and has work to lose."""

    text: str = ""
    files: tuple[str, ...] = ()  # written by an edit tool


class Retry(NamedTuple):
    """The CLI failed and means to try again after `delay` seconds."""

    outcome: Outcome
    message: str
    delay: float = 0


class Notice(NamedTuple):
    """Something to tell the user."""

    text: str


class CheckSandbox(NamedTuple):
    """The sandbox may be unable to start, so it is to be tried."""

    fresh: bool  # an earlier trial will not do


class Stop(NamedTuple):
    """The call must not go on."""

    outcome: Outcome
    message: str


class TurnFinished(NamedTuple):
    """The CLI has given its result, and has only to exit."""


Event = Started | Activity | Retry | Notice | CheckSandbox | Stop | TurnFinished


class Reply(NamedTuple):
    """The result of one call."""

    outcome: Outcome
    message: str = ""  # the provider's own words for a failure
    answer: str = ""  # after a failure: the last thing that it said
    session: str = ""
    usage: Usage = Usage()
    resets_at: float | None = None  # when its limit ends
    denials: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()  # on the denials
    provider: str = ""
    is_model_only: bool = False  # the failure says nothing of the provider's other models
    notices: tuple[str, ...] = ()  # copied from the `LaunchCommand`
    windows: tuple[QuotaWindow, ...] = ()
    is_users_chat: bool = False  # `session` holds requests that no prompt of ours repeats
    is_reset_guessed: bool = False  # `resets_at` is only the end of our own cool-down


class OutputReader(Protocol):
    """Follows one call's output."""

    @property
    def busy(self) -> bool:
        """Whether a command is running, which excuses silence."""

    @property
    def is_idle(self) -> bool:
        """Whether it is known that no tool or subagent is at work."""
        return False

    def read(self, line: bytes) -> Iterator[Event]:
        """Turn one line of stdout into events."""

    def read_stderr(self, data: bytes) -> Iterator[Event]:
        """Turn a block of stderr into events. Most CLIs say nothing there that cannot wait."""
        return iter(())

    def finish(self, code: int | None, stderr: str) -> Reply:
        """Judge the call. `code` is None if we stopped the program."""


class Health(NamedTuple):
    """What `ro doctor` can learn without a model call. None means that it cannot tell."""

    logged_in: bool | None = None
    sandbox_fault: str | None = None  # why it cannot start, or ""
    notes: tuple[str, ...] = ()


class CommandSandbox(NamedTuple):
    """A way to confine a command of ours, such as a test run."""

    prefix: list[str]  # goes before the command line
    described: str  # for the user
    has_network: bool = True  # if only a loopback that other programs share
    can_listen: bool = True  # on loopback


class SandboxNeeds(NamedTuple):
    """What a command of ours needs of a sandbox, beyond writing in its own folder."""

    root: Path  # the project, whose deny rules apply
    command: str
    caches: Path  # which it may write to
    has_network: bool


class Provider(Protocol):
    """A module that drives one CLI."""

    @property
    def MAX_PROMPT_BYTES(self) -> int | None:
        """The longest prompt that is sure to arrive whole; None if the CLI reports one too long."""

    def launch(self, binary: Path, call: Call) -> AbstractContextManager[LaunchCommand]:
        """Prepare a call, and clean up after it. Raises `Refused` if it cannot be made."""

    def reader(self, call: Call) -> OutputReader:
        """Make a reader for this call's output."""

    def health(self, binary: Path, root: Path) -> Health:
        """Check the login and the sandbox for this project."""


def paragraphs(*texts: str) -> str:
    """Join the texts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, texts))


def get_table(parent: Json, key: str) -> Json:
    """The object under `key`, without its null values; empty if there is anything else."""
    found = parent.get(key)
    if not isinstance(found, dict):
        return {}
    return {name: value for name, value in found.items() if value is not None}


def get_count(figures: Json, key: str) -> int:
    """The whole number under `key`; 0 if there is anything else."""
    found = figures.get(key)
    return found if isinstance(found, int) else 0


def parse_event(line: bytes) -> Json:
    """Parse one line of a JSON stream. Anything else that a CLI prints there is an empty event."""
    try:
        event = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}
