"""What a copy needs beyond its tree for tests to run: dependencies, submodules and chosen ignored files."""

import os
import sys
from pathlib import Path

from ro import files
from ro.errors import FAILED, RoError
from ro.process import child
from ro.workspace import folders, git, snapshots, trees, venvs
from ro.workspace.shadow import Shadow

INCLUDE_FILE = ".worktreeinclude"
PACKAGE_FOLDERS = ("node_modules", "bower_components", "vendor")
MAX_COPY_SECONDS = 900
_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
# Where the file system can share blocks (APFS, btrfs, XFS), this takes no time and no space.
_GNU_COPIES = (("cp", "-a", "--reflink=auto"),)
# Where it cannot, as between two volumes, an older macOS fails with -c instead of copying.
_MACOS_COPIES = (("/bin/cp", "-cRPp"), ("/bin/cp", "-RPp"))


def bring(store: Shadow, work: Path, with_submodules: bool) -> set[str]:
    """Put them into `work`, as copies that share nothing writable with the user's. Returns their paths."""
    root = store.root
    _, scan = snapshots.look(store, store.load("known", {}))
    uncovered = {*scan.ignored, *scan.skipped}
    environments = {path for path in uncovered if os.path.isfile(root / path / "pyvenv.cfg")}
    packages = {
        path
        for path in uncovered
        if os.path.basename(path) in PACKAGE_FOLDERS and (root / path).is_dir()
    }
    submodules = uncovered & _submodules(root) if with_submodules else set()
    venvs.write_hook(root, work)
    brought: set[str] = set()
    for path in sorted(environments | packages | submodules | _included(store, uncovered)):
        target = work / path
        if (
            trees.is_within(path, brought)
            or os.path.lexists(target)
            or not files.is_inside(target, work)
        ):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if path in environments:
            venvs.layer_over(root / path, target, work)
        else:
            _clone(root, work, path, (root / path).resolve() if path in packages else root / path)
        brought.add(path)
    return brought


def environment(root: Path, work: Path) -> dict[str, str]:
    """The variables that must differ from ours for a program in `work` to use the code there."""

    def moved(entry: str) -> str:
        inside = os.path.isabs(entry) and Path(entry).is_relative_to(root)
        return (
            str(twin)
            if inside and (twin := work / Path(entry).relative_to(root)).exists()
            else entry
        )

    before = {name: os.environ[name] for name in _PATH_VARIABLES if os.environ.get(name)}
    after = {name: ":".join(map(moved, value.split(":"))) for name, value in before.items()}
    after["PYTHONPATH"] = ":".join(
        filter(None, (str(venvs.hook(work).parent), after.get("PYTHONPATH")))
    )
    return {name: value for name, value in after.items() if value != before.get(name)}


def _submodules(root: Path) -> set[str]:
    if not files.is_own_file(root / ".gitmodules", root):
        return set()
    asked = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    return {row.partition("\n")[2] for row in git.split(git.run(root, *asked, ok=(0, 1)))}


def _included(store: Shadow, uncovered: set[str]) -> set[str]:
    """What `.worktreeinclude`, in the syntax of `.gitignore`, names among the files that a snapshot lacks."""
    root = store.root
    if not files.is_own_file(root / INCLUDE_FILE, root):
        return set()
    asked = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    env = store.env | {"GIT_WORK_TREE": str(root)}
    # Whole folders are quicker to copy, but with that option older git overlooks what lies deeper.
    output = git.run(root, *asked, "--directory", env=env) + git.run(root, *asked, env=env)
    named = {path.rstrip("/") for path in git.split(output)}
    return {path for path in named if trees.is_within(path, uncovered)} | {
        path
        for path in uncovered
        if trees.is_within(path, named) and os.path.basename(path) != ".git"
    }


def _clone(root: Path, work: Path, path: str, source: Path) -> None:
    target = work / path
    done = _copy(source, target)
    if done.code != 0:
        cause = done.output.partition("\n")[0] or f"it took over {MAX_COPY_SECONDS} s"
        raise RoError(f"Could not bring {path} into a copy of the project: {cause}", FAILED)
    pending = [str(target)]
    while pending:
        item = pending.pop()
        if os.path.basename(item) == ".git":  # it may lead to the user's repository
            folders.remove(Path(item))
        elif os.path.islink(item):
            _relink(item, os.path.normpath(source / os.path.relpath(item, target)), root, work)
        elif os.path.isdir(item):
            with os.scandir(item) as entries:
                pending += [
                    e.path
                    for e in entries
                    if e.name == ".git" or not e.is_file(follow_symlinks=False)
                ]


def _copy(source: Path, target: Path) -> child.Finished:
    for command in _MACOS_COPIES if sys.platform == "darwin" else _GNU_COPIES:
        folders.remove(target)
        done = child.run([*command, str(source), str(target)], target.parent, MAX_COPY_SECONDS)
        if done.code in (0, None):
            break
    return done


def _relink(link: str, original: str, root: Path, work: Path) -> None:
    """A link into the project must lead into the copy, and one out of it to where it led before."""
    text = os.readlink(link)
    led_to = Path(os.path.normpath(os.path.join(os.path.dirname(original), text)))
    if led_to.is_relative_to(root):
        wanted = work / led_to.relative_to(root)
    elif not Path(original).is_relative_to(root) and not os.path.isabs(text):
        return  # within a folder of packages that lives elsewhere, and was copied whole
    else:
        wanted = led_to
    if str(wanted) != os.path.normpath(os.path.join(os.path.dirname(link), text)):
        os.unlink(link)
        os.symlink(wanted, link)
