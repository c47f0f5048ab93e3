"""Finds a project's root, its type and its test command, without walking its tree."""

import os
import re
from itertools import islice
from pathlib import Path

from ro import ecosystems, hosts, trust
from ro.ecosystems.base import has_any, read_manifest
from ro.errors import RoError

ROOT_MARKERS = (
    ".ro",
    "memory/context.md",
    *(host.instructions for host in hosts.HOSTS),
    *ecosystems.MANIFESTS,
)
FRONTEND_PACKAGES = (
    "react",
    "next",
    "vite",
    "vue",
    "nuxt",
    "svelte",
    "@angular/core",
    "solid-js",
    "astro",
)
BACKEND_PACKAGES = ("express", "fastify", "koa", "hono", "@nestjs/core")
PROSE_SUFFIXES = (".md", ".mdx", ".rst", ".txt", ".tex", ".adoc", ".org")

_PROSE_NAMES = ("docs", "chapters", "mkdocs.yml")
# Any project has these, so they say nothing about its type.
_NEUTRAL_PREFIXES = (".", "readme", "license", "agents.", "claude.", "memory")
_SAMPLED_NAMES = 200
_MIN_PROSE_SHARE = 0.6


def find_root(start: Path | None = None) -> Path:
    """Return the git top level, else the nearest marked folder, else `start`.

    The home folder, and those above it, are never the root for a folder below them.
    """
    try:
        start = (start or Path.cwd()).resolve()
    except FileNotFoundError as error:
        raise RoError("The current folder no longer exists. Change to one that does.") from error
    home = Path.home().resolve()
    parents = [folder for folder in start.parents if not home.is_relative_to(folder)]
    for markers in ((".git",), ROOT_MARKERS):
        for folder in (start, *parents):
            if has_any(folder, *markers):
                return folder
    return start


def detect_type(root: Path) -> str:
    """Return the project's type: frontend, backend, writing or general."""
    package_json = read_manifest(root, "package.json")

    def depends_on(names: tuple[str, ...]) -> bool:
        return any(re.search(f'"{name}"\\s*:', package_json) for name in names)

    if depends_on(FRONTEND_PACKAGES) or has_any(root, "src/components"):
        return "frontend"
    if depends_on(BACKEND_PACKAGES) or has_any(
        root, *ecosystems.BACKEND_MANIFESTS, "api", "routes"
    ):
        return "backend"
    if not package_json and _is_mostly_prose(root):
        return "writing"
    return "general"


def make_test_trust_item(root: Path) -> trust.TrustItem | None:
    """Return the suggested test command as something for the user to trust, if there is one."""
    command = ecosystems.detect_test_command(root)
    if not command:
        return None
    return trust.value_item("test command", command)


def _is_mostly_prose(root: Path) -> bool:
    """Judge from a sample of the top level."""
    with os.scandir(root) as entries:
        sample = [entry.name.lower() for entry in islice(entries, _SAMPLED_NAMES)]
    names = [name for name in sample if not name.startswith(_NEUTRAL_PREFIXES)]
    prose = [name for name in names if name.endswith(PROSE_SUFFIXES) or name in _PROSE_NAMES]
    return bool(prose) and len(prose) >= _MIN_PROSE_SHARE * len(names)
