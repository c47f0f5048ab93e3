"""Checks on whether the hosts really load what is installed, and the project's own instructions."""

import os
from collections.abc import Iterator
from pathlib import Path

from ro import files, paths
from ro.install import codex_os, hosts, theirs
from ro.install.check import BROKEN, FINE, WARNING, Check
from ro.install.disk import Preview
from ro.install.hosts import Home

CODEX_PROJECT_BYTES = 32 * 2**10
CODEX_SKILL_LIST_CHARACTERS = 20_000


def hidden(homes: list[Home]) -> Iterator[Check]:
    for home in homes:
        override = home.folder / home.layout.hidden_by
        if override.is_file() and files.read_text(override).strip():
            detail = f"{paths.short(override)} hides {home.layout.instructions}, so ro's rules are not loaded."
            yield Check(
                BROKEN,
                f"{home.host} rules",
                detail,
                f"Move its text into {home.instructions} and delete it.",
            )


def shim() -> Iterator[Check]:
    if link := codex_os.broken_shim():
        detail = f"{paths.short(link)} is a broken link, such as Codex-OS's installer leaves."
        yield Check(
            WARNING, "codex shim", detail, "Delete it, and install Codex again if it lived there."
        )


def host_settings(root: Path) -> Iterator[Check]:
    """Codex does not start on a bad settings file; Claude drops the file, deny rules included."""
    for host, file in (
        ("codex", _codex_config()),
        ("claude", paths.claude_home() / "settings.json"),
    ):
        try:
            files.read_settings(file)
        except ValueError as error:
            yield Check(
                BROKEN, f"{host} settings", f"{paths.short(file)}: {error}.", "Mend that line."
            )


def skill_list(root: Path) -> Iterator[Check]:
    home = hosts.home("codex")
    found = theirs.skills(home, Preview(), {})
    if names := {name: folder for name, folder in found.items() if _is_listed(folder)}:
        size = sum(
            len(f"- {name}: (file: r0/{folder.name}/SKILL.md)\n") for name, folder in names.items()
        )
        detail = f"{len(names)} skills take about {size:,} of the {CODEX_SKILL_LIST_CHARACTERS:,} characters for the list."
        if size <= CODEX_SKILL_LIST_CHARACTERS:
            yield Check(FINE, "codex skills", detail)
        else:
            yield Check(
                WARNING,
                "codex skills",
                f"{detail} Codex leaves some out.",
                "Remove skills or plugins.",
            )


def codex_project(root: Path) -> Iterator[Check]:
    """Codex loads one file a folder, from the root down to the current one, out of one budget."""
    try:
        limit = int(
            files.read_settings(_codex_config()).get("project_doc_max_bytes", CODEX_PROJECT_BYTES)
        )
    except (ValueError, TypeError):
        return  # Codex does not start at all
    room, here = limit, Path.cwd()
    for folder in [
        folder for folder in reversed([here, *here.parents]) if folder.is_relative_to(root)
    ]:
        found = [
            folder / name
            for name in ("AGENTS.override.md", "AGENTS.md")
            if files.is_own_file(folder / name, root)
        ]
        if len(found) == 2:
            yield Check(
                WARNING,
                "codex project",
                f"{found[0]} hides AGENTS.md.",
                "Delete it, unless that is meant.",
            )
        for file in found[:1]:
            if (size := file.stat().st_size) > room:
                with file.open("rb") as text:
                    line = text.read(room).count(b"\n") + 1
                detail = f"Codex cuts project instructions at {limit:,} bytes: {file} is lost from line {line} on."
                fix = f"Shorten it by {size - room:,} bytes, or raise project_doc_max_bytes in {_codex_config()}."
                yield Check(BROKEN, "codex project", detail, fix)
            room = max(0, room - size)


def claude_project(root: Path) -> Iterator[Check]:
    from ro.memory import scaffold

    if os.environ.get("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "").lower() in ("1", "true"):
        yield Check(
            BROKEN,
            "claude rules",
            "CLAUDE_CODE_DISABLE_CLAUDE_MDS turns every CLAUDE.md off.",
            "Unset it.",
        )
    if (root / "AGENTS.md").is_file() and (name := scaffold.hiding_agents_file(root)):
        fix = f"Add the line `@{'../' * name.count('/')}AGENTS.md` to it."
        yield Check(
            WARNING,
            "claude project",
            f"This project's {name} hides its AGENTS.md from Claude.",
            fix,
        )


def _is_listed(skill: Path) -> bool:
    policy = skill / "agents/openai.yaml"
    return not (policy.is_file() and "allow_implicit_invocation: false" in files.read_text(policy))


def _codex_config() -> Path:
    return paths.codex_home() / "config.toml"
