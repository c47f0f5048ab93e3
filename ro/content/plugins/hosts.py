"""Which of the user's plugins belong in the hosts' own skill folders, and in what form."""

import io
import re
import shutil
from pathlib import Path, PurePosixPath

from ro import files, paths
from ro.content import frontmatter, index, shelves, skill
from ro.content.plugins import contents

# Codex lists about 20,000 characters of names and paths, and Claude Code about 30,000 of names and
# descriptions. The rest is for their own skills, ours and the user's.
LISTING_BUDGET = 16_000

_HOOKS, _SERVER, _TOOLS = "hooks", "an MCP server", "pre-approved tools"
_POWER_FILES = {
    "hooks.json": _HOOKS,
    "hooks/hooks.json": _HOOKS,
    ".mcp.json": _SERVER,
    "mcp.json": _SERVER,
    ".lsp.json": "a language server",
    ".claude-plugin/plugin.json": "a host plugin's manifest",
    ".codex-plugin/plugin.json": "a host plugin's manifest",
}
_POWER_FIELDS = {
    "hooks": _HOOKS,
    "mcpservers": _SERVER,
    "allowedtools": _TOOLS,
    "permissionmode": _TOOLS,
}


def host_links() -> dict[str, Path]:
    """Skill name to folder, for the plugins that are agreed to and within the hosts' listing budget."""
    shelf = shelves.users()
    folders = {name: shelf.folder / name for name, reason in standing().items() if not reason}
    links = {
        name: mended if (mended := mended_place(folder)).is_dir() else folder
        for name, folder in folders.items()
    }
    return links | _inside_others(links, shelf.pins())


def _inside_others(links: dict[str, Path], pins: dict[str, shelves.Pin]) -> dict[str, Path]:
    """Codex also finds a skill inside another, and lists it once only if both ways lead to the same folder."""
    names = {(pins[name].source, pins[name].path): name for name in links}
    inside = {}
    for (source, path), name in names.items():
        for above in reversed(PurePosixPath(path).parents):
            outer = names.get((source, "/".join(above.parts)))
            if (
                not outer
                or not (twin := links[outer] / PurePosixPath(path).relative_to(above)).is_dir()
            ):
                continue
            # An edit made through the link lands in the twin, and must stay in force.
            were_alike = (
                pins[outer].commit == pins[name].commit
                and not (links[name] / contents.SEAL).exists()
            )
            are_alike = contents.digest(twin) == contents.digest(links[name])
            if are_alike or (were_alike and is_edited(links[outer], pins[outer].digest)):
                inside[name] = twin
                break
    return inside


def is_linked(name: str) -> bool:
    """Whether a host has the plugin now, rather than nothing or the user's own skill of that name."""
    places = (home / "skills" / name for home in (paths.codex_home(), paths.claude_home()))
    return any(
        place.exists() and files.is_inside(place, shelves.users().folder) for place in places
    )


def standing() -> dict[str, str]:
    """For each of the user's plugins, why it serves ro only; "" if the hosts have it too."""
    shelf, reasons, room = shelves.users(), {}, LISTING_BUDGET
    entries = index.scan(shelf.folder)
    for name, pin in shelf.pins().items():
        entry = entries.get(name)
        if not entry or entry.problem:
            reasons[name] = entry.problem if entry else "its files are missing"
        elif pin.brings:
            reasons[name] = (
                f"it would bring {pin.brings} into your chats; `ro plugin install {name} --yes` agrees"
            )
        elif (cost := 2 * len(name) + len(entry.description) + 25) > room:
            reasons[name] = "the hosts' listing budget for skills is used up"
        else:
            reasons[name], room = "", room - cost
    return reasons


def powers(folder: Path) -> str:
    """What a host would run or allow if this folder were linked into it; "" for plain instructions."""
    found = set()
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder)).lower()
        if name in _POWER_FILES:
            found.add(_POWER_FILES[name])
        elif name.endswith("agents/openai.yaml") and path.is_file():
            found |= {_SERVER} if re.search(r"(?i)\bmcp\b", files.read_text(path)) else set()
        elif (
            path.name.lower() == "skill.md" or re.fullmatch(r"(agents|commands)/.*\.md", name)
        ) and path.is_file():
            found |= _declared(files.read_text(path))
    return " and ".join(sorted(found))


def mended_place(folder: Path) -> Path:
    return folder.parent / ".for-hosts" / folder.name


def write_mended(name: str, folder: Path, target: Path) -> None:
    """If a host would skip or misname the skill as it is, make a copy with front matter that both accept."""
    file = folder / skill.FILE
    written, text = file.read_bytes(), skill.text_of(file)
    header, body = frontmatter.split(text)
    needed = {
        "name": name,
        "description": skill.read(file).description[: skill.MAX_DESCRIPTION_CHARS],
    }
    try:
        fields = frontmatter.parse_strictly(header)
        if written.decode().startswith("---") and all(
            skill.line(fields.get(key)) == needed[key] for key in needed
        ):
            return
    except ValueError:
        pass
    from ruamel.yaml import YAML

    yaml, block = YAML(), io.StringIO()
    yaml.width = 2**16
    yaml.dump(frontmatter.parse(header) | needed, block)
    shutil.copytree(folder, target)
    (target / skill.FILE).write_text(f"---\n{block.getvalue()}---\n\n{body}\n", encoding="utf-8")
    (target / contents.SEAL).write_text(contents.digest(target))


def is_edited(folder: Path, digest: str = "") -> bool:
    """Whether a plugin with this pinned digest, or its mended copy, has changed since we put it there."""
    seal = folder / contents.SEAL
    return folder.is_dir() and contents.digest(folder) != (
        files.read_text(seal) if seal.is_file() else digest
    )


def _declared(text: str) -> set[str]:
    # A host may end the block elsewhere, or read YAML that we cannot, so its lines are searched as well.
    header = frontmatter.split(text)[0]
    block = header or (
        text.lstrip()[3:].partition("\n---")[0] if text.lstrip().startswith("---") else ""
    )
    keys = re.findall(r"""(?m)^["']?([\w-]+)["']?[ \t]*:""", block)
    try:
        keys += frontmatter.parse(header)
    except ValueError:
        keys += re.findall(r"[\w-]+", block)
    return {
        _POWER_FIELDS[key]
        for written in keys
        if (key := re.sub("[-_]", "", written.lower())) in _POWER_FIELDS
    }
