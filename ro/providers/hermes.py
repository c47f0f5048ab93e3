"""Hermes as a consultant: `hermes chat` with an empty toolset.

It prints many failures as if they were the answer, and exits with 0. So the verdict comes from its
verbose log.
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
    Event,
    Health,
    LaunchCommand,
    Notice,
    Outcome,
    OutputReader,
    Reply,
    Retry,
    Stop,
    Usage,
)

MAX_PROMPT_BYTES = 400_000

MAX_TURNS = 3
CHARS_PER_TOKEN = 4  # as in its own estimate
FINISHED = "text_response(finish_reason=stop)"
LOG_ENTRY = r"[\d:]{8} - [\w.]+ - [A-Z]+ (?:\[\w+\] )?- (.*)"

# The reader gets one stream: the log as it is written, then stdout with this mark on every line.
MARK = os.urandom(4).hex()
LOG_THEN_OUTPUT = (
    f'"$@" 2>&1 >../stdout; code=$?; echo; LC_ALL=C sed "s/^/{MARK}/" ../stdout; exit $code'
)


@contextlib.contextmanager
def launch(binary: Path, call: Call) -> Iterator[LaunchCommand]:
    """Prepare a call whose prompt is in a private file."""
    with consultant.prepare(call, MAX_PROMPT_BYTES) as consultation:
        # It ignores stdin, and an argument would show the code to every user of the machine.
        messages = consultation.folder.with_name("messages.json")
        messages.write_text(json.dumps([{"role": "user", "content": consultation.prompt}]))
        env = consultation.env | {
            "HERMES_SAFE_MODE": "1",
            "HERMES_PREFILL_MESSAGES_FILE": str(messages),
            "PYTHONIOENCODING": "utf-8",
            "TIRITH_ENABLED": "0",  # a scanner for commands, which it would download
        }
        for name in os.environ:
            if name.startswith("HERMES_KANBAN_"):  # these add tools
                env[name] = None

        argv = ["/bin/sh", "-c", LOG_THEN_OUTPUT, "sh", str(binary)]
        argv += ["chat", "--quiet", "--verbose", "--cli", "--source", "tool", "--ignore-rules"]
        argv += ["--toolsets", "context_engine", "--max-turns", str(MAX_TURNS)]
        if call.model:
            argv += ["--model", call.model]
        argv.append(f"--query={templates.render('prompts/consultant_go.md')}")
        yield LaunchCommand(argv, consultation.folder, "", env)


def reader(call: Call) -> OutputReader:
    return HermesReader(call)


def health(binary: Path, root: Path) -> Health:
    return Health()  # it has no check that fails without a login


class HermesReader(OutputReader):
    """Reads Hermes's log, and then its marked output."""

    busy = False

    def __init__(self, call: Call) -> None:
        self._call = call
        self._output = bytearray()
        self._ending = ""  # why the turn ended
        self._answer_length = 0
        self._api_failure = ""
        self._violation = ""
        self._other_lines = ""
        self._usage = Usage()

    def read(self, line: bytes) -> Iterator[Event]:
        if not line.startswith(MARK.encode()):
            yield from self._read_log_line(consultant.decode_log_line(line))
        elif len(self._output) <= consultant.MAX_ANSWER_BYTES:
            self._output += line[len(MARK) :] + b"\n"

    def finish(self, code: int | None, stderr: str) -> Reply:
        return self._judge(code)._replace(usage=self._usage)

    def _judge(self, code: int | None) -> Reply:
        if len(self._output) > consultant.MAX_ANSWER_BYTES:
            return Reply(Outcome.ERROR, consultant.TOO_LONG)
        if self._violation:
            return Reply(Outcome.USAGE, self._violation)
        output = self._output.decode(errors="replace").removesuffix("\n")
        if code != 0:
            printed = f"{self._other_lines}\n{output}"
            message = self._api_failure or failures.describe_exit(printed, code)
            if "hermes setup" in output:
                return Reply(Outcome.LOGIN, message)
            return Reply(failures.classify(message), message)
        if self._ending != FINISHED:
            cause = self._ending or failures.describe_exit(output, code)
            return Reply(Outcome.ERROR, f"The answer did not finish: {cause}")

        # Start-up notes come first, and only the answer's length tells where they end.
        start = len(output) - self._answer_length
        answer = output[start:].strip()
        starts_a_line = start == 0 or (start > 0 and output[start - 1] == "\n")
        if not answer or not starts_a_line:
            return Reply(Outcome.ERROR, "No answer could be found in its output.")
        return Reply(Outcome.OK, answer=answer)

    def _read_log_line(self, line: str) -> Iterator[Event]:
        entry = re.match(LOG_ENTRY, line)
        if not entry:
            self._other_lines = consultant.append_to_log(self._other_lines, line)
            return
        text = entry[1]
        if found := re.match(r"Turn ended: reason=(\S+) .* response_len=(\d+)", text):
            self._ending = found[1]
            self._answer_length = int(found[2])
        elif found := re.match(r"API call #\d+: .* in=(\d+) out=(\d+)", text):
            self._usage = self._usage.plus(Usage(int(found[1]), 0, int(found[2])))
            self._api_failure = ""
        elif found := re.match(r"API call failed \(attempt .*? summary=(.*)", text):
            self._api_failure = found[1]
        elif found := re.match(r"Retrying API call in ([\d.]+)s", text):
            outcome = failures.classify(self._api_failure, Outcome.OUTAGE)
            yield Retry(outcome, self._api_failure, float(found[1]))
        elif violation := self._find_violation(text):
            self._violation = violation
            yield Stop(Outcome.USAGE, violation)
        elif text.startswith("conversation turn:") and self._call.effort:
            yield Notice("reasoning effort is `agent.reasoning_effort` in its own config.yaml")

    def _find_violation(self, entry: str) -> str:
        """Check that Hermes has no tools and did load the prompt, since it promises neither."""
        if re.match(r"API Request - .* Tools: [1-9]", entry):
            return "It offered tools to the model, and a consultant may have none."
        size = re.match(r"Total message size: ~([\d,]+) tokens", entry)
        if not size:
            return ""
        tokens = int(size[1].replace(",", ""))
        if tokens * CHARS_PER_TOKEN < len(consultant.build_prompt(self._call)):
            return "It did not load the prompt. Is HERMES_PREFILL_MESSAGES_FILE set in its .env?"
        return ""
