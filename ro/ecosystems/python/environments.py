"""Has uv and Poetry use the user's packages in a copy, and write only to ro's caches."""

import os
import shutil
from pathlib import Path

from ro.ecosystems.base import Workspace, has_any

# A file in each overlay of a virtual environment, which holds the original's path.
OVERLAY_MARK = "ro-original"


def build_cache_variables(workspace: Workspace) -> dict[str, str]:
    folder = workspace.folder
    uv_cache = {"UV_CACHE_DIR": str(workspace.caches / "uv")}
    if folder == workspace.project:
        if workspace.has_network:
            return {**uv_cache, "PIP_CACHE_DIR": str(workspace.caches / "pip")}
        if not has_any(folder, "uv.lock"):
            return {}
        # With neither the user's cache nor the network, a sync could only fail.
        return {**uv_cache, "UV_NO_SYNC": "1"} if has_any(folder, ".venv") else uv_cache

    variables = {}
    if os.environ.get("PYTHONPYCACHEPREFIX"):  # nothing would clear what is stale there
        variables["PYTHONPYCACHEPREFIX"] = ""
    if shutil.which("uv") and _list_projects_with(folder, "pyproject.toml", "requirements.txt"):
        variables |= uv_cache
        variables["RO_USERS_UV_CACHE"] = _locate_uv_cache()
        if has_uv_environment(folder):
            variables["UV_NO_SYNC"] = "1"
    if list_poetry_projects(folder):
        variables["POETRY_CACHE_DIR"] = str(workspace.caches / "poetry")
        variables["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
    return variables


def has_uv_environment(copy: Path) -> bool:
    """Whether uv has the user's packages in this copy, and so must not install its own."""
    name = os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv"
    if os.path.isabs(name):
        return True
    return bool(_list_projects_with(copy, f"{name}/{OVERLAY_MARK}"))


def list_poetry_projects(root: Path) -> list[Path]:
    return _list_projects_with(root, "pyproject.toml") if shutil.which("poetry") else []


def _list_projects_with(root: Path, *names: str) -> list[Path]:
    """Return the folders, down to the likes of `services/api`, that have one of these files."""
    folders = [root, *_list_subfolders(root)]
    folders += [inner for folder in folders[1:] for inner in _list_subfolders(folder)]
    return [folder for folder in folders if has_any(folder, *names)]


def _list_subfolders(folder: Path) -> list[Path]:
    if folder.name == "node_modules" or not os.access(folder, os.R_OK):
        return []
    with os.scandir(folder) as entries:
        folders = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
    return [Path(entry.path) for entry in folders if not entry.name.startswith(".")]


def _locate_uv_cache() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("UV_CACHE_DIR") or os.path.join(caches, "uv")
