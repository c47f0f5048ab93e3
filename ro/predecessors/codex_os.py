"""Taking the hosts' folders over from Codex-OS, and giving them back on uninstall.

Its links lead into the user's clone of it, so they are replaced and never written through.
"""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from ro import disk, paths
from ro.disk import FOLDER, MISSING, DiskPreview, PathState
from ro.hosts.checks import WARNING, Check
from ro.hosts.homes import HostHome, all_homes

LAUNCHERS = ("ro", "ro-claude")
_LINKED_PARTS = ("AGENTS.md", "claude", *LAUNCHERS)  # of its `system`
_MADE_BY_A_RUN = {"plugins", "plugin-registry.json", ".DS_Store"}


class Takeover(NamedTuple):
    displaced: dict[Path, PathState]  # what was there, for uninstall to put back
    notes: list[str]


def find_system(home: HostHome) -> Path | None:
    """Return Codex-OS's `system` in this home.

    That is a link to its clone, or the folder that its `ro` makes when it is run uninstalled.
    """
    if not home.host.system_link:
        return None
    system = home.folder / home.host.system_link
    if system.is_symlink():
        is_broken = not system.exists() and system.readlink() != paths.system_dir()
        if is_broken or _is_clone(system):
            return system
    elif _is_made_by_a_run(system) and not disk.aside_path(system).exists():
        return system
    return None


def with_dependent_homes(homes: list[HostHome]) -> list[HostHome]:
    """Add the homes whose links would break when Codex-OS's `system` in these is replaced."""
    if not any(map(find_system, homes)):
        return homes
    return homes + [home for home in all_homes() if home not in homes and _find_links(home)]


def take_over(homes: list[HostHome], our_agents: list[str], preview: DiskPreview) -> Takeover:
    """Clear Codex-OS's links and launchers out of the way, in the preview."""
    notes = _replace_launchers(preview)
    displaced = {}
    links = [link for home in homes for link in _find_links(home)]
    # `system` goes last, since the other links lead through it.
    for link in sorted(links, key=lambda link: link.suffix != ".md"):
        place = disk.real_location(link)
        target = disk.real_path(link)
        before = preview[place]
        after = MISSING
        if link.parent.name == "agents" and link.stem not in our_agents and target.exists():
            after = disk.link_to(target)  # the user added this agent to the clone
        if before != after:
            displaced[place] = before
            preview[place] = after
            notes += _takeover_notes(link, target, before)
    return Takeover(displaced, notes)


def put_back(displaced: dict[Path, PathState], preview: DiskPreview) -> None:
    """Restore what `take_over` displaced, wherever the user has put nothing since."""
    for path, state in displaced.items():
        is_free = preview[path] == MISSING or _is_codex_os_link(path)
        if is_free and (state != FOLDER or disk.aside_path(path).is_dir()):
            preview[path] = state


def check_shim() -> list[Check]:
    """Find a `codex` that its installer left as a link to itself or to an extension now gone."""
    shim = Path.home() / ".local/bin/codex"
    if not shim.is_symlink() or os.path.exists(shim):
        return []
    detail = f"{paths.short(shim)} is a broken link, such as Codex-OS's installer leaves."
    fix = "Delete it, and install Codex again if it lived there."
    return [Check(WARNING, "codex shim", detail, fix)]


def _find_links(home: HostHome) -> list[Path]:
    """Return what Codex-OS has in a host's folder."""
    ours = f"{paths.system_dir()}/"
    links = []
    for path in (home.instructions, *sorted((home.folder / "agents").glob("*.md"))):
        if path.is_symlink() and not os.readlink(path).startswith(ours) and _is_codex_os_link(path):
            links.append(path)
    system = find_system(home)
    if system:
        links.append(system)
    return links


def _takeover_notes(link: Path, target: Path, before: PathState) -> list[str]:
    if before == FOLDER:
        aside = disk.aside_path(link)
        return [f"Codex-OS's folder {paths.short(link)} moves to {paths.short(aside)}."]
    if link.parent.name == "agents" or link.suffix != ".md":
        return []
    notes = [
        f"ro takes over {paths.short(link)} from Codex-OS. "
        f"{paths.short(target)} is untouched, and no longer loaded."
    ]
    for copy in sorted(link.parent.glob(f"{link.name}.bak.*")):
        notes.append(
            f"Codex-OS moved your earlier instructions to {paths.short(copy)}; "
            "copy back what you still want."
        )
    return notes


def _replace_launchers(preview: DiskPreview) -> list[str]:
    """Point its launchers at ours. Returns a note for each that has to stay."""
    folders = [Path.home() / ".local/bin"]
    folders += [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    candidates = [folder / name for folder in folders for name in LAUNCHERS]
    launchers = {disk.real_location(path) for path in candidates if _is_codex_os_link(path)}
    notes = []
    for launcher in sorted(launchers):
        ours = Path(sys.executable).with_name(launcher.name)
        if ours.exists() and os.access(launcher.parent, os.W_OK):
            preview[launcher] = disk.link_to(ours)
        else:
            notes.append(f"{launcher} is Codex-OS's launcher, and ro cannot replace it. Delete it.")
    return notes


def _is_codex_os_link(path: Path) -> bool:
    if not os.path.islink(path):
        return False
    system = Path.home() / ".codex/system"
    target = path.readlink()
    if system in target.parents and target.relative_to(system).parts[0] in _LINKED_PARTS:
        return True  # also when the clone is gone
    return any(map(_is_clone, disk.real_path(path).parents[:3]))


def _is_made_by_a_run(folder: Path) -> bool:
    return folder.is_dir() and set(os.listdir(folder)) <= _MADE_BY_A_RUN


def _is_clone(folder: Path) -> bool:
    return all(os.path.isfile(folder / name) for name in ("ro", "AGENTS.md"))
