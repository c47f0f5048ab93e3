"""What a copy needs beyond its tree for tests to run.

That is installed packages, virtual environments, submodules, and the ignored files that the user
names in `.worktreeinclude`.
"""

import os
import sys
from pathlib import Path

from ro import ecosystems, files, git
from ro.ecosystems.python import startup_hook
from ro.errors import FAILED, RoError
from ro.git import index, trees
from ro.git.object_store import ObjectStore
from ro.process import child
from ro.snapshots import capture, filesystem, venvs

INCLUDE_FILE = ".worktreeinclude"
MAX_COPY_SECONDS = 900
_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
# Where the file system can share blocks (APFS, btrfs, XFS), this takes no time and no space.
_GNU_COPIES = (("cp", "-a", "--reflink=auto"),)
# Where it cannot, as between two volumes, an older macOS fails with -c instead of copying.
_MACOS_COPIES = (("/bin/cp", "-cRPp"), ("/bin/cp", "-RPp"))


def copy_dependencies(store: ObjectStore, work: Path, with_submodules: bool) -> set[str]:
    """Put them into `work`, sharing nothing writable with the user's. Return their paths."""
    root = store.root
    uncovered = capture.scan_project(store, update_cache=False).scan.uncovered
    environments = {path for path in uncovered if os.path.isfile(root / path / "pyvenv.cfg")}
    packages = {path for path in uncovered if _is_package_folder(root / path)}
    wanted = environments | packages | _find_included(store, uncovered)
    if with_submodules:
        wanted |= uncovered & _list_submodules(root)

    startup_hook.write(startup_hook.locate_for_copy(work), root, work)
    copied: set[str] = set()
    for path in sorted(wanted):
        target = work / path
        if trees.is_within(path, copied) or os.path.lexists(target):
            continue
        if not files.is_inside(target, work):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if path in environments:
            venvs.create_overlay(root / path, target, work)
        elif path in packages:
            _copy_and_detach(root, work, path, (root / path).resolve())
        else:
            _copy_and_detach(root, work, path, root / path)
        copied.add(path)
    return copied | venvs.overlay_poetry_environments(root, work)


def build_copy_env(root: Path, work: Path) -> dict[str, str]:
    """Return the variables to change, so that a program in `work` uses the code there."""

    def move_into_copy(entry: str) -> str:
        if os.path.isabs(entry) and Path(entry).is_relative_to(root):
            in_copy = work / Path(entry).relative_to(root)
            if in_copy.exists():
                return str(in_copy)
        return entry

    before = {name: os.environ[name] for name in _PATH_VARIABLES if os.environ.get(name)}
    entries = {name: list(map(move_into_copy, value.split(":"))) for name, value in before.items()}
    hook_folder = startup_hook.locate_for_copy(work)
    entries.setdefault("PYTHONPATH", []).insert(0, str(hook_folder))
    after = {name: ":".join(values) for name, values in entries.items()}
    return {name: value for name, value in after.items() if value != before.get(name)}


def _is_package_folder(path: Path) -> bool:
    return path.name in ecosystems.PACKAGE_FOLDERS and path.is_dir()


def _list_submodules(root: Path) -> set[str]:
    if not files.is_own_file(root / ".gitmodules", root):
        return set()
    command = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    rows = git.split_nul(git.run(root, *command, ok=(0, 1)))
    return {row.partition("\n")[2] for row in rows}


def _find_included(store: ObjectStore, uncovered: set[str]) -> set[str]:
    """Return what `.worktreeinclude`, in the syntax of `.gitignore`, names among the uncovered."""
    root = store.root
    if not files.is_own_file(root / INCLUDE_FILE, root):
        return set()
    command = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    env = store.env | {"GIT_WORK_TREE": str(root)}
    # Whole folders are quicker to copy, but with that option older git overlooks what lies deeper.
    output = git.run(root, *command, "--directory", env=env) + git.run(root, *command, env=env)
    named = set(index.parse_untracked(output))
    inside_uncovered = {path for path in named if trees.is_within(path, uncovered)}
    inside_named = {path for path in uncovered if trees.is_within(path, named)}
    return inside_uncovered | {path for path in inside_named if os.path.basename(path) != ".git"}


def _copy_and_detach(root: Path, work: Path, path: str, source: Path) -> None:
    """Copy a file or folder, and cut whatever in it leads back to the user's project."""
    target = work / path
    done = _copy(source, target)
    if done.code != 0:
        cause = done.output.partition("\n")[0] or f"it took over {MAX_COPY_SECONDS} s"
        raise RoError(f"Could not bring {path} into a copy of the project: {cause}", FAILED)
    pending = [str(target)]
    while pending:
        item = pending.pop()
        if os.path.basename(item) == ".git":  # it may lead to the user's repository
            filesystem.remove(Path(item))
        elif os.path.islink(item):
            original = os.path.normpath(source / os.path.relpath(item, target))
            _retarget_link(item, original, root, work)
        elif os.path.isdir(item):
            with os.scandir(item) as entries:
                for entry in entries:
                    if entry.name == ".git" or not entry.is_file(follow_symlinks=False):
                        pending.append(entry.path)


def _copy(source: Path, target: Path) -> child.Finished:
    """Run the system's `cp`, in each of its forms until one works or runs out of time."""
    commands = _MACOS_COPIES if sys.platform == "darwin" else _GNU_COPIES
    for command in commands:
        filesystem.remove(target)
        done = child.run([*command, str(source), str(target)], target.parent, MAX_COPY_SECONDS)
        if done.code in (0, None):
            break
    return done


def _retarget_link(link: str, original: str, root: Path, work: Path) -> None:
    """Make a link into the project lead into the copy, and one out of it to where it led before."""
    text = os.readlink(link)
    led_to = Path(os.path.normpath(os.path.join(os.path.dirname(original), text)))
    if led_to.is_relative_to(root):
        wanted = work / led_to.relative_to(root)
    elif not Path(original).is_relative_to(root) and not os.path.isabs(text):
        return  # within a folder of packages that lives elsewhere, and was copied whole
    else:
        wanted = led_to
    leads_to = os.path.normpath(os.path.join(os.path.dirname(link), text))
    if leads_to != str(wanted):
        os.unlink(link)
        os.symlink(wanted, link)
