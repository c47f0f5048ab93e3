"""Claude Code as a chat host."""

import json
import os
import re

from ro import encoding
from ro.hosts.base import EventKind, HookEvent, Host

TYPE_CHECKING = False  # not imported from typing, which the hook on each edit cannot afford
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from ro.hosts.checks import Check, HookFault
    from ro.hosts.interfaces import ChatInterface
    from ro.hosts.setups import HostSetup
    from ro.hosts.transcripts import TranscriptReader

# It wakes a chat with a prompt of its own when a background command ends.
_NOTIFICATION = "<task-notification"
# No field of the event marks the prompt with which it goes on after a limit.
_AFTER_RESET = "Continue the task you were working on when the"
_SCHEDULERS = (b'"name":"CronCreate"', b'"name":"ScheduleWakeup"')
_OLDEST_WITH_STOP_CONTEXT = (2, 1, 358)  # that is known to go on when a Stop hook gives it context
_PLAN_FILE = rb'(?<!\\)"planFilePath": ?("(?:[^"\\]|\\.)*")'


class ClaudeHost(Host):
    """Claude Code. Its events and replies are the defaults of `Host`."""

    name = "claude"
    title = "Claude Code"

    home_variable = "CLAUDE_CONFIG_DIR"
    instructions = "CLAUDE.md"
    follows_imports = True
    settings_file = "settings.json"

    plugins_key = "enabledPlugins"
    plugin_manifests = (".claude-plugin/plugin.json",)
    plugin_listing_budget = 16_000  # it lists about 30,000 characters of names and descriptions

    session_variable = "CLAUDE_CODE_SESSION_ID"
    sandbox_variables = ("SANDBOX_RUNTIME",)

    def private_paths(self) -> "list[Path]":
        from pathlib import Path

        return [self.home(), Path.home() / ".claude.json"]

    def event_folders(self, event: HookEvent) -> list[str]:
        """Add the folder where the chat began, so that a `cd` cannot take a turn out of it."""
        folders = super().event_folders(event)
        began_in = os.environ.get("CLAUDE_PROJECT_DIR")
        if began_in:
            folders.append(began_in)
        return folders

    def user_message(self, event: HookEvent) -> str | None:
        text = super().user_message(event)
        if text and text.lstrip().startswith(_NOTIFICATION):
            return None
        return text

    def is_automatic(self, event: HookEvent) -> bool:
        text = self.user_message(event)
        if text is None or _AFTER_RESET in text:
            return True
        return _is_scheduled(text, self.event_transcript(event))

    def format_reply(self, kind: str, to_user: str, to_agent: str = "") -> dict[str, object]:
        """Hold a turn by giving context, since a block is shown as a problem with the hook."""
        if kind != EventKind.STOP or not to_agent or _read_version() < _OLDEST_WITH_STOP_CONTEXT:
            return super().format_reply(kind, to_user, to_agent)
        context = {"hookEventName": "Stop", "additionalContext": to_agent}
        return super().format_reply(kind, to_user) | {"hookSpecificOutput": context}

    def session_plan_file(self, session: str) -> str:
        """Return the plan file that this chat's transcript names last, apart from subagents'."""
        if not re.fullmatch(r"[\w-]+", session):
            return ""
        named: list[str] = []
        for transcript in self.home().glob(f"projects/*/{session}.jsonl"):
            named += _plan_files_in(transcript)
        for file in reversed(named):
            if "-agent-" not in os.path.basename(file) and os.path.isfile(file):
                return file
        return ""

    def load_transcripts(self) -> "TranscriptReader":
        from ro.hosts import claude_transcripts

        return claude_transcripts

    def load_interface(self) -> "ChatInterface":
        from ro.hosts import claude_interface

        return claude_interface

    def load_setup(self) -> "HostSetup":
        from ro.hosts import claude_setup

        return claude_setup

    def find_hook_fault(self, root: "Path") -> "HookFault | None":
        from ro.hosts import claude_doctor

        return claude_doctor.find_hook_fault(self.home(), root)

    def has_hooks_off(self, root: "Path") -> bool:
        from ro.hosts import claude_doctor

        return claude_doctor.find_file_disabling_hooks(self.home(), root) is not None

    def check_project(self, root: "Path") -> "Iterable[Check]":
        from ro.hosts import claude_doctor

        return claude_doctor.check_project(root)

    def advice_after_init(self, root: "Path") -> str:
        from ro.hosts import claude_doctor

        return claude_doctor.advice_after_init(root)


def _read_version() -> tuple[int, ...]:
    """Return the version of the Claude Code that runs this hook, or () if it does not say."""
    found = re.match(r"claude-code_(\d+)-(\d+)-(\d+)", os.environ.get("AI_AGENT", ""))
    return tuple(map(int, found.groups())) if found else ()


def _is_scheduled(prompt: str, transcript: str) -> bool:
    """Whether the agent has asked to be woken with this very prompt."""
    if not os.path.isfile(transcript):
        return False
    argument = f'"prompt":{json.dumps(prompt, ensure_ascii=False)}'.encode(errors="replace")
    with open(transcript, "rb") as lines:
        return any(argument in line and any(map(line.__contains__, _SCHEDULERS)) for line in lines)


def _plan_files_in(transcript: "Path") -> list[str]:
    pattern = re.compile(_PLAN_FILE)
    with transcript.open("rb") as lines:
        quoted = [path for line in lines for path in pattern.findall(line)]
    return [encoding.as_path(json.loads(path)) for path in quoted]
