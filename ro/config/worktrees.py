"""The working folders that share one repository. Hooks ask on every edit, so this starts no git and imports little."""

import os


def of(folder: str) -> list[str]:
    """All of them, for the real path of one. The first stands for the repository: the main one, or a bare one's folder.

    Both sides must name each other, since a downloaded folder can claim anything in its `.git`.
    """
    common = _common_folder(folder)
    if not common or not os.path.isdir(f"{common}/worktrees"):
        return [folder]
    entries = [f"{common}/worktrees/{name}" for name in sorted(os.listdir(f"{common}/worktrees"))]
    linked = [os.path.dirname(_followed(entry, _text(f"{entry}/gitdir"))) for entry in entries]
    found = [_main(common), *(place for place in linked if _common_folder(place) == common)]
    return found if folder in found else [folder]


def _main(common: str) -> str:
    settings = (line.partition("=") for line in _text(f"{common}/config").split("\n"))
    written = next(
        (value for key, _, value in settings if key.strip() == "worktree"), ".."
    )  # a submodule has one
    main = _followed(common, written.strip().strip('"'))
    is_home = main == os.path.realpath(
        os.path.expanduser("~")
    )  # which would stand for all that is below it
    return main if _common_folder(main) == common and not is_home else common


def _common_folder(folder: str) -> str | None:
    """Where the repository keeps what its worktrees share."""
    own = os.path.join(folder, ".git")
    if (pointer := _text(own)).startswith("gitdir: "):
        own = _followed(folder, pointer.removeprefix("gitdir: "))
    return _followed(own, _text(f"{own}/commondir")) if os.path.isdir(own) else None


def _followed(folder: str, written: str) -> str:
    return os.path.realpath(os.path.join(folder, written))


def _text(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read(2**16)).partition("\0")[0].rstrip("\r\n")
