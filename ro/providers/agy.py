"""Agy as a consultant.

This was written from its changelog and from others' notes. It has never run against the real Agy.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths, templates
from ro.codec import Json
from ro.process import child
from ro.providers import consultant, failures
from ro.providers.consultant import AGENT, Consultation
from ro.providers.protocol import (
    Call,
    Event,
    Health,
    LaunchCommand,
    Outcome,
    OutputReader,
    Refused,
    Reply,
    Stop,
    Usage,
    get_count,
    get_table,
    parse_event,
)

MAX_PROMPT_BYTES = 180_000  # near 192,000 it cuts the message and still reports success

OLDEST_VERSION = "1.3.4"  # earlier ones may silently run the default agent, with all its tools
SETTINGS_VERSION = "1.5.7"  # the first that takes --settings
DENIED_TOOLS = ("command(*)", "write_file(*)", "read_file(*)", "read_url(*)", "execute_url(*)")
PROBE_SECONDS = 30
NOTES = (
    "Untested: ro has never been run against the real Agy.",
    "Google's consumer plans are reported not to allow other programs to drive Agy, at the risk of "
    "a suspended account. Check your terms before you use it.",
)


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[LaunchCommand]:
    """Prepare a call to an agent of our own that has no tools."""
    with consultant.prepare(call, MAX_PROMPT_BYTES) as consultation:
        argv = [str(binary), f"--agent={AGENT}", "--disable-slash-commands"]
        argv += ["--input-format=stream-json", "--output-format=stream-json"]
        argv += _options_for_version(binary, consultation)
        if call.model:
            argv.append(f"--model={call.model}")
        # A model's name may hold its effort, and then another is refused.
        if call.effort and not re.search(r"\b(low|medium|high)\)?$", call.model, re.I):
            argv.append(f"--effort={call.effort}")

        role = consultant.render_role()
        agent = templates.render("prompts/consultant_agy.md", name=AGENT, role=role)
        files.write(consultation.folder / f".agents/agents/{AGENT}.md", agent.encode())
        message = {"event": "user", "message": {"content": consultation.prompt}}
        stdin = json.dumps(message, ensure_ascii=False) + "\n"
        yield LaunchCommand(argv, consultation.folder, stdin, consultation.env, reads_stderr=True)


def reader(call: Call) -> OutputReader:
    return AgyReader()


def health(binary: Path, root: Path) -> Health:
    listed = child.run([str(binary), "models"], paths.state_dir("cache"), PROBE_SECONDS)
    if listed.code == 0:
        return Health(logged_in=True, notes=NOTES)
    if _asks_to_sign_in(listed.output):
        return Health(logged_in=False, notes=NOTES)
    return Health(notes=NOTES)


def _options_for_version(binary: Path, consultation: Consultation) -> list[str]:
    """The options that deny tools, if this version has them. Refuses one that is too old."""
    from packaging.version import Version

    argv = [str(binary), "--version"]
    printed = child.run(argv, consultation.folder, PROBE_SECONDS, consultation.env).output
    found = re.search(r"\d+\.\d+\.\d+", printed)
    if not found or Version(found[0]) < Version(OLDEST_VERSION):
        message = f"Only Agy {OLDEST_VERSION} or later can be kept from using tools. Update it."
        raise Refused(Outcome.USAGE, message)
    if Version(found[0]) < Version(SETTINGS_VERSION):
        return []
    settings = {"permissions": {"deny": DENIED_TOOLS}}
    return [f"--settings={json.dumps(settings)}"]


def _asks_to_sign_in(text: str) -> bool:
    return "please sign in" in text.lower()


class AgyReader(OutputReader):
    """Reads Agy's JSON events, mixed with its stderr, and stops it if it has tools."""

    busy = False

    def __init__(self) -> None:
        self._result: Json = {}
        self._error: Json = {}
        self._violation = ""
        self._log = ""

    def read(self, line: bytes) -> Iterator[Event]:
        """Note the result and any error. Yields only reasons to stop."""
        event = parse_event(line)
        kind = str(event.get("event") or "")
        fields = event | get_table(event, kind)
        is_tool = fields.get("tool_name") or fields.get("step_type") == "tool"
        if kind == "result":
            self._result = fields
        elif kind == "init" and fields.get("agent", AGENT) != AGENT:
            self._violation = f"It started the agent `{fields['agent']}`, which may have tools."
        elif kind == "step_update" and is_tool:
            self._violation = "It used a tool, and a consultant may have none."
        elif line.startswith(b"AGY_ERROR:"):
            self._error = parse_event(line.removeprefix(b"AGY_ERROR:"))
        elif not event:
            text = consultant.decode_log_line(line)
            self._log = consultant.append_to_log(self._log, text)
            if _asks_to_sign_in(text):  # it may now wait for a browser
                yield Stop(Outcome.LOGIN, text.strip())
        if self._violation:
            yield Stop(Outcome.ERROR, self._violation)

    def finish(self, code: int | None, stderr: str) -> Reply:
        answer = str(self._result.get("response") or "").strip()
        spent = get_table(self._result, "usage")
        usage = Usage(get_count(spent, "input_tokens"), 0, get_count(spent, "output_tokens"))
        if consultant.is_too_long(answer):
            return Reply(Outcome.ERROR, consultant.TOO_LONG, usage=usage)
        return self._judge(code, answer)._replace(answer=answer, usage=usage)

    def _judge(self, code: int | None, answer: str) -> Reply:
        ending = self._result.get("finished_reason")
        if self._violation:
            return Reply(Outcome.ERROR, self._violation)
        if ending == "print_timeout":
            return Reply(Outcome.TIMEOUT, "Its own time limit cut the answer short.")
        if code != 0 or self._result.get("status") != "SUCCESS":
            message = self._describe_failure(code)
            return Reply(failures.classify_exit(message, code), message)
        if ending:
            return Reply(Outcome.ERROR, f"The answer did not finish ({ending}).")
        if self._result.get("denied_actions"):
            return Reply(Outcome.ERROR, "It tried to use a tool instead of answering.")
        if not answer:
            return Reply(Outcome.ERROR, "The answer was empty.")
        return Reply(Outcome.OK)

    def _describe_failure(self, code: int | None) -> str:
        reported = self._error.get("short_error") or self._result.get("error")
        message = str(reported or failures.describe_exit(self._log, code))
        status = self._error.get("error_code")
        if isinstance(status, int):
            return f"HTTP {status}: {message}"
        return message
