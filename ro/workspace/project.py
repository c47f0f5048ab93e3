"""Finding a project's root, its type and its test command, without walking its tree."""

import os
import re
from pathlib import Path

from ro import files
from ro.config import trust
from ro.errors import RoError

MANIFESTS = (
    *("pyproject.toml", "requirements.txt", "setup.py", "go.mod", "Cargo.toml", "pom.xml"),
    *("build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "mix.exs"),
)
MARKERS = (".ro", "AGENTS.md", "CLAUDE.md", "memory/context.md", "package.json", *MANIFESTS)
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


def find_root(start: Path | None = None) -> Path:
    """The git top level, else the nearest marked folder, else `start`. Home never captures a folder."""
    try:
        start = (start or Path.cwd()).resolve()
    except FileNotFoundError as error:
        raise RoError("The current folder no longer exists. Change to one that does.") from error
    home = Path.home().resolve()
    folders = [start, *(folder for folder in start.parents if not home.is_relative_to(folder))]
    for markers in ((".git",), MARKERS):
        for folder in folders:
            if any(os.path.exists(folder / marker) for marker in markers):
                return folder
    return start


def kind(root: Path) -> str:
    """frontend, backend, writing or general."""
    packages = _manifest(root, "package.json")

    def depends_on(names: tuple[str, ...]) -> bool:
        return any(re.search(f'"{name}"\\s*:', packages) for name in names)

    if depends_on(FRONTEND_PACKAGES) or _has(root, "src/components"):
        return "frontend"
    if depends_on(BACKEND_PACKAGES) or _has(root, *MANIFESTS, "api", "routes"):
        return "backend"
    return "writing" if not packages and _is_mostly_prose(root) else "general"


def test_command(root: Path) -> str:
    """The command that the project's own files suggest, or "". It is the project's, so it needs trust."""
    if re.search(r'"test"\s*:\s*"(?!echo \\"Error)', _manifest(root, "package.json")):
        runner = (
            "pnpm" if _has(root, "pnpm-lock.yaml") else "yarn" if _has(root, "yarn.lock") else "npm"
        )
        return f"{runner} test"
    uses_pytest = _has(root, "pytest.ini", "conftest.py") or "pytest" in _manifest(
        root, "pyproject.toml"
    )
    if uses_pytest or any(
        next(root.glob(pattern), None) for pattern in ("tests/test_*.py", "test_*.py")
    ):
        return ".venv/bin/python -m pytest" if _has(root, ".venv/bin/pytest") else "pytest"
    if re.search(r"(?m)^test\s*:", _manifest(root, "Makefile")):
        return "make test"
    commands = {
        "Cargo.toml": "cargo test",
        "go.mod": "go test ./...",
        "pom.xml": "mvn test",
        "mix.exs": "mix test",
    }
    return next((command for manifest, command in commands.items() if _has(root, manifest)), "")


def test_command_item(root: Path) -> trust.Item | None:
    command = test_command(root)
    return trust.value_item("test command", command) if command else None


def _has(root: Path, *names: str) -> bool:
    return any(os.path.exists(root / name) for name in names)


def _manifest(root: Path, name: str) -> str:
    path = root / name
    usable = files.is_own_file(path, root) and path.stat().st_size <= MAX_MANIFEST_BYTES
    return files.read_text(path) if usable else ""


def _is_mostly_prose(root: Path) -> bool:
    """Judged from a sample of the top level. Files that any project has say nothing."""
    with os.scandir(root) as entries:
        names = [entry.name.lower() for entry, _ in zip(entries, range(200), strict=False)]
    names = [
        name
        for name in names
        if not name.startswith((".", "readme", "license", "agents.", "claude.", "memory"))
    ]
    prose = [
        name
        for name in names
        if name.endswith(PROSE_SUFFIXES) or name in ("docs", "chapters", "mkdocs.yml")
    ]
    return bool(prose) and len(prose) >= 0.6 * len(names)
