"""Loading the rules, agents, skills and contexts, and rendering them as hosts load them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ro import hosts, paths
from ro.content import frontmatter, library
from ro.content.skill_file import MAX_DESCRIPTION_CHARS, MAX_FILE_BYTES, is_manual
from ro.errors import RoError
from ro.hosts.base import quote_string
from ro.install import block

MAX_NAME_CHARS = 64  # Codex skips a skill with a longer name
MAX_HINT_CHARS = 200
ORCHESTRATOR = "orchestrator"

# `name` and `description`, each with its continuation lines. They are cut from the text, since
# parsing and dumping the front matter would change how its other fields are written.
_REQUIRED_FIELDS = re.compile(
    r"""(?im)^["']?(?:name|description)["']?[ \t]*:.*\n(?:(?:[ \t].*|- .*)?\n)*"""
)


class ContentItem(NamedTuple):
    """One rule, agent, skill or context."""

    name: str
    source: Path
    is_users: bool  # as opposed to shipped with ro
    header: str  # the front matter, as it is written
    fields: dict[str, object]
    body: str

    @property
    def description(self) -> str:
        first_line = self.body.lstrip("# \n").partition("\n")[0][:MAX_HINT_CHARS]
        return " ".join(str(self.fields.get("description") or first_line).split())

    @property
    def manual(self) -> bool:
        return is_manual(self.fields)


class LoadedContent(NamedTuple):
    rules: list[ContentItem]
    agents: list[ContentItem]
    skills: list[ContentItem]
    contexts: list[ContentItem]
    notes: list[str]  # about files of the user's that hosts will not load


def load_content() -> LoadedContent:
    """Read our content and the user's, which wins where the names are the same."""
    notes: list[str] = []
    rules = _load_items("rules", notes)
    agents = _load_items("agents", notes)
    skills = _load_items("skills", notes)
    contexts = _load_items("contexts", notes)
    for skill in skills:
        if len(skill.description) > MAX_DESCRIPTION_CHARS:
            notes.append(
                f"{skill.source}: a host may skip a skill whose description "
                f"is over {MAX_DESCRIPTION_CHARS:,} characters."
            )
    return LoadedContent(rules, agents, skills, contexts, notes)


def render_rules(content: LoadedContent) -> str:
    """Return the orchestrator and the rules, which every chat loads."""
    orchestrator = [context.body for context in content.contexts if context.name == ORCHESTRATOR]
    return "\n\n".join([*orchestrator, *map(_render_rule, content.rules)])


def render_instructions(content: LoadedContent, describe_skills: bool) -> str:
    """Return the text of our block in a host's instruction file."""
    parts = [render_rules(content)]
    users_skills = [skill for skill in content.skills if skill.is_users and not skill.manual]
    if describe_skills and users_skills:
        hints = [f"- `{each.name}`: {each.description[:MAX_HINT_CHARS]}" for each in users_skills]
        parts.append("\n".join(["## More skills", *hints]))
    names = [f"`{each.name}.md`" for each in content.contexts if each.name != ORCHESTRATOR]
    folder = f"{paths.short(paths.system_dir())}/contexts/"
    parts.append(f"## Reference\nRead only when needed, in `{folder}`: {', '.join(names)}.")
    return "\n\n".join(parts) + "\n"


def render_markdown(item: ContentItem) -> str:
    """Return an agent or skill with the two fields that hosts insist on, and its others."""
    required = f"name: {quote_string(item.name)}\ndescription: {quote_string(item.description)}\n"
    others = _REQUIRED_FIELDS.sub("", item.header)
    return f"---\n{required}{others}---\n{item.body}\n"


def manual_skill_files() -> dict[Path, str]:
    """Return the files in a skill's folder that tell hosts that only the user may call for it."""
    declared = filter(None, (host.manual_skill_file for host in hosts.HOSTS))
    return {Path(path): text for path, text in declared}


def _render_rule(rule: ContentItem) -> str:
    """Spell out the files that Claude's `paths` key ties a rule to, since Codex has no such key."""
    scope = rule.fields.get("paths")
    if not scope:
        return rule.body
    patterns = scope if isinstance(scope, list) else [scope]
    listed = ", ".join(f"`{pattern}`" for pattern in patterns)
    return f"The next rule is only for files that match {listed}.\n{rule.body}"


def _load_items(kind: str, notes: list[str]) -> list[ContentItem]:
    """Return the items of one kind, and add to `notes`. An empty item turns ours off."""
    folder = paths.config_dir() / kind
    system = paths.system_dir()
    sources = library.find_files_in(folder)
    notes += _unread_file_notes(folder, list(sources.values()))
    users: dict[str, ContentItem] = {}
    for name, source in sources.items():
        if os.path.realpath(source).startswith(f"{system}/"):
            continue  # it is ours, reached through a link to a host's folder
        item = _read_item(kind, name, source, is_users=True)
        first = users.get(item.name)
        if first:
            raise RoError(f"{first.source} and {source} are both named `{item.name}`. Rename one.")
        users[item.name] = item
    shipped = {
        name: _read_item(kind, name, source, is_users=False)
        for name, source in library.find_files_in(paths.shipped_dir() / kind).items()
        if name not in users
    }
    return [item for item in (shipped | users).values() if item.body]


def _read_item(kind: str, name: str, source: Path, is_users: bool) -> ContentItem:
    if source.stat().st_size > MAX_FILE_BYTES:
        raise RoError(
            f"{source} is larger than {MAX_FILE_BYTES >> 20} MB, the limit for one of your {kind}."
        )
    try:
        header, body = frontmatter.split(source.read_text(encoding="utf-8-sig"))
        fields = frontmatter.parse(header)
    except ValueError as error:
        cause = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else error
        raise RoError(f"{source}: {cause}. Mend it and run the command again.") from error
    if "\0" in body or block.has_marker(body.encode()):
        raise RoError(
            f"{source} holds a NUL byte or one of ro's own `<!-- ro:` markers. Remove it."
        )
    if kind == "agents":  # hosts go by the declared name
        name = str(fields.get("name") or name)
    if not _is_valid_name(kind, name):
        raise RoError(
            f"{source}: a name starts with a letter or digit "
            f"and has up to {MAX_NAME_CHARS} characters, no / or :."
        )
    return ContentItem(name, source, is_users, header, fields, body)


def _is_valid_name(kind: str, name: str) -> bool:
    if not name.isprintable():
        return False
    if kind in ("rules", "contexts"):  # hosts do not look these up by name
        return True
    return len(name) <= MAX_NAME_CHARS and bool(re.fullmatch(r"\w[^/:]*", name))


def _unread_file_notes(folder: Path, sources: list[Path]) -> list[str]:
    if not folder.is_dir():
        return []
    used = {source.parts[len(folder.parts)] for source in sources}
    form = "NAME/SKILL.md" if folder.name == "skills" else "NAME.md"
    return [
        f"{paths.short(folder / name)} is not installed: ro reads only {folder.name}/{form}."
        for name in sorted(os.listdir(folder))
        if name not in used and not name.startswith(".") and not name.endswith("~")
    ]
