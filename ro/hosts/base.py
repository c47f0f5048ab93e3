"""What ro needs to know about a chat host, with defaults for all but its name and title."""

import json
import os
import re

from ro import encoding

TYPE_CHECKING = False  # not imported from typing, which the hook on each edit cannot afford
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from ro.hosts.checks import Check, HookFault
    from ro.hosts.interfaces import ChatInterface
    from ro.hosts.setups import HostSetup
    from ro.hosts.transcripts import TranscriptReader

HookEvent = dict[str, object]
HOOK_SCRIPT = "ro-gate.sh"


class EventKind:
    """What a hook event means to the gate. It is not an Enum, which takes longer to define."""

    MESSAGE = "message"  # a turn begins
    COMMAND = "command"  # a shell command is about to run
    EDIT = "edit"  # a tool has edited files
    PLAN = "plan"  # a plan is about to be put to the user
    STOP = "stop"  # the turn ends
    OTHER = "other"


class AgentFormat:
    """A host's own file format for subagents."""

    suffix: str

    def render(self, name: str, description: str, body: str, fields: dict[str, object]) -> str:
        """Return the text of an agent's file. `fields` is the front matter of its source."""
        raise NotImplementedError

    def read(self, file: "Path", name: str) -> tuple[str, dict[str, object]]:
        """Return an agent's text, and its other settings as front matter. Raises ValueError."""
        raise NotImplementedError


