"""Loading the rules, agents, skills and contexts. A bad file is named, and the rest still load."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.content import frontmatter, library, skill_file
from ro.content.skill_file import MAX_DESCRIPTION_CHARS, MAX_FILE_BYTES
from ro.install import block
from ro.install.conflict import MEND_AND_INSTALL, InstallConflict

MAX_NAME_CHARS = 64  # Codex skips a skill with a longer name
MAX_HINT_CHARS = 200

_FORMS = {
    "rules": "NAME.md or NAME.mdc, in subfolders too",
    "agents": "NAME.md, and in subfolders the files that declare a `name`",
    "skills": "NAME/SKILL.md",
    "contexts": "NAME.md",
}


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
        return skill_file.is_manual(self.fields)

    @property
    def file_stem(self) -> str:
        """A file name for an agent, whose own can be any text, such as "CI/CD"."""
        if is_plain_name(self.name):
            return self.name
        words = re.findall(r"\w+", self.name)
        return f"{'-'.join(words)[:40]}-{block.digest(self.name.encode())}".lstrip("-")


class LoadedContent(NamedTuple):
    rules: list[ContentItem]
    agents: list[ContentItem]
    skills: list[ContentItem]
    contexts: list[ContentItem]
    notes: list[str]  # about files of the user's that hosts will not load
    clashes: list[InstallConflict]  # between two files of the user's
    refused: list[InstallConflict]  # the files that could not be read


def load_content() -> LoadedContent:
    """Read our content and the user's, which wins where the names are the same."""
    content = LoadedContent([], [], [], [], [], [], [])
    content.rules.extend(_load_items("rules", content))
    content.agents.extend(_load_items("agents", content))
    content.skills.extend(_load_items("skills", content))
    content.contexts.extend(_load_items("contexts", content))
    for skill in content.skills:
        if len(skill.description) > MAX_DESCRIPTION_CHARS:
            content.notes.append(
                f"{skill.source}: a host may skip a skill whose description "
                f"is over {MAX_DESCRIPTION_CHARS:,} characters."
            )
    return content


def read_item(kind: str, name: str, source: Path, is_users: bool = True) -> ContentItem:
    """Read one Markdown file. Raises ValueError, naming the cause."""
    header, body = frontmatter.split(_read_text(kind, source))
    try:
        fields = frontmatter.parse(header)
    except ValueError:
        header = frontmatter.mend(header)
        fields = frontmatter.parse(header)
    if kind == "agents":  # hosts go by the declared name
        declared = skill_file.flatten_field(fields.get("name"))
        if declared and ":" not in declared:  # Claude Code skips a name with a colon
            name = declared
    elif block.has_marker(body.encode()):
        raise ValueError("it holds one of ro's own `<!-- ro:` markers")
    check_name(kind, name)
    item = ContentItem(name, source, is_users, header, fields, body)
    item.description.encode()  # a YAML escape can spell half a character
    return item


def check_name(kind: str, name: str) -> None:
    """Raise ValueError if a host would skip something of this name."""
    if not name.isprintable():
        raise ValueError("its name has a character that cannot be shown")
    if kind == "agents" and ":" in name:
        raise ValueError("an agent's name cannot have a colon")
    if kind == "skills" and not is_plain_name(name):
        raise ValueError(
            f"a name starts with a letter or digit and has up to {MAX_NAME_CHARS} characters, "
            "no / or :"
        )


def is_plain_name(name: str) -> bool:
    return len(name) <= MAX_NAME_CHARS and bool(re.fullmatch(r"\w[^/:]*", name))


def _read_text(kind: str, source: Path) -> str:
    # Claude Code loads an agent in another encoding, with its odd bytes replaced.
    errors = "replace" if kind == "agents" else "strict"
    try:
        if source.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MB")
        text = source.read_text(encoding="utf-8-sig", errors=errors)
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise ValueError("it is not saved as UTF-8") from error
    if "\0" in text:
        raise ValueError("it holds a NUL byte, so it is not UTF-8 text")
    return text


def _load_items(kind: str, content: LoadedContent) -> list[ContentItem]:
    """Return the items of one kind, and note what is left out. An empty item turns ours off."""
    users = _load_users_items(kind, content)
    shipped = {
        name: read_item(kind, name, source, is_users=False)
        for name, source in library.find_files_in(paths.shipped_dir() / kind).items()
        if name not in users
    }
    return [item for item in (shipped | users).values() if item.body]


def _load_users_items(kind: str, content: LoadedContent) -> dict[str, ContentItem]:
    folder = paths.config_dir() / kind
    system = paths.system_dir()
    sources = _find_sources(folder)
    content.notes.extend(_unread_file_notes(folder, list(sources)))
    items: dict[str, ContentItem] = {}
    for source, name in sources.items():
        if os.path.realpath(source).startswith(f"{system}/"):
            continue  # it is ours, reached through a link to a host's folder
        try:
            item = read_item(kind, name, source)
        except ValueError as error:
            problem = f"{paths.short(source)} is left out: {error}."
            content.refused.append(InstallConflict(problem, MEND_AND_INSTALL))
            continue
        first = items.setdefault(item.name, item)
        if (first.header, first.body) != (item.header, item.body):
            problem = (
                f"Name clash: {paths.short(source)} is left out, "
                f"since {paths.short(first.source)} is named `{item.name}` too."
            )
            content.clashes.append(InstallConflict(problem, "Rename or remove one of them."))
    return items


def _find_sources(folder: Path) -> dict[Path, str]:
    """Return the user's files of one kind with their names, those nearest the top first."""
    if folder.name == "rules":
        rules = library.walk_markdown(folder, (".md", ".mdc"))
        return {file: str(file.relative_to(folder).with_suffix("")) for file in rules}
    if folder.name == "agents":
        agents = library.walk_markdown(folder, (".md",))
        agents = [file for file in agents if file.parent == folder or _is_agent(file)]
        return {file: file.stem.removesuffix(".agent") for file in agents}
    return {file: name for name, file in library.find_files_in(folder).items()}


def _is_agent(file: Path) -> bool:
    """Whether a file in a collection is an agent, and not one of the pages or skills beside it."""
    if file.name.endswith(".agent.md"):
        return True
    if file.name.lower() == skill_file.FILE.lower():
        return False
    try:
        header, _ = frontmatter.split(_read_text("agents", file))
    except ValueError:
        return True  # so that it is reported
    return bool(re.search(r"""(?im)^["']?name["']?[ \t]*:""", header))


def _unread_file_notes(folder: Path, sources: list[Path]) -> list[str]:
    if not folder.is_dir():
        return []
    used = {source.parts[len(folder.parts)] for source in sources}
    form = _FORMS[folder.name]
    return [
        f"{paths.short(folder / name)} is not installed: ro reads only {folder.name}/{form}."
        for name in sorted(os.listdir(folder))
        if name not in used
        and not (name.startswith(".") or name.endswith("~") or library.is_readme(name))
    ]
