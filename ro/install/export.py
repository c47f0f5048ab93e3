"""`ro export`: the rules, skills and roles as one text, for chats that cannot read files."""

import re
from typing import NamedTuple

from ro import paths, templates
from ro.errors import RoError
from ro.install import loading, render
from ro.install.loading import ContentItem

MAX_CHARACTERS = 8000  # a Custom GPT's instructions
# These are of no use without workflows, unless the user wrote their own.
WORKFLOW_ROLES = ("attacker", "judge", "specifier", "tester")


class ExportedText(NamedTuple):
    text: str
    summarised: list[str]  # the skills and roles of which only the description fits


class ExportSection(NamedTuple):
    kind: str  # as its heading says it
    item: ContentItem


def export_content() -> ExportedText:
    """Give every rule whole, and skills and roles as far as room allows, the user's own first."""
    content = loading.load_content()
    if content.refused:
        raise RoError("\n".join(map(str, content.refused)))
    rules = render.render_rules(content)
    sections = [ExportSection("Skill", _without_title(skill)) for skill in content.skills]
    for agent in content.agents:
        if agent.is_users or agent.name not in WORKFLOW_ROLES:
            sections.append(ExportSection("Role", agent))

    def render_with(whole: list[ExportSection]) -> str:
        text = templates.render(
            "prompts/export.md", always_loaded=rules, parts=sections, whole=whole
        )
        return text.strip()

    least = _printed_length(render_with([]))
    if least > MAX_CHARACTERS:
        raise RoError(
            f"The rules, with one line for each skill and role, take {least:,} characters; "
            f"{MAX_CHARACTERS:,} fit.\nShorten your own in {paths.config_dir()}."
        )
    whole: list[ExportSection] = []
    for section in sorted(sections, key=lambda section: not section.item.is_users):
        if _printed_length(render_with([*whole, section])) <= MAX_CHARACTERS:
            whole.append(section)
    summarised = [section.item.name for section in sections if section not in whole]
    return ExportedText(render_with(whole), summarised)


def _without_title(skill: ContentItem) -> ContentItem:
    return skill._replace(body=re.sub(r"\A# .*\n+", "", skill.body))


def _printed_length(text: str) -> int:
    """Count as a browser does, where an emoji is two characters, and add the final line end."""
    return len(text.encode("utf-16-le")) // 2 + 1