class Host:
    """A chat host. The defaults follow Claude Code's conventions, which other hosts have copied."""

    name: str  # as in `ro install --host NAME`
    title: str  # as people know it

    # Its home folder. The paths below it are relative to that folder.
    home_variable = ""  # the environment variable that moves it
    default_home = ""  # if it is not ~/.NAME
    instructions = "AGENTS.md"  # the file that it always loads, there and in a project
    instructions_override = ""  # a file that it loads in place of `instructions`
    follows_imports = False  # whether `@path` in the instructions loads that file
    system_link = ""  # where to link the whole of ro's rendered content
    settings_file = ""  # TOML or JSON
    install_command = ""  # how to get it, if it has no provider that says so

    # Agents, skills and plugins.
    agent_format: AgentFormat | None = None  # None is Markdown with front matter
    agent_table = ""  # a settings file whose `agents` table can also define agents
    skill_search: tuple[str, ...] = ()  # folders that it searches for skills at any depth
    shows_skill_descriptions = True
    # The path and text of a file that tells it that only the user may call for a skill.
    manual_skill_file: tuple[str, str] | None = None
    plugins_key = ""  # the key in `settings_file` that lists the plugins from its marketplaces
    plugin_manifests: tuple[str, ...] = ()  # the files that make a folder one of its plugins
    # The characters of its list of skills that ro's plugins may fill. The rest is for its own
    # skills, ours and the user's.
    plugin_listing_budget = 16_000
    hooks_file = ""  # where hooks go, if it loads none from a plugin linked among its skills

    shares_open_chats = False  # whether a window sees what another has added to the same chat

    # Its shell.
    session_variable = ""  # holds the id of the chat
    sandbox_variables: tuple[str, ...] = ()  # any of these is set inside its sandbox
    sandbox_closes_store = False  # whether even `ro findings` has to run outside its sandbox

    @property
    def provider(self) -> str:
        """The name of the provider that runs the same program. There need not be one."""
        return self.name

    def home(self) -> "Path":
        """Return its home folder, which may not exist."""
        from pathlib import Path

        default = os.path.expanduser(self.default_home or f"~/.{self.name}")
        return Path(os.environ.get(self.home_variable) or default).absolute()

    def private_paths(self) -> "list[Path]":
        """Return where it keeps its logins and records, which are never part of a project."""
        return [self.home()]

    def is_sandboxed(self) -> bool:
        """Whether this process runs inside its sandbox."""
        return any(os.environ.get(variable) for variable in self.sandbox_variables)

    # Hook events.

    def owns_event(self, event: HookEvent) -> bool:
        """Whether it sent this event. Override this if its hooks do not get `session_variable`."""
        session = os.environ.get(self.session_variable)
        return bool(session) and session == self.event_session(event)

    def event_session(self, event: HookEvent) -> str:
        """Return the id of the event's chat, or ""."""
        return str(event.get("session_id") or "")

    def event_folders(self, event: HookEvent) -> list[str]:
        """Return the folders that the chat belongs to, its current one first."""
        return [encoding.as_path(str(event.get("cwd") or "")) or os.getcwd()]

    def event_kind(self, event: HookEvent) -> str:
        """Return the event's `EventKind`."""
        name = event["hook_event_name"]
        if name == "PostToolUse":
            return EventKind.EDIT
        if name == "PreToolUse" and event.get("tool_name") != "ExitPlanMode":
            return EventKind.COMMAND
        if event.get("agent_id"):  # a subagent's turn is not the user's
            return EventKind.OTHER
        kinds = {
            "UserPromptSubmit": EventKind.MESSAGE,
            "PreToolUse": EventKind.PLAN,
            "Stop": EventKind.STOP,
        }
        return kinds.get(str(name), EventKind.OTHER)

    def user_message(self, event: HookEvent) -> str | None:
        """Return the text of a MESSAGE event, or None if the user did not write it."""
        return str(event.get("prompt") or "")

    def is_automatic(self, event: HookEvent) -> bool:
        """Whether the host sent a MESSAGE event by itself, to go on with its work."""
        return self.user_message(event) is None

    def event_transcript(self, event: HookEvent) -> str:
        """Return the file of the event's chat, or ""."""
        return encoding.as_path(str(event.get("transcript_path") or ""))

    def edited_files(self, event: HookEvent) -> list[str]:
        """Return the files of an EDIT event. They may be relative to the chat's folder."""
        path = tool_argument(event, "file_path") or tool_argument(event, "notebook_path")
        return [encoding.as_path(path)] if path else []

    def format_reply(self, kind: str, to_user: str, to_agent: str = "") -> dict[str, object]:
        """Return the reply to an event of this kind. Text for the agent blocks a PLAN or STOP."""
        reply: dict[str, object] = {}
        if to_agent and kind == EventKind.PLAN:
            reply["hookSpecificOutput"] = {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": to_agent,
            }
        elif to_agent:
            reply["decision"] = "block"
            reply["reason"] = to_agent
        if to_user:
            reply["systemMessage"] = to_user
        return reply

    def format_halt(self, kind: str, reason: str) -> dict[str, object]:
        """Return the reply that keeps an event from leading to any more work."""
        if kind == EventKind.MESSAGE:
            return {"decision": "block", "reason": reason}
        if kind in (EventKind.COMMAND, EventKind.PLAN):
            return self.format_reply(EventKind.PLAN, "", reason)
        return {"continue": False, "stopReason": reason}

    def format_context(self, text: str) -> dict[str, object]:
        """Return the reply to a MESSAGE event that gives the agent this text with the message."""
        output = {"hookEventName": "UserPromptSubmit", "additionalContext": text}
        return {"hookSpecificOutput": output}

    # Plans. Each of these returns "" where there is none.

    def presented_plan(self, event: HookEvent) -> str:
        """Return the text of the plan in a PLAN event."""
        return tool_argument(event, "plan")

    def presented_plan_file(self, event: HookEvent) -> str:
        """Return the file of the plan in a PLAN event."""
        named = encoding.as_path(tool_argument(event, "planFilePath"))
        return named or self.session_plan_file(self.event_session(event))

    def session_plan_file(self, session: str) -> str:
        """Return the file in which this chat keeps its plan."""
        return ""

    def proposed_plan(self, event: HookEvent) -> str:
        """Return the text of the plan with which a STOP event ends the turn."""
        return ""

    # Its chats and its set-up.

    def load_transcripts(self) -> "TranscriptReader | None":
        """Return the reader of its chats. Without one, a handover has only its last words."""
        return None

    def load_interface(self) -> "ChatInterface | None":
        """Return what opens its interface. `ro switch` and `ro open` need this and the reader."""
        return None

    def load_setup(self) -> "HostSetup | None":
        """Return the reader of its set-up. `ro adopt` and the config's MCP servers need this."""
        return None

    # `ro doctor` and `ro init`.

    def find_hook_fault(self, root: "Path") -> "HookFault | None":
        """Say why it may not call ro's hooks in this project, though they are installed."""
        from ro.hosts.checks import HookFault

        return HookFault(
            f"ro cannot ask {self.title} whether it loads ro's hooks.",
            f"Open {self.title}, and look for them among its hooks.",
        )

    def has_hooks_off(self, root: "Path") -> bool:
        """Whether its settings files turn hooks off. Unlike `find_hook_fault`, this is quick."""
        return False

    def check_skills(self, skills: "dict[str, Path]") -> "Iterable[Check]":
        """Check the skills that it finds in `skill_search`, which are given by name."""
        return []

    def check_project(self, root: "Path") -> "Iterable[Check]":
        """Check that it loads the whole of this project's instructions."""
        return []

    def advice_after_init(self, root: "Path") -> str:
        """Return what the user must still do for it to read this project's AGENTS.md, or ""."""
        return ""


def tool_argument(event: HookEvent, name: str) -> str:
    """Return one argument of the tool call in an event, or ""."""
    arguments = event.get("tool_input")
    if not isinstance(arguments, dict):
        return ""
    return str(arguments.get(name) or "")


def quote_string(text: str) -> str:
    """Quote text so that YAML and TOML read it alike."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\ufffe\uffff]", lambda char: f"\\u{ord(char[0]):04x}", quoted)
