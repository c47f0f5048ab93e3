"""Imports a project from its sources, where an older form of it is installed as a package."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ExtensionFileLoader, PathFinder

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

SOURCE_FOLDERS = ("", "src", "lib", "python")


class SourceFinder:
    """An import hook for the modules of one installed package."""

    def __init__(self, packages: str, folders: dict[str, str]) -> None:
        self._packages = packages
        self._folders = folders  # by the name of a top module, the folder of its source

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self._folders:
            return self._find_source(name, path)
        if not any(name.startswith(f"{top}.") for top in self._folders):
            return None
        if PathFinder.find_spec(name, path):
            return None
        return self._find_built(name)

    def _find_source(self, name: str, path: Any) -> Any:
        usual = PathFinder.find_spec(name, path)
        if not (usual and usual.origin and usual.origin.startswith(self._packages)):
            return None
        source = PathFinder.find_spec(name, [self._folders[name]])
        if not (source and source.origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return source

    def _find_built(self, name: str) -> Any:
        """Find a module that only a build makes."""
        *parents, own_name = name.split(".")
        spec = PathFinder.find_spec(name, [os.path.join(self._packages, *parents)])
        if spec and (own_name == "_version" or isinstance(spec.loader, ExtensionFileLoader)):
            return spec
        return None


def prefer_sources(project: str, copy: str, names: list[str]) -> None:
    """Import from `copy` what was installed from `project`, or under one of these names."""
    if any(isinstance(finder, SourceFinder) for finder in sys.meta_path):
        return
    for info in list_installed():
        origin = _find_origin(info, project, names)
        if not (origin + os.sep).startswith(project + os.sep):
            continue
        found = {module: _find_folder(origin, module) for module in _list_top_modules(info)}
        folders = {module: copy + path[len(project) :] for module, path in found.items() if path}
        if folders:
            sys.meta_path.insert(0, SourceFinder(os.path.dirname(info), folders))


def list_installed() -> list[str]:
    """Return the `.dist-info` folder of each installed package."""
    folders = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
    paths = [os.path.join(folder, name) for folder in folders for name in os.listdir(folder)]
    return [path for path in paths if path.endswith(".dist-info")]


def _find_origin(info: str, project: str, names: list[str]) -> str:
    """Return the folder of a package's sources, or "" if it is unknown or already in use."""
    text = _read(os.path.join(info, "direct_url.json"))
    if '"editable":true' in text.replace(" ", ""):
        return ""
    if os.path.basename(info).partition("-")[0].lower().replace(".", "_") in names:
        return project
    if '"dir_info"' not in text:
        return ""
    from urllib.parse import unquote

    return os.path.realpath(unquote(text.partition('"file://')[2].partition('"')[0]))


def _list_top_modules(info: str) -> list[str]:
    """Return the outermost modules and packages, which may lie in a shared namespace."""
    paths = [line.partition(",")[0] for line in _read(os.path.join(info, "RECORD")).splitlines()]
    stems = [path[:-3] for path in paths if path.endswith(".py") and not path.startswith(".")]
    modules = [stem.replace("/__init__", "").replace("/", ".") for stem in stems]
    tops: list[str] = []
    for module in sorted(modules):
        if not (tops and module.startswith(f"{tops[-1]}.")):
            tops.append(module)
    return tops


def _find_folder(origin: str, module: str) -> str:
    for folder in SOURCE_FOLDERS:
        stem = os.path.join(origin, folder, *module.split("."))
        if os.path.isfile(f"{stem}.py") or os.path.isfile(f"{stem}/__init__.py"):
            return os.path.dirname(stem)
    return ""


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
