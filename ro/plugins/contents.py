"""A plugin's files: copying them with checks, their digest, and a diff between two versions."""

import difflib
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from ro import files
from ro.content import skill_file

MAX_FILES = 5000
MAX_BYTES = 50 * 2**20
MAX_DEPTH = 40
MAX_DIFF_LINES = 20_000
# A copy that has no pin holds the digest that it was made with in a file of this name.
DIGEST_FILE = ".ro-digest"
# These appear through use, and are no part of a plugin.
IGNORED_NAMES = (".git", "__pycache__", ".DS_Store", DIGEST_FILE)
_LFS_POINTER = rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:"


def copy_skill(folder: Path, source_root: Path, target: Path) -> list[str]:
    """Copy a skill, with the files themselves in place of its inner links.

    Returns the dangling links, which are left out. Raises ValueError for what is refused.
    """
    main_file = skill_file.find_file(folder)
    dangling = []
    total_bytes = 0
    for count, path in enumerate(_walk(folder, folder), 1):
        name = str(path.relative_to(folder))
        skill_file.refuse_hidden_characters(name, "a file's name")
        if count > MAX_FILES:
            raise ValueError(f"it has more than {MAX_FILES:,} files and folders")
        if path.is_symlink() and _leads_out(path, folder, source_root):
            raise ValueError(f"{name} is a link that leads out of the skill")
        if not os.path.exists(path):
            dangling.append(name)
        elif path.is_file():
            total_bytes += path.stat().st_size
            if total_bytes > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
            target_name = skill_file.FILE if path == main_file else name
            _copy_file(path, name, target / target_name)
        elif not path.is_dir():
            raise ValueError(f"{name} is not a regular file")
    return dangling


def list_files(folder: Path) -> dict[str, Path]:
    """Return the files of an installed or staged plugin by their relative paths, sorted."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders).difference(IGNORED_NAMES)
        for name in names:
            path = Path(parent, name)
            if name not in IGNORED_NAMES and path.is_file():
                found[os.path.relpath(path, folder)] = path
    return dict(sorted(found.items()))


def hash_folder(folder: Path) -> str:
    """Hash the files' names, executable bits and bytes. Pins hold this, so it must not change."""
    total = hashlib.sha256()
    for name, path in list_files(folder).items():
        total.update(os.fsencode(f"{name}\0{_is_executable(path):d}"))
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def diff_folders(old: Path, new: Path) -> str:
    """Describe what an update would change, for the user to read."""
    old_files = list_files(old)
    new_files = list_files(new)
    lines: list[str] = []
    for name in sorted(old_files | new_files):
        lines += _diff_file(name, old_files.get(name), new_files.get(name))
    return "\n".join(lines)


def _diff_file(name: str, old: Path | None, new: Path | None) -> Iterator[str]:
    if old is None:
        yield f"New file: {name}"
    if new is None:
        yield f"Deleted file: {name}"
    else:
        was_executable = old is not None and _is_executable(old)
        if _is_executable(new) and not was_executable:
            yield f"Now executable: {name}"
        elif was_executable and not _is_executable(new):
            yield f"No longer executable: {name}"
    before = old.read_bytes() if old else b""
    after = new.read_bytes() if new else b""
    if before == after:
        return
    both = before + after
    if b"\0" in both or both.count(b"\n") > MAX_DIFF_LINES:
        sizes = f"{len(before):,} to {len(after):,} bytes"
        yield f"Changed, and binary or too long to show: {name} ({sizes})"
        return
    old_lines = before.decode(errors="replace").split("\n")
    new_lines = after.decode(errors="replace").split("\n")
    yield from difflib.unified_diff(old_lines, new_lines, f"a/{name}", f"b/{name}", lineterm="")


def _walk(folder: Path, top: Path) -> Iterator[Path]:
    """Yield each path before what is below it, so that a link is checked before it is followed."""
    if len(folder.parts) - len(top.parts) > MAX_DEPTH:
        raise ValueError(f"it has folders or links nested more than {MAX_DEPTH} deep")
    for path in sorted(folder.iterdir()):
        if path.name in IGNORED_NAMES:
            continue
        yield path
        # A link to a parent adds nothing.
        if path.is_dir() and not files.is_inside(folder, path):
            yield from _walk(path, top)


def _leads_out(link: Path, folder: Path, source_root: Path) -> bool:
    if not os.path.exists(link):
        # One that climbs out of a checkout may dangle only because the checkout is where it is.
        return not link.readlink().is_absolute() and not files.is_inside(link, source_root)
    if not files.is_inside(link, folder):
        return True
    return ".git" in link.resolve().relative_to(folder.resolve()).parts


def _copy_file(path: Path, name: str, target: Path) -> None:
    data = path.read_bytes()
    if re.match(_LFS_POINTER, data):
        raise ValueError(
            f"{name} is kept in Git LFS, which ro does not fetch. "
            "Clone the source, run `git lfs pull`, and install from that folder"
        )
    text = data.decode(errors="replace")
    is_binary = "\0" in text and "\ufffd" in text
    if not is_binary:  # any picture has the bytes of hidden characters by chance
        skill_file.refuse_hidden_characters(text, name)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(data)
    mode = 0o755 if _is_executable(path) else 0o644
    if not path.stat().st_mode & stat.S_IROTH:
        mode &= 0o700  # a private file, such as .env, stays private
    target.chmod(mode)


def _is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IXUSR)
