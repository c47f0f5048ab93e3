"""Finding a project's root, its type and its test command, without walking its tree."""

import os
import re
from itertools import islice
from pathlib import Path

from ro import files, trust
from ro.errors import RoError

MANIFESTS = (
    "pyproject.toml",
    "requirements.txt",
    "setup.py",
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "composer.json",
    "mix.exs",
)
ROOT_MARKERS = (".ro", "AGENTS.md", "CLAUDE.md", "memory/context.md", "package.json", *MANIFESTS)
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
MAX_MANIFEST_BYTES = 2**20

# In both tables, the first file that the project has decides.
_NODE_TEST_COMMANDS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test"}
_OTHER_TEST_COMMANDS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pom.xml": "mvn test",
    "mix.exs": "mix test",
}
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
            if _has_any(folder, *markers):
                return folder
    return start


def detect_type(root: Path) -> str:
    """Return the project's type: frontend, backend, writing or general."""
    package_json = _read_manifest(root, "package.json")

    def depends_on(names: tuple[str, ...]) -> bool:
        return any(re.search(f'"{name}"\\s*:', package_json) for name in names)

    if depends_on(FRONTEND_PACKAGES) or _has_any(root, "src/components"):
        return "frontend"
    if depends_on(BACKEND_PACKAGES) or _has_any(root, *MANIFESTS, "api", "routes"):
        return "backend"
    if not package_json and _is_mostly_prose(root):
        return "writing"
    return "general"


def detect_test_command(root: Path) -> str:
    """Return the test command that the project's own files suggest, or "". It needs trust."""
    # `npm init` writes a script that only prints an error.
    if re.search(r'"test"\s*:\s*"(?!echo \\"Error)', _read_manifest(root, "package.json")):
        return _pick_command(root, _NODE_TEST_COMMANDS) or "npm test"
    if _uses_pytest(root):
        if _has_any(root, ".venv/bin/pytest"):
            return ".venv/bin/python -m pytest"
        return "pytest"
    if re.search(r"(?m)^test\s*:", _read_manifest(root, "Makefile")):
        return "make test"
    return _pick_command(root, _OTHER_TEST_COMMANDS)


def make_test_trust_item(root: Path) -> trust.TrustItem | None:
    """Return the suggested test command as something for the user to trust, if there is one."""
    command = detect_test_command(root)
    if not command:
        return None
    return trust.value_item("test command", command)


def _uses_pytest(root: Path) -> bool:
    if _has_any(root, "pytest.ini", "conftest.py"):
        return True
    if "pytest" in _read_manifest(root, "pyproject.toml"):
        return True
    return any(root.glob("tests/test_*.py")) or any(root.glob("test_*.py"))


def _pick_command(root: Path, commands: dict[str, str]) -> str:
    for name, command in commands.items():
        if _has_any(root, name):
            return command
    return ""


def _has_any(root: Path, *names: str) -> bool:
    return any(os.path.exists(root / name) for name in names)


def _read_manifest(root: Path, name: str) -> str:
    """Return a file's text, or "" if it is missing, huge, or a link out of the project."""
    path = root / name
    if not files.is_own_file(path, root) or path.stat().st_size > MAX_MANIFEST_BYTES:
        return ""
    return files.read_text(path)


def _is_mostly_prose(root: Path) -> bool:
    """Judge from a sample of the top level."""
    with os.scandir(root) as entries:
        sample = [entry.name.lower() for entry in islice(entries, _SAMPLED_NAMES)]
    names = [name for name in sample if not name.startswith(_NEUTRAL_PREFIXES)]
    prose = [name for name in names if name.endswith(PROSE_SUFFIXES) or name in _PROSE_NAMES]
    return bool(prose) and len(prose) >= _MIN_PROSE_SHARE * len(names)
