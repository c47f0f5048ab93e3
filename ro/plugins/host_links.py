"""Which of the user's plugins are linked into the hosts' own skill folders, and in what form."""

import io
import re
import shutil
from pathlib import Path, PurePosixPath

from ro import files
from ro.content import frontmatter, skill_file
from ro.hosts import HOSTS
from ro.plugins import contents, index, storage

# Every host gets the same plugins, so the smallest budget counts.
LISTING_BUDGET = min(host.plugin_listing_budget for host in HOSTS)
_LISTING_OVERHEAD = 25  # the characters around one skill in a host's list

_HOOKS = "hooks"
_MCP_SERVER = "an MCP server"
_ALLOWED_TOOLS = "pre-approved tools"
_CAPABILITY_FILES = {
    "hooks.json": _HOOKS,
    "hooks/hooks.json": _HOOKS,
    ".mcp.json": _MCP_SERVER,
    "mcp.json": _MCP_SERVER,
    ".lsp.json": "a language server",
}
# By front matter key, in lower case and without `-` or `_`.
_CAPABILITY_FIELDS = {
    "hooks": _HOOKS,
    "mcpservers": _MCP_SERVER,
    "allowedtools": _ALLOWED_TOOLS,
    "permissionmode": _ALLOWED_TOOLS,
}


def find_link_targets() -> dict[str, Path]:
    """Return the folder to link for each plugin that is agreed to and fits the listing budget."""
    store = storage.user_store()
    links = {}
    for name, reason in find_unlinked_reasons().items():
        if not reason:
            folder = store.folder / name
            mended = mended_copy_path(folder)
            links[name] = mended if mended.is_dir() else folder
    return links | _nested_links(links, store.pins())


def find_unlinked_reasons() -> dict[str, str]:
    """Return why each of the user's plugins serves ro only, or "" if the hosts get it too."""
    store = storage.user_store()
    entries = index.scan_folder(store.folder)
    room = LISTING_BUDGET
    reasons = {}
    for name, pin in store.pins().items():
        entry = entries.get(name)
        if not entry:
            reasons[name] = "its files are missing"
            continue
        cost = 2 * len(name) + len(entry.description) + _LISTING_OVERHEAD
        if entry.problem:
            reasons[name] = entry.problem
        elif pin.brings:
            reasons[name] = (
                f"it would bring {pin.brings} into your chats; "
                f"`ro plugin install {name} --yes` agrees"
            )
        elif cost > room:
            reasons[name] = "the hosts' listing budget for skills is used up"
        else:
            reasons[name] = ""
            room -= cost
    return reasons


def is_linked(name: str) -> bool:
    """Whether a host has the plugin now, and not nothing or the user's own skill of that name."""
    links = [host.home() / "skills" / name for host in HOSTS]
    return any(
        link.exists() and files.is_inside(link, storage.user_store().folder) for link in links
    )


def describe_capabilities(folder: Path) -> str:
    """Say what a host would run or allow if it had this folder, or "" for plain instructions."""
    found: set[str] = set()
    for path in folder.rglob("*"):
        found |= _capabilities_of_file(path, str(path.relative_to(folder)).lower())
    return " and ".join(sorted(found))


def mended_copy_path(folder: Path) -> Path:
    """Return where a plugin's mended copy is kept, if it needs one."""
    return folder.parent / ".for-hosts" / folder.name


def write_mended_copy(name: str, folder: Path, target: Path) -> None:
    """Copy a skill to `target` with valid front matter, if a host would skip or misname it."""
    file = folder / skill_file.FILE
    header, body = frontmatter.split(skill_file.read_checked_text(file))
    description = skill_file.read_metadata(file).description[: skill_file.MAX_DESCRIPTION_CHARS]
    required = {"name": name, "description": description}
    if _is_accepted(file, header, required):
        return
    mended_header = _dump_yaml(frontmatter.parse(header) | required)
    shutil.copytree(folder, target)
    (target / skill_file.FILE).write_text(f"---\n{mended_header}---\n\n{body}\n", encoding="utf-8")
    (target / contents.DIGEST_FILE).write_text(contents.hash_folder(target))


def is_edited(folder: Path, digest: str = "") -> bool:
    """Whether a plugin differs from its pinned digest, or a mended copy from its seal."""
    if not folder.is_dir():
        return False
    seal = folder / contents.DIGEST_FILE
    expected = files.read_text(seal) if seal.is_file() else digest
    return contents.hash_folder(folder) != expected


def _nested_links(links: dict[str, Path], pins: dict[str, storage.PluginPin]) -> dict[str, Path]:
    """Point each plugin that also lies inside another at that inner copy.

    Codex finds a skill inside another, and lists it once only if both ways lead to one folder.
    """
    by_origin = {(pins[name].source, pins[name].path): name for name in links}
    nested = {}
    for (source, path), name in by_origin.items():
        for above in reversed(PurePosixPath(path).parents):
            outer = by_origin.get((source, "/".join(above.parts)))
            if not outer:
                continue
            inner_copy = links[outer] / PurePosixPath(path).relative_to(above)
            if not inner_copy.is_dir():
                continue
            are_alike = contents.hash_folder(inner_copy) == contents.hash_folder(links[name])
            is_mended = (links[name] / contents.DIGEST_FILE).exists()
            were_alike = pins[outer].commit == pins[name].commit and not is_mended
            # An edit made through the link lands in the inner copy, and must stay in force.
            if are_alike or (were_alike and is_edited(links[outer], pins[outer].digest)):
                nested[name] = inner_copy
                break
    return nested


def _capabilities_of_file(path: Path, name: str) -> set[str]:
    """`name` is the file's path in the plugin, in lower case."""
    if name in _CAPABILITY_FILES:
        return {_CAPABILITY_FILES[name]}
    if any(name in host.plugin_manifests for host in HOSTS):
        return {"a host plugin's manifest"}
    if name.endswith("agents/openai.yaml") and path.is_file():
        if re.search(r"(?i)\bmcp\b", files.read_text(path)):
            return {_MCP_SERVER}
        return set()
    is_prompt = path.name.lower() == "skill.md" or re.fullmatch(r"(agents|commands)/.*\.md", name)
    if is_prompt and path.is_file():
        keys = {re.sub("[-_]", "", key.lower()) for key in _possible_keys(files.read_text(path))}
        return {_CAPABILITY_FIELDS[key] for key in keys & _CAPABILITY_FIELDS.keys()}
    return set()


def _possible_keys(text: str) -> list[str]:
    """Return every word that a host might read as a key of the front matter.

    A host may end the block elsewhere, or read YAML that we cannot, so the lines are searched too.
    """
    header, _ = frontmatter.split(text)
    block = header
    if not block and text.lstrip().startswith("---"):
        block = text.lstrip().removeprefix("---").partition("\n---")[0]
    keys = re.findall(r"""(?m)^["']?([\w-]+)["']?[ \t]*:""", block)
    try:
        keys += frontmatter.parse(header)
    except ValueError:
        keys += re.findall(r"[\w-]+", block)
    return keys


def _is_accepted(file: Path, header: str, required: dict[str, str]) -> bool:
    """Whether the file begins with strictly valid front matter that has these fields."""
    try:
        fields = frontmatter.parse_strictly(header)
        text = file.read_bytes().decode()
    except ValueError:
        return False
    has_required = all(
        skill_file.flatten_field(fields.get(key)) == value for key, value in required.items()
    )
    return text.startswith("---") and has_required


def _dump_yaml(fields: dict[str, object]) -> str:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.width = 2**16
    text = io.StringIO()
    yaml.dump(fields, text)
    return text.getvalue()
