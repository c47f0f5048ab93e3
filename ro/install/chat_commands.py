"""The chat commands, and the skill that gives each to both hosts."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ro import paths, templates
from ro.install import render

if TYPE_CHECKING:
    from ro.workflows.flow import Flow


class Command(NamedTuple):
    name: str
    description: str
    hint: str
    runs: Sequence[str]  # the arguments of ro
    gives: str  # "findings", another model's "answer", or "facts"
    manual: bool = False  # only the user may call for it


def fixed() -> dict[str, Command]:
    table = tomllib.loads(
        (paths.shipped() / "installers/chat/commands.toml").read_text(encoding="utf-8")
    )
    return {name: Command(name, **fields) for name, fields in table.items()}


def of_flow(flow: "Flow") -> Command:
    hint = "".join(f"[--{preset}] " for preset in flow.presets) + flow.hint
    description = flow.description or f"Run the workflow {flow.name}."
    return Command(flow.name, description, hint, ("flow", "run", flow.name), "answer", manual=True)


def skill_files(command: Command) -> dict[Path, str]:
    """By their place in the plugin."""
    folder = Path("skills", command.name)
    text = templates.render(
        "prompts/chat_command.md", command=command, description=render.quoted(command.description)
    )
    return {folder / "SKILL.md": text} | (
        {folder / "agents/openai.yaml": render.MANUAL_FOR_CODEX} if command.manual else {}
    )
