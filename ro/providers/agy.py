"""Agy as a consultant. Written from its changelog and from others' notes: it has never run against the real program."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths, templates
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
    Usage,
    parse_event,
    table,
)

MAX_PROMPT_BYTES = 180_000  # near 192,000 it cuts the message and still reports success

OLDEST = "1.3.4"  # earlier ones may silently run the default agent, with all its tools
TAKES_SETTINGS = "1.5.7"
DENIED = ("command(*)", "write_file(*)", "read_file(*)", "read_url(*)", "execute_url(*)")
NOTES = (
    "Untested: ro has never been run against the real Agy.",
    "Google's consumer plans are reported not to allow other programs to drive Agy, at the risk of a suspended "
    "account. Check your terms before you use it.",
)


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[Command]:
    from packaging.version import Version

    with consultant.room(call, MAX_PROMPT_BYTES) as room:
        said = child.run([str(binary), "--version"], room.folder, 30, room.env)
        found = re.search(r"\d+\.\d+\.\d+", said.output)
        if not found or (version := Version(found[0])) < Version(OLDEST):
            raise Refused(
                Outcome.USAGE,
                f"Only Agy {OLDEST} or later can be kept from using tools. Update it.",
            )
        agent = templates.render("prompts/consultant_agy.md", name=AGENT, role=consultant.role())
        files.write(room.folder / f".agents/agents/{AGENT}.md", agent.encode())
        argv = [str(binary), f"--agent={AGENT}", "--disable-slash-commands"]
        argv += ["--input-format=stream-json", "--output-format=stream-json"]
        if version >= Version(TAKES_SETTINGS):
            argv.append(f"--settings={json.dumps({'permissions': {'deny': DENIED}})}")
        if call.model:
            argv.append(f"--model={call.model}")
        # A model's name may hold its effort, and then another is refused.
        if call.effort and not re.search(r"\b(low|medium|high)\)?$", call.model, re.I):
            argv.append(f"--effort={call.effort}")
        message = json.dumps(
            {"event": "user", "message": {"content": room.prompt}}, ensure_ascii=False
        )
        yield Command(argv, room.folder, f"{message}\n", room.env, reads_stderr=True)


def reader(call: Call) -> Reader:
    return AgyReader()


def health(binary: Path, root: Path) -> Health:
    listed = child.run([str(binary), "models"], paths.state_dir("cache"), 30)
    logged_in = True if listed.code == 0 else False if _asks_to_sign_in(listed.output) else None
    return Health(logged_in, notes=NOTES)


def _asks_to_sign_in(text: str) -> bool:
    return "please sign in" in text.lower()


class AgyReader(Reader):
    busy = False

    def __init__(self) -> None:
        self._result: Json = {}
        self._error: Json = {}
        self._refusal = self._noise = ""

    def read(self, line: bytes) -> Iterator[Event]:
        event = parse_event(line)
        kind = str(event.get("event") or "")
        fields = event | table(event, kind)
        if kind == "result":
            self._result = fields
        elif kind == "init" and fields.get("agent", AGENT) != AGENT:
            self._refusal = f"It started the agent `{fields['agent']}`, which may have tools."
        elif kind == "step_update" and (
            fields.get("tool_name") or fields.get("step_type") == "tool"
        ):
            self._refusal = "It used a tool, and a consultant may have none."
        elif line.startswith(b"AGY_ERROR:"):
            self._error = parse_event(line.removeprefix(b"AGY_ERROR:"))
        elif not event:
            text = line[:4000].decode(errors="replace")
            self._noise = f"{self._noise}\n{text}"[-4000:]
            if _asks_to_sign_in(text):  # it may now wait for a browser
                yield consultant.give_up(Outcome.LOGIN, text.strip())
        if self._refusal:
            yield consultant.give_up(Outcome.ERROR, self._refusal)

    def finish(self, code: int | None, stderr: str) -> Reply:
        answer, spent = (
            str(self._result.get("response") or "").strip(),
            table(self._result, "usage"),
        )
        usage = Usage(count(spent, "input_tokens"), 0, count(spent, "output_tokens"))
        if len(answer.encode(errors="replace")) > consultant.MAX_ANSWER_BYTES:
            return Reply(Outcome.ERROR, consultant.TOO_LONG, usage=usage)
        return Reply(*self._verdict(code, answer), answer=answer, usage=usage)

    def _verdict(self, code: int | None, answer: str) -> tuple[Outcome, str]:
        result, ending = self._result, self._result.get("finished_reason")
        if self._refusal:
            return Outcome.ERROR, self._refusal
        if ending == "print_timeout":
            return Outcome.TIMEOUT, "Its own time limit cut the answer short."
        if code != 0 or result.get("status") != "SUCCESS":
            message = str(self._error.get("short_error") or result.get("error") or "")
            message = message or failures.last_words(self._noise, code)
            if isinstance(status := self._error.get("error_code"), int):
                message = f"HTTP {status}: {message}"
            return failures.classify(
                message, Outcome.USAGE if code == 2 else Outcome.ERROR
            ), message
        if ending:
            return Outcome.ERROR, f"The answer did not finish ({ending})."
        if result.get("denied_actions"):
            return Outcome.ERROR, "It tried to use a tool instead of answering."
        return (Outcome.OK, "") if answer else (Outcome.ERROR, "The answer was empty.")
