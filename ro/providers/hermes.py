"""Hermes as a consultant: `hermes chat` with an empty toolset.

It prints many failures as if they were the answer and exits 0, so the verdict comes from its verbose log.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ro import templates
from ro.providers import consultant, failures
from ro.providers.protocol import (
    Call,
    Command,
    Event,
    Health,
    Notice,
    Outcome,
    Reader,
    Reply,
    Retry,
    Usage,
)

MAX_PROMPT_BYTES = 400_000
MAX_TURNS = 3
CHARS_PER_TOKEN = 4  # as in its own estimate
FINISHED = "text_response(finish_reason=stop)"

# A reader gets one stream: the log as it is written, then stdout with a mark on each line, blank ones too.
MARK = os.urandom(4).hex()
LOG_THEN_OUTPUT = (
    f'"$@" 2>&1 >../stdout; code=$?; echo; LC_ALL=C sed "s/^/{MARK}/" ../stdout; exit $code'
)


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[Command]:
    with consultant.room(call, MAX_PROMPT_BYTES) as room:
        # It ignores stdin, and an argument would show the code to every user of the machine.
        messages = room.folder.with_name("messages.json")
        messages.write_text(json.dumps([{"role": "user", "content": room.prompt}]))
        env = room.env | {
            name: None for name in os.environ if name.startswith("HERMES_KANBAN_")
        }  # they add tools
        env |= {
            "HERMES_SAFE_MODE": "1",
            "HERMES_PREFILL_MESSAGES_FILE": str(messages),
            "PYTHONIOENCODING": "utf-8",
        }
        env["TIRITH_ENABLED"] = "0"  # a scanner for commands, which it would download
        argv = [
            "/bin/sh",
            "-c",
            LOG_THEN_OUTPUT,
            "sh",
            str(binary),
            "chat",
            "--quiet",
            "--verbose",
            "--cli",
        ]
        argv += [
            "--source",
            "tool",
            "--ignore-rules",
            "--toolsets",
            "context_engine",
            "--max-turns",
            str(MAX_TURNS),
        ]
        if call.model:
            argv += ["--model", call.model]
        yield Command(
            [*argv, f"--query={templates.render('prompts/consultant_go.md')}"], room.folder, "", env
        )


def reader(call: Call) -> Reader:
    return HermesReader(call)


def health(binary: Path, root: Path) -> Health:
    return Health()  # it has no check that fails without a login


class HermesReader(Reader):
    busy = False

    def __init__(self, call: Call) -> None:
        self._call = call
        self._output = bytearray()
        self._ending, self._length = "", 0
        self._failure = self._refusal = self._noise = ""
        self._usage = Usage()

    def read(self, line: bytes) -> Iterator[Event]:
        if not line.startswith(MARK.encode()):
            yield from self._read_log(line[:4000].decode(errors="replace"))
        elif len(self._output) <= consultant.MAX_ANSWER_BYTES:
            self._output += line[len(MARK) :] + b"\n"

    def finish(self, code: int | None, stderr: str) -> Reply:
        if len(self._output) > consultant.MAX_ANSWER_BYTES:
            return Reply(Outcome.ERROR, consultant.TOO_LONG, usage=self._usage)
        output = self._output.decode(errors="replace").removesuffix("\n")
        # Start-up notes come first, and only the answer's length tells where they end.
        start = len(output) - self._length
        notes, answer = output[:start], output[start:]
        if self._refusal:
            outcome, message = Outcome.USAGE, self._refusal
        elif code != 0:
            message = self._failure or failures.last_words(f"{self._noise}\n{output}", code)
            outcome = Outcome.LOGIN if "hermes setup" in output else failures.classify(message)
        elif self._ending != FINISHED:
            cause = self._ending or failures.last_words(output, code)
            outcome, message = Outcome.ERROR, f"The answer did not finish: {cause}"
        elif start < 0 or not answer.strip() or notes[-1:] not in ("", "\n"):
            outcome, message = Outcome.ERROR, "No answer could be found in its output."
        else:
            return Reply(Outcome.OK, answer=answer.strip(), usage=self._usage)
        return Reply(outcome, message, usage=self._usage)

    def _read_log(self, line: str) -> Iterator[Event]:
        if not (entry := re.match(r"[\d:]{8} - [\w.]+ - [A-Z]+ (?:\[\w+\] )?- (.*)", line)):
            self._noise = f"{self._noise}\n{line}"[-4000:]
        elif found := re.match(r"Turn ended: reason=(\S+) .* response_len=(\d+)", text := entry[1]):
            self._ending, self._length = found[1], int(found[2])
        elif found := re.match(r"API call #\d+: .* in=(\d+) out=(\d+)", text):
            spent = self._usage
            self._usage = Usage(
                spent.input_tokens + int(found[1]), 0, spent.output_tokens + int(found[2])
            )
            self._failure = ""
        elif found := re.match(r"API call failed \(attempt .*? summary=(.*)", text):
            self._failure = found[1]
        elif found := re.match(r"Retrying API call in ([\d.]+)s", text):
            yield Retry(
                failures.classify(self._failure, Outcome.OUTAGE), self._failure, float(found[1])
            )
        elif refusal := self._objection(text):
            self._refusal = refusal
            yield consultant.give_up(Outcome.USAGE, refusal)
        elif text.startswith("conversation turn:") and self._call.effort:
            yield Notice("reasoning effort is `agent.reasoning_effort` in its own config.yaml")

    def _objection(self, entry: str) -> str:
        """Neither the empty toolset nor the file of messages is a promise of Hermes, so both are checked."""
        if re.match(r"API Request - .* Tools: [1-9]", entry):
            return "It offered tools to the model, and a consultant may have none."
        size = re.match(r"Total message size: ~([\d,]+) tokens", entry)
        if size and int(size[1].replace(",", "")) * CHARS_PER_TOKEN < len(
            consultant.prompt(self._call)
        ):
            return "It did not load the prompt. Is HERMES_PREFILL_MESSAGES_FILE set in its .env?"
        return ""
