"""The `/ro:` chat commands, and the skill that gives each of them to the hosts."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ro import paths, templates
from ro.hosts.base import quote_string
from ro.install import render

if TYPE_CHECKING:  # `ro chat` needs the workflows' code only to run one
    from ro.workflows.flow_files import Flow


class ChatCommand(NamedTuple):
    name: str
    description: str
    hint: str
    runs: Sequence[str]  # the arguments of ro
    gives: str  # "findings", another model's "answer", or "facts"
    manual: bool = False  # only the user may call for it


def load_fixed_commands() -> dict[str, ChatCommand]:
    """Return the commands that do not come from a workflow, by name."""
    file = paths.shipped_dir() / "installers/chat/commands.toml"
    table = tomllib.loads(file.read_text(encoding="utf-8"))
    return {name: ChatCommand(name, **fields) for name, fields in table.items()}


def command_for_flow(flow: "Flow") -> ChatCommand:
    hint = "".join(f"[--{preset}] " for preset in flow.presets) + flow.hint
    description = flow.description or f"Run the workflow {flow.name}."
    runs = ("flow", "run", flow.name)
    return ChatCommand(flow.name, description, hint, runs, gives="answer", manual=True)


def render_skill(command: ChatCommand) -> dict[Path, str]:
    """Return the files of a command's skill, by their place in the plugin."""
    description = quote_string(command.description)
    text = templates.render("prompts/chat_command.md", command=command, description=description)
    texts = {Path("SKILL.md"): text}
    if command.manual:
        texts |= render.manual_skill_files()
    return {Path("skills", command.name, path): text for path, text in texts.items()}
