"""OpenCode as a consultant: `opencode run` with an agent that has no tools."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ro import files
from ro.codec import Json
from ro.process import child
from ro.providers import consultant, failures
from ro.providers.consultant import AGENT
from ro.providers.protocol import (
    Call,
    Event,
    Health,
    LaunchCommand,
    Outcome,
    OutputReader,
    Refused,
    Reply,
    Retry,
    Stop,
    Usage,
    get_count,
    get_table,
    parse_event,
)

MAX_PROMPT_BYTES = 400_000

MAX_REQUESTS = 3  # it asks again without end when a model calls tools or a stream breaks off
LISTING_SECONDS = 60
NO_TOOLS = {"*": "deny"}
SWITCHED_OFF = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "AUTOCOMPACT")
LOGGED_ERROR = r' level=ERROR .*?\berror(?:\.error)?="(?:\w+Error: )?((?:[^"\\]|\\.)*)'
COLOUR_CODE = r"\x1b\[[0-9;]*m"


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[LaunchCommand]:
    """Prepare a call with tools, MCP servers and sharing turned off."""
    with consultant.prepare(call, MAX_PROMPT_BYTES) as consultation:
        folder = consultation.folder
        env = consultation.env | {f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHED_OFF}
        # Tools are denied both here and in the agent: the user's own rules beat this variable,
        # and an unknown agent means the default one.
        env["OPENCODE_PERMISSION"] = json.dumps(NO_TOOLS)
        env["OPENCODE_AUTO_SHARE"] = None
        agent = {"mode": "primary", "prompt": consultant.render_role(), "permission": NO_TOOLS}
        settings = _read_inline_settings(env)
        settings |= {"agent": {AGENT: agent}, "share": "disabled", "snapshot": False}
        servers = _list_mcp_servers(binary, folder, env)
        settings["mcp"] = {name: {"enabled": False} for name in servers}
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)

        argv = [str(binary), "run", "--pure", "--agent", AGENT, "--format", "json"]
        # Without a title, the whole prompt is sent a second time to get one.
        argv += ["--title", "ro", "--dir", str(folder), "--print-logs", "--log-level", "ERROR"]
        if call.model:
            argv += ["--model", call.model]
        if call.effort:
            argv += ["--variant", call.effort]
        yield LaunchCommand(argv, folder, consultation.prompt, env, reads_stderr=True)


def reader(call: Call) -> OutputReader:
    return OpenCodeReader()


def health(binary: Path, root: Path) -> Health:
    return Health()  # it has no check that fails without a login


def _read_inline_settings(env: dict[str, str | None]) -> Json:
    """The user's settings in the environment, which may be where their provider is set up."""
    written = {**os.environ, **env}.get("OPENCODE_CONFIG_CONTENT") or "{}"
    try:
        return dict(json.loads(written))
    except (TypeError, ValueError):
        message = "OPENCODE_CONFIG_CONTENT must be a JSON object, without comments."
        raise Refused(Outcome.USAGE, message) from None


def _list_mcp_servers(binary: Path, folder: Path, env: dict[str, str | None]) -> list[str]:
    """Name the user's MCP servers, which would start even though their tools are denied."""
    if not _may_have_mcp_servers():  # asking takes seconds
        return []
    listing = folder.with_name("settings.json")  # a pipe would get only the start of it
    argv = ["/bin/sh", "-c", 'exec "$0" debug config --pure >"$1"', str(binary), str(listing)]
    child.run(argv, folder, LISTING_SECONDS, env)
    settings = parse_event(listing.read_bytes())
    if not settings:
        message = "`opencode debug config` failed, so its MCP servers cannot be kept off."
        raise Refused(Outcome.USAGE, message)
    return list(get_table(settings, "mcp"))


