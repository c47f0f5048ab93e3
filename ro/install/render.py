"""The library, ours and the user's, as the text that hosts load."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.content import frontmatter, library
from ro.content.skill import MAX_DESCRIPTION_CHARS, MAX_FILE_BYTES, is_manual
from ro.errors import RoError
from ro.install import block, hosts

MAX_NAME = 64  # Codex skips a skill with a longer one
MAX_HINT = 200

ORCHESTRATOR = "orchestrator"
MANUAL_FOR_CODEX = "policy:\n  allow_implicit_invocation: false\n"
_OWN_FIELDS = re.compile(
    r"""(?im)^["']?(?:name|description)["']?[ \t]*:.*\n(?:(?:[ \t].*|- .*)?\n)*"""
)


class Item(NamedTuple):
    name: str
    source: Path
    users: bool
    header: str
    fields: dict[str, object]
    body: str

    @property
    def description(self) -> str:
        first_line = self.body.lstrip("# \n").partition("\n")[0][:MAX_HINT]
        return " ".join(str(self.fields.get("description") or first_line).split())

    @property
    def manual(self) -> bool:
        return is_manual(self.fields)


class Content(NamedTuple):
    rules: list[Item]
    agents: list[Item]
    skills: list[Item]
    contexts: list[Item]
    notes: list[str]


def load() -> Content:
    notes: list[str] = []
    rules, agents, skills, contexts = (
        _items(kind, notes) for kind in ("rules", "agents", "skills", "contexts")
    )
    notes += [
        f"{skill.source}: a host may skip a skill whose description is over {MAX_DESCRIPTION_CHARS:,} characters."
        for skill in skills
        if len(skill.description) > MAX_DESCRIPTION_CHARS
    ]
    return Content(rules, agents, skills, contexts, notes)


def always_loaded(content: Content) -> str:
    """The orchestrator and the rules."""
    orchestrator = [context.body for context in content.contexts if context.name == ORCHESTRATOR]
    return "\n\n".join([*orchestrator, *map(rule, content.rules)])


def instructions(content: Content, describe_skills: bool) -> str:
    """The text of our block in a host's instruction file."""
    parts = [always_loaded(content)]
    if describe_skills and (
        own := [skill for skill in content.skills if skill.users and not skill.manual]
    ):
        parts.append(
            "\n".join(
                ["## More skills", *(f"- `{s.name}`: {s.description[:MAX_HINT]}" for s in own)]
            )
        )
    listed = ", ".join(
        f"`{context.name}.md`" for context in content.contexts if context.name != ORCHESTRATOR
    )
    parts.append(
        f"## Reference\nRead only when needed, in `{paths.short(hosts.system())}/contexts/`: {listed}."
    )
    return "\n\n".join(parts) + "\n"


def rule(item: Item) -> str:
    """A rule that Claude's `paths` key ties to some files says so, since Codex has no such key."""
    scope = item.fields.get("paths")
    patterns = ", ".join(
        f"`{pattern}`" for pattern in (scope if isinstance(scope, list) else [scope])
    )
    return (
        f"The next rule is only for files that match {patterns}.\n{item.body}"
        if scope
        else item.body
    )


def markdown(item: Item) -> str:
    """An agent or skill with the two fields that both hosts insist on. Its other fields stay as written."""
    others = _OWN_FIELDS.sub("", item.header)
    return f"---\nname: {quoted(item.name)}\ndescription: {quoted(item.description)}\n{others}---\n{item.body}\n"


def toml(agent: Item) -> str:
    """Only keys that Codex knows: any other makes it reject the agent."""
    fields = {
        "name": agent.name,
        "description": agent.description,
        "developer_instructions": agent.body,
    }
    if effort := agent.fields.get("effort"):
        fields["model_reasoning_effort"] = str(effort)
    return "".join(f"{key} = {quoted(value)}\n" for key, value in fields.items())


def quoted(text: str) -> str:
    """A string that YAML and TOML read alike."""
    return re.sub(
        "[\x7f-\x9f\ufffe\uffff]",
        lambda c: f"\\u{ord(c[0]):04x}",
        json.dumps(text, ensure_ascii=False),
    )


def _items(kind: str, notes: list[str]) -> list[Item]:
    folder, system = paths.config_dir() / kind, hosts.system()
    found = library.found_in(folder)
    notes += _passed_over(folder, list(found.values()))
    own: dict[str, Item] = {}
    for name, source in found.items():
        if not os.path.realpath(source).startswith(
            f"{system}/"
        ):  # ours, through a link to a host's folder
            item = _item(kind, name, source, users=True)
            if (first := own.setdefault(item.name, item)) is not item:
                raise RoError(
                    f"{first.source} and {source} are both named `{item.name}`. Rename one."
                )
    shipped = library.found_in(paths.shipped() / kind)
    ours = {
        name: _item(kind, name, source, users=False)
        for name, source in shipped.items()
        if name not in own
    }
    return [item for item in (ours | own).values() if item.body]


def _item(kind: str, name: str, source: Path, users: bool) -> Item:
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
    hosts_take_it = kind in ("rules", "contexts") or (
        len(name) <= MAX_NAME and re.fullmatch(r"\w[^/:]*", name)
    )
    if not (hosts_take_it and name.isprintable()):
        raise RoError(
            f"{source}: a name starts with a letter or digit and has up to {MAX_NAME} characters, no / or :."
        )
    return Item(name, source, users, header, fields, body)


def _passed_over(folder: Path, sources: list[Path]) -> list[str]:
    used = {source.parts[len(folder.parts)] for source in sources}
    form = "NAME/SKILL.md" if folder.name == "skills" else "NAME.md"
    names = sorted(os.listdir(folder)) if folder.is_dir() else []
    return [
        f"{paths.short(folder / name)} is not installed: ro reads only {folder.name}/{form}."
        for name in names
        if name not in used and not name.startswith(".") and not name.endswith("~")
    ]
