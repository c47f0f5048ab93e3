"""The whole system as one text, for chats that cannot read files."""

import re
from typing import NamedTuple

from ro import paths, templates
from ro.errors import RoError
from ro.install import render
from ro.install.render import Item

MAX_CHARACTERS = 8000  # a Custom GPT's instructions
WORKFLOW_ROLES = (
    "attacker",
    "judge",
    "tester",
)  # of no use without workflows, unless the user wrote their own

Part = tuple[str, Item]


class Export(NamedTuple):
    text: str
    summarised: list[str]  # the skills and roles of which only the description fits


def export() -> Export:
    """Every rule whole. Skills and roles are whole as far as room allows, the user's own first."""
    content = render.load()
    roles = [agent for agent in content.agents if agent.users or agent.name not in WORKFLOW_ROLES]
    parts = [
        *(("Skill", _untitled(skill)) for skill in content.skills),
        *(("Role", role) for role in roles),
    ]

    def text(whole: list[Part]) -> str:
        values = {"always_loaded": render.always_loaded(content), "parts": parts, "whole": whole}
        return templates.render("prompts/export.md", **values).strip()

    whole: list[Part] = []
    if (size := _size(text(whole))) > MAX_CHARACTERS:
        raise RoError(
            f"The rules, with one line for each skill and role, take {size:,} characters; {MAX_CHARACTERS:,} fit.\n"
            f"Shorten your own in {paths.config_dir()}."
        )
    for part in sorted(parts, key=lambda part: not part[1].users):
        if _size(text([*whole, part])) <= MAX_CHARACTERS:
            whole.append(part)
    return Export(text(whole), [part[1].name for part in parts if part not in whole])


def _untitled(skill: Item) -> Item:
    return skill._replace(body=re.sub(r"\A# .*\n+", "", skill.body))


def _size(text: str) -> int:
    """As a browser counts what is printed: an emoji is two characters, and there is a final line end."""
    return len(text.encode("utf-16-le")) // 2 + 1