def _may_have_mcp_servers() -> bool:
    """Whether its settings mention MCP, or are in a place where we do not look."""
    if os.environ.get("OPENCODE_CONFIG") or os.environ.get("OPENCODE_CONFIG_DIR"):
        return True
    if '"mcp"' in os.environ.get("OPENCODE_CONFIG_CONTENT", ""):
        return True
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    for folder in (config_home / "opencode", Path.home() / ".opencode"):
        for path in folder.glob("*.json*"):
            if path.is_file() and '"mcp"' in files.read_text(path):
                return True
    return False


class OpenCodeReader(OutputReader):
    """Reads OpenCode's JSON events, mixed with its log."""

    busy = False

    def __init__(self) -> None:
        self._requests = 0
        self._answer = ""
        self._ending = ""  # why the last request ended
        self._usage = Usage()
        self._error: Json = {}
        self._logged_error = ""
        self._other_lines = ""

    def read(self, line: bytes) -> Iterator[Event]:
        """Collect the answer of the latest request."""
        event = parse_event(line)
        part = get_table(event, "part")
        match event.get("type"):
            case "step_start":
                self._requests += 1
                self._answer = ""
                self._ending = ""
                if self._requests > MAX_REQUESTS:
                    yield Stop(Outcome.ERROR, f"No finished answer after {MAX_REQUESTS} requests.")
            case "text":
                self._answer += str(part.get("text") or "")
                if consultant.is_too_long(self._answer):
                    self._answer = ""
                    self._error = {"name": consultant.TOO_LONG}
                    yield Stop(Outcome.ERROR, consultant.TOO_LONG)
            case "step_finish":
                self._ending = str(part.get("reason"))
                self._usage = self._usage.plus(_parse_usage(part))
            case "error":
                self._error = get_table(event, "error") or {"name": "UnknownError"}
            case None:
                yield from self._read_log_line(consultant.decode_log_line(line))

    def finish(self, code: int | None, stderr: str) -> Reply:
        # No session is reported, since resuming one from another folder hangs.
        return self._judge(code)._replace(answer=self._answer.strip(), usage=self._usage)

    def _judge(self, code: int | None) -> Reply:
        if self._error:
            message = self._describe_error()
            return Reply(failures.classify(message), message)
        if code != 0:
            message = self._logged_error or failures.describe_exit(self._other_lines, code)
            return Reply(failures.classify(message), message)
        if self._ending != "stop":
            cause = self._ending or "no reason given"
            return Reply(Outcome.ERROR, f"The answer did not finish ({cause}).")
        if not self._answer.strip():
            return Reply(Outcome.ERROR, "The answer was empty.")
        return Reply(Outcome.OK)

    def _describe_error(self) -> str:
        data = get_table(self._error, "data")
        message = str(data.get("message") or self._error.get("name"))
        if self._error.get("name") == "UnknownError":
            message = self._logged_error or message
        if data.get("statusCode"):
            return f"HTTP {data['statusCode']}: {message}"
        return message

    def _read_log_line(self, line: str) -> Iterator[Event]:
        found = re.search(LOGGED_ERROR, line)
        if not found:
            plain = re.sub(COLOUR_CODE, "", line)
            self._other_lines = consultant.append_to_log(self._other_lines, plain)
            return
        self._logged_error = found[1].replace('\\"', '"')
        if 'message="stream error"' not in line:
            return
        outcome = failures.classify(self._logged_error, Outcome.OUTAGE)
        if outcome in (Outcome.LIMIT, Outcome.QUOTA):
            # It would wait, for hours if told to, and not say so.
            yield Stop(outcome, self._logged_error)
        elif outcome is Outcome.OUTAGE:
            yield Retry(outcome, self._logged_error)


def _parse_usage(step: Json) -> Usage:
    tokens = get_table(step, "tokens")
    cache = get_table(tokens, "cache")
    cached = get_count(cache, "read")
    cost = step.get("cost")
    return Usage(
        input_tokens=get_count(tokens, "input") + cached + get_count(cache, "write"),
        cached_tokens=cached,
        output_tokens=get_count(tokens, "output") + get_count(tokens, "reasoning"),
        cost_usd=cost if isinstance(cost, int | float) and cost else None,
    )
