"""The agents and skills that a host has from anyone but us, which ours must not shadow."""

import os
from collections.abc import Iterator
from pathlib import Path

from ro import files
from ro.content import frontmatter, skill_file
from ro.disk import MISSING, DiskPreview
from ro.hosts.homes import HostHome
from ro.install import block
from ro.install.entries import InstallEntry, WrittenEntries


def find_agents(home: HostHome, preview: DiskPreview, written: WrittenEntries) -> dict[str, Path]:
    """Return the file that defines each of the host's other agents, by the agent's name."""
    agent_format = home.host.agent_format
    suffix = agent_format.suffix if agent_format else ".md"
    agents = {}
    for file in _walk(home.folder / "agents", preview, written, seen=set()):
        if file.suffix == suffix:
            agents[_declared_name(file)] = file
    if home.host.agent_table:
        settings = home.folder / home.host.agent_table
        agents |= dict.fromkeys(_agents_in_settings(settings), settings)
    return agents


def find_skills(home: HostHome, preview: DiskPreview, written: WrittenEntries) -> dict[str, Path]:
    """Return the folder of each other skill that the host's search finds, by the skill's name.

    A host that looks only at `skills/NAME` has none: there, a clash shows in the plan itself.
    """
    skills = {}
    for root in home.host.skill_search:
        for file in _walk(home.folder / os.path.expanduser(root), preview, written, seen=set()):
            if file.name == skill_file.FILE:
                skills[_declared_name(file) or file.parent.name] = file.parent
    return skills


def _agents_in_settings(settings: Path) -> list[str]:
    try:
        table = files.read_settings(settings).get("agents", {})
        return [name for name, value in table.items() if isinstance(value, dict)]
    except (ValueError, AttributeError):
        return []  # the host does not start on it, and `ro doctor` names the line


def _declared_name(file: Path) -> str:
    """Return the name that an agent or skill gives itself, or "" if it cannot be read."""
    try:
        fields = _name_field(file) if file.suffix == ".md" else files.read_settings(file)
    except ValueError:
        return ""
    if isinstance(fields, dict):
        return skill_file.flatten_field(fields.get("name"))
    return ""


def _name_field(file: Path) -> dict[str, object]:
    """Parse the `name` line alone. That is quick, and a fault in another field cannot hide it."""
    header, _ = frontmatter.split(files.read_text(file))
    for line in reversed(header.splitlines()):
        if line.partition(":")[0].rstrip().strip("\"'") == "name":
            return frontmatter.parse(line)
    return {}


def _walk(
    folder: Path, preview: DiskPreview, written: WrittenEntries, seen: set[str]
) -> Iterator[Path]:
    """Yield the files below a folder, following every link but ours and those that are going."""
    real = os.path.realpath(folder)
    if real in seen or not os.access(real, os.R_OK | os.X_OK) or not folder.is_dir():
        return
    seen.add(real)
    for name in sorted(os.listdir(real)):
        if name.startswith(".") or name == "node_modules":
            continue
        if _is_ours_or_going(Path(real, name), preview, written):
            continue
        path = folder / name
        if os.path.isfile(path):
            yield path
        else:
            yield from _walk(path, preview, written, seen)


def _is_ours_or_going(link: Path, preview: DiskPreview, written: WrittenEntries) -> bool:
    if not link.is_symlink():
        return False
    if preview[link] == MISSING:
        return True
    digest = block.digest(preview[link].data)
    return any(digest in written.get(InstallEntry(kind, link), ()) for kind in ("link", "plugin"))
