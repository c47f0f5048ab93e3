"""OpenCode as a consultant: `opencode run` with an agent that has no tools."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ro import files
from ro.process import child
from ro.providers import consultant, failures
from ro.providers.consultant import AGENT, count
from ro.providers.protocol import (
    Call,
    Command,
    Event,
    Health,
    Json,
    Outcome,
    Reader,
    Refused,
    Reply,
    Retry,
    Usage,
    parse_event,
    table,
)

MAX_PROMPT_BYTES = 400_000
MAX_REQUESTS = 3  # it asks again without end when a model calls tools or a stream breaks off

NO_TOOLS = {"*": "deny"}
SWITCHED_OFF = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "AUTOCOMPACT")


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[Command]:
    with consultant.room(call, MAX_PROMPT_BYTES) as room:
        # Both denials are needed: the user's own rules beat the variable, and an unknown agent means the default.
        env = room.env | {f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHED_OFF}
        env |= {"OPENCODE_PERMISSION": json.dumps(NO_TOOLS), "OPENCODE_AUTO_SHARE": None}
        settings = _inline_settings(env)
        agent = {"mode": "primary", "prompt": consultant.role(), "permission": NO_TOOLS}
        settings |= {"agent": {AGENT: agent}, "share": "disabled", "snapshot": False}
        settings["mcp"] = {
            name: {"enabled": False} for name in _mcp_servers(binary, room.folder, env)
        }
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
        argv = [str(binary), "run", "--pure", "--agent", AGENT, "--format", "json"]
        # Without a title, the whole prompt is sent a second time to get one.
        argv += ["--title", "ro", "--dir", str(room.folder), "--print-logs", "--log-level", "ERROR"]
        if call.model:
            argv += ["--model", call.model]
        if call.effort:
            argv += ["--variant", call.effort]
        yield Command(argv, room.folder, room.prompt, env, reads_stderr=True)


def reader(call: Call) -> Reader:
    return OpenCodeReader()


def health(binary: Path, root: Path) -> Health:
    return Health()  # it has no check that fails without a login


def _inline_settings(env: dict[str, str | None]) -> Json:
    """The user's own, which may be where their provider is set up."""
    written = {**os.environ, **env}.get("OPENCODE_CONFIG_CONTENT") or "{}"
    try:
        return dict(json.loads(written))
    except (TypeError, ValueError):
        raise Refused(
            Outcome.USAGE, "OPENCODE_CONFIG_CONTENT must be a JSON object, without comments."
        ) from None


def _mcp_servers(binary: Path, folder: Path, env: dict[str, str | None]) -> list[str]:
    """They start even when their tools are denied. Asking takes seconds, so we first look for a mention."""
    home, variable = Path.home(), os.environ.get
    folders = (
        Path(variable("XDG_CONFIG_HOME") or home / ".config", "opencode"),
        home / ".opencode",
    )
    texts = (
        files.read_text(path)
        for place in folders
        for path in place.glob("*.json*")
        if path.is_file()
    )
    is_set_elsewhere = variable("OPENCODE_CONFIG") or variable("OPENCODE_CONFIG_DIR")
    if not (
        is_set_elsewhere
        or any('"mcp"' in text for text in (variable("OPENCODE_CONFIG_CONTENT", ""), *texts))
    ):
        return []
    listing = folder.with_name("settings.json")  # a pipe would get only the start of it
    child.run(
        ["/bin/sh", "-c", 'exec "$0" debug config --pure >"$1"', str(binary), str(listing)],
        folder,
        60,
        env,
    )
    if not (settings := parse_event(listing.read_bytes())):
        raise Refused(
            Outcome.USAGE, "`opencode debug config` failed, so its MCP servers cannot be kept off."
        )
    return list(table(settings, "mcp"))


class OpenCodeReader(Reader):
    busy = False

    def __init__(self) -> None:
        self._requests, self._answer, self._reason = 0, "", ""
        self._usage = Usage()
        self._error: Json = {}
        self._logged = self._noise = ""

    def read(self, line: bytes) -> Iterator[Event]:
        event = parse_event(line)
        body = table(event, "part")
        match event.get("type"):
            case "step_start":
                self._requests, self._answer, self._reason = self._requests + 1, "", ""
                if self._requests > MAX_REQUESTS:
                    yield consultant.give_up(
                        Outcome.ERROR, f"No finished answer after {MAX_REQUESTS} requests."
                    )
            case "text":
                self._answer += str(body.get("text") or "")
                if len(self._answer.encode(errors="replace")) > consultant.MAX_ANSWER_BYTES:
                    self._answer, self._error = "", {"name": consultant.TOO_LONG}
                    yield consultant.give_up(Outcome.ERROR, consultant.TOO_LONG)
            case "step_finish":
                self._reason = str(body.get("reason"))
                self._add_usage(body)
            case "error":
                self._error = table(event, "error") or {"name": "UnknownError"}
            case None:
                yield from self._read_log(line[:4000].decode(errors="replace"))

    def finish(self, code: int | None, stderr: str) -> Reply:
        outcome, message = Outcome.ERROR, ""
        if self._error:
            data = table(self._error, "data")
            message = str(data.get("message") or self._error.get("name"))
            if self._error.get("name") == "UnknownError":
                message = self._logged or message
            if status := data.get("statusCode"):
                message = f"HTTP {status}: {message}"
            outcome = failures.classify(message)
        elif code != 0:
            message = self._logged or failures.last_words(self._noise, code)
            outcome = failures.classify(message)
        elif self._reason != "stop":
            message = f"The answer did not finish ({self._reason or 'no reason given'})."
        elif not self._answer.strip():
            message = "The answer was empty."
        else:
            outcome = Outcome.OK
        # No session: resuming one from another folder hangs.
        return Reply(outcome, message, self._answer.strip(), usage=self._usage)

    def _read_log(self, line: str) -> Iterator[Event]:
        if not (
            found := re.search(
                r' level=ERROR .*?\berror(?:\.error)?="(?:\w+Error: )?((?:[^"\\]|\\.)*)', line
            )
        ):
            self._noise = (self._noise + "\n" + re.sub(r"\x1b\[[0-9;]*m", "", line))[-4000:]
            return
        self._logged = found[1].replace('\\"', '"')
        if 'message="stream error"' in line:
            outcome = failures.classify(self._logged, Outcome.OUTAGE)
            if outcome in (
                Outcome.LIMIT,
                Outcome.QUOTA,
            ):  # it would wait, for hours if told to, and not say so
                yield consultant.give_up(outcome, self._logged)
            elif outcome is Outcome.OUTAGE:
                yield Retry(outcome, self._logged)

    def _add_usage(self, step: Json) -> None:
        tokens, before, cost = table(step, "tokens"), self._usage, step.get("cost")
        cached = count(table(tokens, "cache"), "read")
        self._usage = Usage(
            before.input_tokens
            + count(tokens, "input")
            + cached
            + count(table(tokens, "cache"), "write"),
            before.cached_tokens + cached,
            before.output_tokens + count(tokens, "output") + count(tokens, "reasoning"),
            (before.cost_usd or 0) + cost
            if isinstance(cost, int | float) and cost
            else before.cost_usd,
        )
