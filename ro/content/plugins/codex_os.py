"""Bringing along what a user had in Codex-OS."""

from pathlib import Path


def adopt_codex_os(system_folder: Path) -> list[str]:
    """Returns notes. The folder is only read."""
    found = sorted(file.parent.name for file in system_folder.glob("plugins/*/SKILL.md"))
    return [f"Codex-OS's plugin `{name}` is not brought along yet." for name in found]
