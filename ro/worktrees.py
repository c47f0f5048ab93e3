"""Finding the working folders that share one repository.

Hooks ask on every edit, so this starts no git and imports little.
"""

import os

MAX_BYTES = 2**16


def list_worktrees(folder: str) -> list[str]:
    """List all worktrees of the repository, given the real path of one.

    The first stands for the repository: it is the main worktree, or a bare repository's folder.
    A worktree and its repository must name each other, since a `.git` can claim anything.
    """
    common = find_common_folder(folder)
    if not common or not os.path.isdir(f"{common}/worktrees"):
        return [folder]
    found = [_find_main_worktree(common)]
    for name in sorted(os.listdir(f"{common}/worktrees")):
        entry = f"{common}/worktrees/{name}"
        linked = os.path.dirname(_resolve(entry, _read_text(f"{entry}/gitdir")))
        if find_common_folder(linked) == common:
            found.append(linked)
    return found if folder in found else [folder]


def _find_main_worktree(common: str) -> str:
    written = ".."
    for line in _read_text(f"{common}/config").split("\n"):
        key, _, value = line.partition("=")
        if key.strip() == "worktree":  # as in a submodule
            written = value.strip().strip('"')
            break
    main = _resolve(common, written)
    # The home folder would stand for everything below it.
    is_home = main == os.path.realpath(os.path.expanduser("~"))
    if is_home or find_common_folder(main) != common:
        return common
    return main


def find_common_folder(folder: str) -> str | None:
    """Where the repository keeps what its worktrees share."""
    git_folder = os.path.join(folder, ".git")
    pointer = _read_text(git_folder)
    if pointer.startswith("gitdir: "):
        git_folder = _resolve(folder, pointer.removeprefix("gitdir: "))
    if not os.path.isdir(git_folder):
        return None
    return _resolve(git_folder, _read_text(f"{git_folder}/commondir"))


def _resolve(folder: str, written: str) -> str:
    return os.path.realpath(os.path.join(folder, written))


def _read_text(path: str) -> str:
    """The start of a file, or "" if it is not a readable file."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        text = os.fsdecode(file.read(MAX_BYTES))
    return text.partition("\0")[0].rstrip("\r\n")
