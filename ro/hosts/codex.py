"""Codex as a chat host."""

import json
import os

from ro import encoding
from ro.hosts.base import AgentFormat, HookEvent, Host, quote_string, tool_argument

TYPE_CHECKING = False  # not imported from typing, which the hook on each edit cannot afford
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from ro.hosts.checks import Check, HookFault
    from ro.hosts.interfaces import ChatInterface
    from ro.hosts.setups import HostSetup
    from ro.hosts.transcripts import TranscriptReader

_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_TRANSCRIPT_TAIL_BYTES = 1_600_000  # four times the longest plan that ro reviews


class TomlAgents(AgentFormat):
    """Codex's subagents. A key that it does not know makes it reject the agent."""

    suffix = ".toml"

    def render(self, name: str, description: str, body: str, fields: dict[str, object]) -> str:
        values = {"name": name, "description": description, "developer_instructions": body}
        effort = fields.get("effort")
        if effort:
            values["model_reasoning_effort"] = str(effort)
        return "".join(f"{key} = {quote_string(value)}\n" for key, value in values.items())

    def read(self, file: "Path", name: str) -> tuple[str, dict[str, object]]:
        from ro.hosts import codex_setup

        return codex_setup.read_agent(file, name)


class CodexHost(Host):
    """Codex. It edits with patches, and proposes a plan in the last message of a turn."""

    name = "codex"
    title = "Codex"

    home_variable = "CODEX_HOME"
    instructions = "AGENTS.md"
    instructions_override = "AGENTS.override.md"
    system_link = "system"
    settings_file = "config.toml"

    agent_format = TomlAgents()
    agent_table = "config.toml"
    skill_search = ("skills", "~/.agents/skills")
    shows_skill_descriptions = False
    manual_skill_file = ("agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    plugins_key = "plugins"
    plugin_manifests = (".codex-plugin/plugin.json",)
    plugin_listing_budget = 16_000  # it lists about 20,000 characters of names and paths
    hooks_file = "hooks.json"

    shares_open_chats = True

    session_variable = "CODEX_THREAD_ID"
    sandbox_variables = ("CODEX_SANDBOX",)
    sandbox_closes_store = True

    def is_sandboxed(self) -> bool:
        """On Linux, try what its sandbox forbids: an approved command has the same variables."""
        if super().is_sandboxed():
            return True
        if os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED") and not _can_open_socket():
            return True
        if not os.environ.get(self.session_variable):
            return False
        from ro import paths

        state = paths.state_path()
        nearest = next(folder for folder in (state, *state.parents) if folder.exists())
        return not os.access(nearest, os.W_OK)

    def owns_event(self, event: HookEvent) -> bool:
        return "turn_id" in event

    def edited_files(self, event: HookEvent) -> list[str]:
        """Return the file that the tool names, or else those of its patch."""
        named = super().edited_files(event)
        if named:
            return named
        lines = tool_argument(event, "command").split("\n")
        headers = [line for line in lines if line.startswith(_PATCH_HEADERS)]
        return [encoding.as_path(header.partition(": ")[2].strip()) for header in headers]

    def proposed_plan(self, event: HookEvent) -> str:
        """In plan mode the event's message lacks the plan, and only the transcript has it."""
        message = str(event.get("last_assistant_message") or "")
        return _plan_in(message) or _plan_in(_last_answer(self.event_transcript(event)))

    def load_transcripts(self) -> "TranscriptReader":
        from ro.hosts import codex_transcripts

        return codex_transcripts

    def load_interface(self) -> "ChatInterface":
        from ro.hosts import codex_interface

        return codex_interface

    def load_setup(self) -> "HostSetup":
        from ro.hosts import codex_setup

        return codex_setup

    def find_hook_fault(self, root: "Path") -> "HookFault | None":
        from ro.hosts import codex_doctor

        return codex_doctor.find_hook_fault(root)

    def check_skills(self, skills: "dict[str, Path]") -> "Iterable[Check]":
        from ro.hosts import codex_doctor

        return codex_doctor.check_skills(skills)

    def check_project(self, root: "Path") -> "Iterable[Check]":
        from ro.hosts import codex_doctor

        return codex_doctor.check_project(self.home() / self.settings_file, root)


def _plan_in(message: str) -> str:
    """Return the text between the plan's tags, the first of which must begin a line."""
    after_opening = f"\n{message}".partition("\n<proposed_plan>")[2]
    plan = after_opening.rpartition("</proposed_plan>")[0]
    return plan if plan.strip() else ""


def _last_answer(transcript: str) -> str:
    """Return the text of a transcript's last message, if that is the assistant's."""
    if not os.path.isfile(transcript):
        return ""
    last = b""
    with open(transcript, "rb") as file:
        start = os.path.getsize(transcript) - _TRANSCRIPT_TAIL_BYTES
        if start > 0:
            file.seek(start)
            file.readline()  # the rest of a line that was cut
        for line in file:
            if b'"payload":{"type":"message"' in line and line.endswith(b"\n"):
                last = line
    if not last:
        return ""
    message = json.loads(last)["payload"]
    if message.get("role") != "assistant":
        return ""
    return "".join(part.get("text", "") for part in message["content"])


def _can_open_socket() -> bool:
    import socket

    try:
        socket.socket().close()
    except PermissionError:
        return False
    return True
