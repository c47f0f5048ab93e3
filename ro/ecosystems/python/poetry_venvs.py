"""Finds the virtual environment that Poetry keeps for a project, outside it."""

import base64
import hashlib
import os
from pathlib import Path
from typing import Any

import platformdirs

from ro import files


def find(project: Path) -> Path | None:
    """Return what `poetry env info` would name. Running that could load the project's plugins."""
    if os.environ.get("VIRTUAL_ENV"):  # Poetry takes an active one, in a copy too
        return None
    digest = hashlib.sha256(os.fsencode(os.path.realpath(project))).digest()
    key = base64.urlsafe_b64encode(digest).decode()[:8]
    folder = _locate_all(project)
    found = [path.parent for path in folder.glob(f"*-{key}-py*/pyvenv.cfg")]
    chosen = _read_toml(folder / "envs.toml")

    def rank(environment: Path) -> tuple[bool, float]:
        name, _, version = environment.name.rpartition("-py")
        return chosen.get(name, {}).get("minor") == version, environment.stat().st_mtime

    return max(found, key=rank, default=None)


def _locate_all(project: Path) -> Path:
    config = os.environ.get("POETRY_CONFIG_DIR") or platformdirs.user_config_dir("pypoetry")
    layers = [_read_toml(project / "poetry.toml"), _read_toml(Path(config, "config.toml"))]
    caches = [os.environ.get("POETRY_CACHE_DIR"), *(layer.get("cache-dir") for layer in layers)]
    cache = next(filter(None, caches), platformdirs.user_cache_dir("pypoetry"))
    tables = [layer.get("virtualenvs") for layer in layers]
    places = [os.environ.get("POETRY_VIRTUALENVS_PATH")]
    places += [table.get("path") for table in tables if isinstance(table, dict)]
    place = next(filter(None, places), "{cache-dir}/virtualenvs")
    return project / os.path.expanduser(str(place).replace("{cache-dir}", str(cache)))


def _read_toml(path: Path) -> Any:
    try:
        return files.read_settings(path)
    except (ValueError, OSError):
        return {}
