"""Where Go keeps its build cache and its modules, when it may not write to the user's."""

import os
import shutil
import sys
from pathlib import Path

from ro.ecosystems.base import Workspace


def build_variables(workspace: Workspace) -> dict[str, str]:
    """Move the build cache. Move the modules too if there is a source for new ones."""
    variables = {"GOCACHE": str(workspace.caches / "go-build")}
    settings = _read_settings()
    proxies = settings.get("GOPROXY", "")
    if not (workspace.has_network or "file://" in proxies):
        return variables
    own_path = workspace.caches / "go-path"  # the checksum database is kept there as well
    variables |= {"GOPATH": str(own_path), "GOMODCACHE": str(own_path / "pkg/mod")}
    downloads = _find_users_modules(settings) / "cache/download"
    if proxies and downloads.is_absolute() and os.path.isdir(downloads):
        variables["GOPROXY"] = f"{downloads.as_uri()},{proxies}"
    return variables


def _find_users_modules(settings: dict[str, str]) -> Path:
    first_path = settings.get("GOPATH", "").partition(os.pathsep)[0] or Path.home() / "go"
    return Path(settings.get("GOMODCACHE") or Path(first_path, "pkg/mod"))


def _read_settings() -> dict[str, str]:
    """Return what `go env` would, without the time that it takes."""
    program = Path(os.path.realpath(shutil.which("go") or "/"))
    defaults = _read_env_file(program.parent.parent / "go.env")
    users = _read_env_file(Path(os.environ.get("GOENV") or _find_config_folder() / "go/env"))
    return defaults | users | {name: value for name, value in os.environ.items() if value}


def _find_config_folder() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _read_env_file(path: Path) -> dict[str, str]:
    try:
        lines = os.fsdecode(path.read_bytes()).splitlines()
    except OSError:
        return {}
    return {name: value for name, _, value in (line.partition("=") for line in lines)}
