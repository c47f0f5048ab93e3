"""Taking over from Codex-OS. Its links lead into the user's clone, so they are replaced and never written through."""

import os
import sys
from pathlib import Path

from ro import paths
from ro.install import disk, hosts
from ro.install.disk import FOLDER, MISSING, Node, Preview
from ro.install.hosts import Home

LAUNCHERS = ("ro", "ro-claude")
_MADE_BY_A_RUN = {"plugins", "plugin-registry.json", ".DS_Store"}


def links(home: Home) -> list[Path]:
    """What Codex-OS has in a host's folder. `system` is last, since the others lead through it."""
    agents = sorted((home.folder / "agents").glob("*.md"))
    ours = f"{hosts.system()}/"
    others = (
        path
        for path in (home.instructions, *agents)
        if path.is_symlink() and not os.readlink(path).startswith(ours)
    )
    found = list(filter(_is_their_link, others))
    return [*found, system] if (system := their_system(home)) else found


def their_system(home: Home) -> Path | None:
    """Their `system`: a link to the clone, or the folder that their `ro` makes when it is run uninstalled."""
    if not home.layout.system_link:
        return None
    system = home.folder / home.layout.system_link
    if system.is_symlink():
        theirs = _is_clone(system) or (not system.exists() and system.readlink() != hosts.system())
    else:
        theirs = (
            system.is_dir()
            and set(os.listdir(system)) <= _MADE_BY_A_RUN
            and not disk.aside(system).exists()
        )
    return system if theirs else None


def with_dependants(homes: list[Home]) -> list[Home]:
    """Replacing their `system` breaks the links that other hosts have through it, so those hosts come along."""
    if not any(map(their_system, homes)):
        return homes
    return homes + [
        home for home in map(hosts.home, hosts.layouts()) if home not in homes and links(home)
    ]


def take_over(
    homes: list[Home], our_agents: list[str], actual: Preview, notes: list[str]
) -> dict[Path, Node]:
    """Clear the way in `actual`, and return what was there."""
    _replace_launchers(actual, notes)
    displaced = {}
    for path in sorted(
        (path for home in homes for path in links(home)), key=lambda path: path.suffix != ".md"
    ):
        place, real = disk.located(path), disk.real(path)
        added_by_user = (
            path.parent.name == "agents" and path.stem not in our_agents and real.exists()
        )
        before, after = actual[place], disk.link_to(real) if added_by_user else MISSING
        if before != after:
            displaced[place], actual[place] = before, after
            notes += _what_to_know(path, real, before)
    return displaced


def put_back(displaced: dict[Path, Node], actual: Preview) -> None:
    for path, node in displaced.items():
        is_free = actual[path] == MISSING or _is_their_link(path)
        if is_free and (node != FOLDER or disk.aside(path).is_dir()):
            actual[path] = node


def broken_shim() -> Path | None:
    """Their installer can leave `codex` as a link to itself, or to an editor extension that has since gone."""
    shim = Path.home() / ".local/bin/codex"
    return shim if shim.is_symlink() and not os.path.exists(shim) else None


def _what_to_know(path: Path, real: Path, before: Node) -> list[str]:
    if before == FOLDER:
        return [f"Codex-OS's folder {paths.short(path)} moves to {paths.short(disk.aside(path))}."]
    if path.parent.name == "agents" or path.suffix != ".md":
        return []
    saved = [paths.short(copy) for copy in sorted(path.parent.glob(f"{path.name}.bak.*"))]
    return [
        f"ro takes over {paths.short(path)} from Codex-OS. {paths.short(real)} is untouched, and no longer loaded.",
        *(
            f"Codex-OS moved your earlier instructions to {copy}; copy back what you still want."
            for copy in saved
        ),
    ]


def _replace_launchers(actual: Preview, notes: list[str]) -> None:
    folders = [
        Path.home() / ".local/bin",
        *(Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)),
    ]
    found = filter(_is_their_link, (folder / name for folder in folders for name in LAUNCHERS))
    for launcher in sorted(set(map(disk.located, found))):
        ours = Path(sys.executable).with_name(launcher.name)
        if ours.exists() and os.access(launcher.parent, os.W_OK):
            actual[launcher] = disk.link_to(ours)
        else:
            notes.append(f"{launcher} is Codex-OS's launcher, and ro cannot replace it. Delete it.")


def _is_their_link(path: Path) -> bool:
    if not os.path.islink(path):
        return False
    system, target = Path.home() / ".codex/system", path.readlink()
    if system in target.parents and target.relative_to(system).parts[0] in (
        "AGENTS.md",
        "claude",
        *LAUNCHERS,
    ):
        return True  # also when the clone is gone
    return any(map(_is_clone, disk.real(path).parents[:3]))


def _is_clone(folder: Path) -> bool:
    return all(os.path.isfile(folder / name) for name in ("ro", "AGENTS.md"))
