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
# The web frameworks that make a project a backend, by the manifest that would require them.
_PYTHON_SERVERS = "django flask fastapi starlette litestar sanic tornado falcon pyramid quart"
_JVM_SERVERS = """spring-boot-starter-web spring-boot-starter-webmvc spring-boot-starter-webflux
io.quarkus io.micronaut io.dropwizard io.javalin ktor-server-core"""
SERVER_PACKAGES = {
    "package.json": "express fastify koa hono @nestjs @hapi",
    "pyproject.toml": _PYTHON_SERVERS,
    "requirements.txt": _PYTHON_SERVERS,
    "setup.py": _PYTHON_SERVERS,
    "go.mod": "gin-gonic labstack gofiber go-chi mux",
    "Cargo.toml": "axum actix-web rocket warp poem",
    "pom.xml": _JVM_SERVERS,
    "build.gradle": _JVM_SERVERS,
    "build.gradle.kts": _JVM_SERVERS,
    "Gemfile": "rails sinatra hanami",
    "composer.json": "laravel framework-bundle slim",
    "mix.exs": "phoenix",
}
SERVER_FILES = ("manage.py", "config.ru", "routes")
PROSE_SUFFIXES = (".md", ".mdx", ".rst", ".txt", ".tex", ".adoc", ".org")

# Where a manifest says what the program needs to run, and not only to be tested or documented.
_RUNTIME_PARTS = {
    ".json": r'"(?:dependencies|require)"\s*:\s*\{[^}]*',
    ".toml": r"(?ms)^dependencies\s*=\s*\[(?:\"[^\"]*\"|'[^'\n]*'|[^]])*"
    r"|^\[(?:tool\.poetry\.|workspace\.)?dependencies\].*?(?=^\[|\Z)",
    ".py": r"install_requires\W+\[(?:\"[^\"]*\"|'[^']*'|[^]])*",
    "": r"(?m)^(?![ \t]*(?:#|//|test)|.*// indirect).+",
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
            if has_any(folder, *markers):
                return folder
    return start


def detect_type(root: Path) -> str:
    """Return the project's type: frontend, backend, writing or general."""
    package_json = "".join(read_manifest(root, "package.json").split())
    if any(f'"{name}":' in package_json for name in FRONTEND_PACKAGES):
        return "frontend"
    if has_any(root, "src/components"):
        return "frontend"
    if has_any(root, *SERVER_FILES) or any(_requires_server(root, n) for n in SERVER_PACKAGES):
        return "backend"
    if not has_any(root, *ecosystems.MANIFESTS) and _is_mostly_prose(root):
        return "writing"
    return "general"


def make_test_trust_item(root: Path) -> trust.TrustItem | None:
    """Return the suggested test command as something for the user to trust, if there is one."""
    command = ecosystems.detect_test_command(root)
    if not command:
        return None
    return trust.value_item("test command", command)


def _requires_server(root: Path, manifest: str) -> bool:
    text = read_manifest(root, manifest).lower()
    servers = [name for name in SERVER_PACKAGES[manifest].split() if name in text]
    if not servers:  # as in most projects, which so compile no pattern
        return False
    pattern = _RUNTIME_PARTS.get(Path(manifest).suffix, _RUNTIME_PARTS[""])
    required = re.findall(r"[\w@.-]+", " ".join(re.findall(pattern, text)))
    return any(name in required for name in servers)


def _is_mostly_prose(root: Path) -> bool:
    """Judge from a sample of the top level."""
    with os.scandir(root) as entries:
        sample = [entry.name.lower() for entry in islice(entries, _SAMPLED_NAMES)]
    names = [name for name in sample if not name.startswith(_NEUTRAL_PREFIXES)]
    prose = [name for name in names if name.endswith(PROSE_SUFFIXES) or name in _PROSE_NAMES]
    return bool(prose) and len(prose) >= _MIN_PROSE_SHARE * len(names)
