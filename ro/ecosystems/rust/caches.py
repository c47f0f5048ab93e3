"""Where Cargo builds and keeps its packages, when it may not write to the user's folders.

Cargo works from a home that it cannot write to, as long as it has nothing to fetch. So the user's
serves until there is a network, or a dependency that it lacks.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from ro import files
from ro.ecosystems import links
from ro.ecosystems.base import SuiteRun, Workspace, has_any

OWN_HOME_MARKER = ".ro-cargo-home"  # fetch.sh leaves it in a copy that needs ro's home
_CONFIG_NAMES = ("config.toml", "config")


def build_variables(workspace: Workspace) -> dict[str, str]:
    variables: dict[str, str] = {}
    if workspace.output or _builds_outside(workspace.project):
        target = str(_find_target(workspace))
        variables |= {"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target}
    if workspace.has_network:
        variables["CARGO_HOME"] = _open_own_home(workspace)
    elif workspace.output:
        variables["CARGO_NET_OFFLINE"] = "true"
    wrapper = os.environ.get("RUSTC_WRAPPER") or _read_users_config()
    if "sccache" in wrapper:  # its server and its cache are outside the sandbox
        variables["RUSTC_WRAPPER"] = ""
    return variables


def prepare_test_run(run: SuiteRun) -> dict[str, str]:
    """Make a copy look as Cargo and the tests expect, and return the variables for its run."""
    workspace = run.workspace
    variables = build_variables(workspace)  # also for a crate that lies deep
    if not workspace.output:
        return variables
    _hide_from_cargo(run.reports)
    usual = workspace.folder / "target"
    if has_any(workspace.folder, "Cargo.toml") and not os.path.lexists(usual):
        # Scripts and tests often name `target/debug`.
        usual.mkdir()
        _hide_from_cargo(usual)
        for profile in ("debug", "release"):
            (usual / profile).symlink_to(_find_target(workspace) / profile)
    if has_any(workspace.folder, OWN_HOME_MARKER):
        variables["CARGO_HOME"] = _open_own_home(workspace)
    return variables


def plan_install(workspace: Workspace, changed: Sequence[str]) -> str:
    tops = {_find_top_crate(workspace.folder, path) for path in changed}
    folders = sorted(f"./{top}" for top in tops if top)
    if not folders:
        return ""
    return _build_command("fetch.sh", workspace, *folders)


def _find_top_crate(root: Path, path: str) -> Path | None:
    """A crate inside another is a member of its workspace, or else a fixture or a fuzzer."""
    outermost_first = reversed(Path(path).parents)
    return next((each for each in outermost_first if has_any(root / each, "Cargo.toml")), None)


def plan_seeding(workspace: Workspace) -> str:
    """Return the command that gives ro's home the user's packages, if it is in use and empty."""
    if not workspace.has_network:
        return ""
    seed = _build_command("seed_home.sh", workspace)
    return f'[ -d "$CARGO_HOME/registry" ] || {seed}'


def _build_command(script: str, workspace: Workspace, *arguments: str) -> str:
    homes = str(_find_users_home()), _open_own_home(workspace)
    return shlex.join(["sh", str(Path(__file__).with_name(script)), *homes, *arguments])


def _hide_from_cargo(folder: Path) -> None:
    """Cargo runs a build script again when any file that git does not ignore is newer."""
    files.write(folder / ".gitignore", b"*\n")


def _find_target(workspace: Workspace) -> Path:
    return (workspace.output or workspace.caches) / "cargo-target"


def _find_users_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute()


def _read_users_config() -> str:
    paths = [_find_users_home() / name for name in _CONFIG_NAMES]
    return "".join(files.read_text(path) for path in paths if os.path.isfile(path))


def _builds_outside(project: Path) -> bool:
    folder = os.environ.get("CARGO_TARGET_DIR") or os.environ.get("CARGO_BUILD_TARGET_DIR")
    if folder:
        return not files.is_inside(project / folder, project)
    config = _read_users_config()
    return "target-dir" in config or "build-dir" in config


def _open_own_home(workspace: Workspace) -> str:
    """Return ro's home for Cargo, which has the user's settings but no credentials."""
    home = workspace.caches / "cargo-home"
    users = _find_users_home()
    # Cargo reads the `.cargo` of each parent folder by itself.
    is_found = users.name == ".cargo" and workspace.folder.is_relative_to(users.parent)
    present = {name: users / name for name in _CONFIG_NAMES if has_any(users, name)}
    settings = dict.fromkeys(_CONFIG_NAMES) | ({} if is_found else present)
    links.place(workspace.caches, home, settings)  # in place of any that a test has left there
    return str(home)
