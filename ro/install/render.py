"""Rendering rules, agents and skills as hosts load them."""

import re
from pathlib import Path

from ro import hosts, paths, templates
from ro.content import rule_scope
from ro.hosts.base import quote_string
from ro.install.loading import MAX_HINT_CHARS, ContentItem, LoadedContent

ORCHESTRATOR = "orchestrator"
SENSIBLE_CHARS = 32_000  # of text in every chat. Past this, Codex warns at each start.

# `name` and `description`, each with its continuation lines. They are cut from the text, since
# parsing and dumping the front matter would change how its other fields are written.
_REQUIRED_FIELDS = re.compile(
    r"""(?im)^["']?(?:name|description)["']?[ \t]*:.*\n(?:(?![\w"'-]++[ \t]*:).*\n)*"""
)


def render_rules(content: LoadedContent) -> str:
    """Return the orchestrator and the rules that every chat loads."""
    orchestrator = [context.body for context in content.contexts if context.name == ORCHESTRATOR]
    loaded = [rule for rule in content.rules if not _is_on_request(rule)]
    return "\n\n".join([*orchestrator, *map(_render_rule, loaded)])


def render_instructions(content: LoadedContent, describe_skills: bool) -> str:
    """Return the text of our block in a host's instruction file."""
    parts = [render_rules(content)]
    system = paths.short(paths.system_dir())
    on_request = [_hint(f"{each.name}.md", each) for each in content.rules if _is_on_request(each)]
    if on_request:
        opening = f"## More rules\nRead one only when it applies, in `{system}/rules/`:"
        parts.append("\n".join([opening, *on_request]))
    users_skills = [skill for skill in content.skills if skill.is_users and not skill.manual]
    if describe_skills and users_skills:
        hints = [_hint(each.name, each) for each in users_skills]
        parts.append("\n".join(["## More skills", *hints]))
    names = [f"`{each.name}.md`" for each in content.contexts if each.name != ORCHESTRATOR]
    folder = f"{system}/contexts/"
    parts.append(f"## Reference\nRead only when needed, in `{folder}`: {', '.join(names)}.")
    return "\n\n".join(parts) + "\n"


def render_markdown(item: ContentItem) -> str:
    """Return an agent or skill with the two fields that hosts insist on, and its others."""
    required = f"name: {quote_string(item.name)}\ndescription: {quote_string(item.description)}\n"
    others = _REQUIRED_FIELDS.sub("", item.header)
    # Claude Code ends the front matter at three dashes, even inside a line.
    required = required.replace("---", "--\\x2d")
    others = re.sub(r"(?m)^[ \t]*#.*---.*\n", "", others)
    return f"---\n{required}{others}---\n{item.body}\n"


def manual_skill_files() -> dict[Path, str]:
    """Return the files in a skill's folder that tell hosts that only the user may call for it."""
    declared = filter(None, (host.manual_skill_file for host in hosts.HOSTS))
    return {Path(path): text for path, text in declared}


def describe_excess(content: LoadedContent) -> list[str]:
    """Say which of the texts that every chat loads are past a sensible size."""
    rules = {rule.name: len(rule.body) for rule in content.rules if not _is_on_request(rule)}
    agents = {agent.name: len(agent.description) for agent in content.agents}
    instructions = render_instructions(content, describe_skills=True)
    notes = []
    for what, size, parts, advice in (
        ("rules", len(instructions), rules, "Move some to contexts/, which is read when needed."),
        ("agents' descriptions", sum(agents.values()), agents, "Remove those that you do not use."),
    ):
        if size > SENSIBLE_CHARS:
            largest = templates.format_names(sorted(parts, key=lambda name: -parts[name]), 3)
            notes.append(
                f"Every chat loads {size:,} characters of {what}, and over {SENSIBLE_CHARS:,} "
                f"crowd out the work. The largest first: {largest}. {advice}"
            )
    return notes


def _hint(name: str, item: ContentItem) -> str:
    return f"- `{name}`: {item.description[:MAX_HINT_CHARS]}"


def _is_on_request(rule: ContentItem) -> bool:
    return rule_scope.is_on_request(rule.source.name, rule.fields)


def _render_rule(rule: ContentItem) -> str:
    """Spell out the files that a rule is tied to, since Codex has no key for that."""
    patterns = rule_scope.find_patterns(rule.fields)
    if not patterns:
        return rule.body
    listed = ", ".join(f"`{pattern}`" for pattern in patterns)
    return f"The next rule is only for files that match {listed}.\n{rule.body}"
