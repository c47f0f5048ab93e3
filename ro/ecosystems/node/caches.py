"""Moves the package managers' caches, and gives them what they need from the user's own."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from ro import files
from ro.ecosystems.base import Workspace, has_any, read_manifest
from ro.ecosystems.node import manifests

_PNPM_STATE = "node_modules/.modules.yaml"


def build_variables(workspace: Workspace) -> dict[str, str]:
    roots = _list_roots(workspace)
    if not (roots or workspace.has_network):
        return {}
    caches = workspace.caches
    variables = {
        "npm_config_cache": str(caches / "npm"),
        "npm_config_update_notifier": "false",
        "COREPACK_ENABLE_AUTO_PIN": "0",
        "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    }
    # Corepack only reads its folder, once that has the project's package manager.
    user_caches = _locate("XDG_CACHE_HOME", Path.home() / ".cache")
    if not _locate("COREPACK_HOME", user_caches / "node/corepack").exists():
        variables["COREPACK_HOME"] = str(caches / "corepack")
    if any(has_any(root, "yarn.lock") and not manifests.is_yarn_berry(root) for root in roots):
        variables["YARN_CACHE_FOLDER"] = str(caches / "yarn")
    # The project's own installation records where the other two are, and must not depend on ours.
    if workspace.output is None:
        return variables
    variables["YARN_GLOBAL_FOLDER"] = str(caches / "berry")
    pnpm_roots = [root for root in roots if manifests.find_manager(root) == "pnpm"]
    for root in pnpm_roots:
        _record_pnpm_store(root, caches / "pnpm")
    if pnpm_roots:
        variables |= _build_pnpm_variables(
            store_dir=str(caches / "pnpm"),
            cache_dir=str(caches / "pnpm-cache"),
            state_dir=str(caches / "pnpm-state"),
            verify_deps_before_run="false",  # it would install again for being in another folder
        )
    return variables


def _build_pnpm_variables(**settings: str) -> dict[str, str]:
    """Return the settings under the names that pnpm reads before and since release 11."""
    prefixes = ("npm_config_", "pnpm_config_")
    return {prefix + name: value for prefix in prefixes for name, value in settings.items()}


def borrow_downloads(workspace: Workspace, root: Path) -> None:
    """Copy the packages that a lock file names from the user's cache, for an offline install."""
    manager = manifests.find_manager(root)
    if manager == "npm":
        source = _locate("npm_config_cache", Path.home() / ".npm")
        _copy_missing(workspace, source, "npm", _list_npm_downloads(root))
    elif manager == "yarn" and manifests.is_yarn_berry(root):
        source = _locate("YARN_GLOBAL_FOLDER", Path.home() / ".yarn/berry")
        _copy_missing(workspace, source, "berry", _list_berry_downloads(root, source))
    elif manager == "yarn":
        source = _locate("YARN_CACHE_FOLDER", _locate_yarn_cache())
        _copy_missing(workspace, source, "yarn", _list_yarn_downloads(root, source))


def _list_roots(workspace: Workspace) -> list[Path]:
    folder = workspace.folder
    if has_any(folder, manifests.MANIFEST):
        return [folder]
    if workspace.output is None:
        return []
    return [path.parent for path in folder.glob(f"*/{manifests.MANIFEST}")]


def _locate(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or os.environ.get(variable.upper()) or default)


def _locate_yarn_cache() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/Yarn"
    home = Path("/usr/local/share") if os.getuid() == 0 else Path.home()
    return _locate("XDG_CACHE_HOME", home / ".cache") / "yarn"


def _record_pnpm_store(root: Path, store: Path) -> None:
    """Tell a copy's packages that they came from our store, or pnpm would throw them all away."""
    state = read_manifest(root, _PNPM_STATE)
    location = r"(?m)^(\s*\"?storeDir\"?: *[\"']?).*(/v\d+[\"']?,?)$"
    moved = re.sub(location, lambda line: f"{line[1]}{store}{line[2]}", state)
    if moved != state:
        files.write(root / _PNPM_STATE, moved.encode())


def _read_lock(root: Path, name: str) -> str:
    return files.read_text(root / name) if files.is_own_file(root / name, root) else ""


def _list_npm_downloads(root: Path) -> list[str]:
    """Return where npm keeps the locked packages that are not installed yet."""
    import base64

    def find_digests(*names: str) -> set[str]:
        text = "".join(_read_lock(root, name) for name in names)
        return set(re.findall(r"sha512-([A-Za-z0-9+/]{86}==)", text))

    new = find_digests(*manifests.NPM_LOCKS) - find_digests("node_modules/.package-lock.json")
    digests = [base64.b64decode(digest).hex() for digest in new]
    return [f"_cacache/content-v2/sha512/{each[:2]}/{each[2:4]}/{each[4:]}" for each in digests]


def _list_yarn_downloads(root: Path, cache: Path) -> list[str]:
    digests = set(re.findall(r"#([0-9a-f]{40})\b", _read_lock(root, "yarn.lock")))
    names = (path.name for path in cache.glob("v6/*"))
    return [f"v6/{name}" for name in names if not digests.isdisjoint(name.split("-"))]


def _list_berry_downloads(root: Path, cache: Path) -> list[str]:
    locked = re.findall(r'resolution: "(@?[^@"]+)@', _read_lock(root, "yarn.lock"))
    packages = {name.replace("/", "-") for name in locked}
    names = (path.name for path in cache.glob("cache/*.zip"))
    source = r"-(npm-\d|patch-|file-|https?-)"
    return [f"cache/{name}" for name in names if re.split(source, name)[0] in packages]


def _copy_missing(workspace: Workspace, source: Path, name: str, paths: list[str]) -> None:
    import shutil

    for path in paths:
        target = workspace.caches.resolve() / name / path
        is_free = not os.path.lexists(target) and os.path.realpath(target) == str(target)
        if not (is_free and (source / path).exists()):
            continue
        # A cache is only a help: what cannot be copied is downloaded.
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = files.draft_beside(target)
            if (source / path).is_dir():
                shutil.copytree(source / path, draft, symlinks=True)
            else:
                shutil.copyfile(source / path, draft)
            draft.rename(target)
