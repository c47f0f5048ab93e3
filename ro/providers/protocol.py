"""What ro asks of a provider, and what it gets back."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Protocol

from ro.codec import Json as Json  # TRANSITIONAL


class Outcome(StrEnum):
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
    COOLING = "cooling"  # not asked, because it is known to be out
    CANCELLED = "cancelled"


class Call(NamedTuple):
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
    commands: tuple[str, ...] = ()  # trusted commands that may run where there is no sandbox
    own_memory: bool = False
    env: Mapping[str, str | None] = {}
    deadline: float = float("inf")  # on `clock.now()`, if sooner than the run's own
    is_access_chosen: bool = (
        False  # by the user, so that it overrules a narrower setting of the CLI's own
    )


class Command(NamedTuple):
    argv: list[str]
    cwd: Path
    stdin: str | Callable[[], str]  # a function is called once the program has started
    env: Mapping[str, str | None] = {}
    reads_stderr: bool = (
        False  # the reader gets it too, to hear of trouble while the program still waits
    )
    sandbox_fault: Callable[[bool], str] | None = (
        None  # answers `CheckSandbox`: why no command can start, or ""
    )
    notices: tuple[str, ...] = ()  # for the user


class Refused(Exception):
    """Raised by `launch` when the provider cannot take this call. The next one is asked."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


class Usage(NamedTuple):
    input_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


class Started(NamedTuple):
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
    text: str


class CheckSandbox(NamedTuple):
    """The sandbox may be unable to start, so it is to be tried."""

    fresh: bool  # an earlier trial will not do


class Stop(NamedTuple):
    """The call must not go on."""

    outcome: Outcome
    message: str


class Finished(NamedTuple):
    """The CLI has given its result, and has only to exit."""


Event = Started | Activity | Retry | Notice | CheckSandbox | Stop | Finished


class Reply(NamedTuple):
    outcome: Outcome
    message: str = ""  # the provider's own words for a failure
    answer: str = ""  # after a failure: the last thing that it said
    session: str = ""
    usage: Usage = Usage()
    resets_at: float | None = None
    denials: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()  # on the denials
    provider: str = ""
    is_model_only: bool = False  # the failure says nothing of the provider's other models
    notices: tuple[str, ...] = ()  # the command's


class Reader(Protocol):
    """Follows one call's output."""

    @property
    def busy(self) -> bool:
        """Whether a command is running, which excuses silence."""

    def read(self, line: bytes) -> Iterator[Event]: ...

    def read_stderr(self, data: bytes) -> Iterator[Event]:
        """Most CLIs say nothing there that matters before the end."""
        return iter(())

    def finish(self, code: int | None, stderr: str) -> Reply:
        """The verdict. `code` is None if we stopped the program."""


class Health(NamedTuple):
    """What `ro doctor` can learn without a model call. None means that it cannot tell."""

    logged_in: bool | None = None
    sandbox_fault: str | None = None  # why it cannot start, or ""
    notes: tuple[str, ...] = ()


class CommandSandbox(NamedTuple):
    prefix: list[str]
    described: str
    has_network: bool = True


class Provider(Protocol):
    @property
    def MAX_PROMPT_BYTES(self) -> int | None: ...

    def launch(self, binary: Path, call: Call) -> AbstractContextManager[Command]: ...

    def reader(self, call: Call) -> Reader: ...

    def health(self, binary: Path, root: Path) -> Health: ...


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def table(parent: Json, key: str) -> Json:
    """A nested object without its unset keys. Anything else under that key is an empty one."""
    found = parent.get(key)
    return (
        {name: value for name, value in found.items() if value is not None}
        if isinstance(found, dict)
        else {}
    )


def parse_event(line: bytes) -> Json:
    """One line of a JSON stream. Anything else that a CLI prints there is an empty event."""
    try:
        event = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}
