"""A plugin's files: a checked copy, their digest, and what changed. Refusals are ValueErrors."""

import difflib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from ro import files
from ro.content import skill

MAX_FILES = 5000
MAX_BYTES = 50 * 2**20
MAX_DEPTH = 40
MAX_DIFF_LINES = 20_000
SEAL = ".ro-digest"  # in a copy that has no pin: the digest that it was made with
LITTER = (
    ".git",
    "__pycache__",
    ".DS_Store",
    SEAL,
)  # appears through use, and is no part of a plugin


def copy(folder: Path, source_root: Path, target: Path) -> list[str]:
    """Copy a skill, with the files themselves in place of its inner links. Returns the dangling links, left out."""
    main, dangling, total = skill.file_in(folder), [], 0
    for count, path in enumerate(_walk(folder, folder), 1):
        name = str(path.relative_to(folder))
        skill.refuse_hidden(name, "a file's name")
        if count > MAX_FILES:
            raise ValueError(f"it has more than {MAX_FILES:,} files and folders")
        if path.is_symlink() and _leads_out(path, folder, source_root):
            raise ValueError(f"{name} is a link that leads out of the skill")
        if not os.path.exists(path):
            dangling.append(name)
        elif path.is_file():
            total += path.stat().st_size
            if total > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
            _copy_file(path, name, target / (skill.FILE if path == main else name))
        elif not path.is_dir():
            raise ValueError(f"{name} is not a regular file")
    return dangling


def listing(folder: Path) -> dict[str, Path]:
    """The files of an installed or staged plugin, by their names in it."""
    found: dict[str, Path] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders).difference(LITTER)
        found |= {
            os.path.relpath(path, folder): path
            for name in names
            if (path := Path(parent, name)).is_file()
        }
    return {name: found[name] for name in sorted(found) if found[name].name not in LITTER}


def digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for name, path in listing(folder).items():
        with path.open("rb") as file:
            whole.update(
                os.fsencode(f"{name}\0{_is_program(path):d}")
                + hashlib.file_digest(file, "sha256").digest()
            )
    return whole.hexdigest()


def diff(old: Path, new: Path) -> str:
    before, after, lines = listing(old), listing(new), []
    for name in sorted(before | after):
        sides = before.get(name), after.get(name)
        was, now = (path.read_bytes() if path else b"" for path in sides)
        if not all(sides):
            lines.append(f"{'New' if name in after else 'Deleted'} file: {name}")
        if name in after and _is_program(after[name]) != (
            name in before and _is_program(before[name])
        ):
            lines.append(f"{'Now' if _is_program(after[name]) else 'No longer'} executable: {name}")
        if was == now:
            continue
        if b"\0" in was + now or (was + now).count(b"\n") > MAX_DIFF_LINES:
            lines.append(
                f"Changed, and binary or too long to show: {name} ({len(was):,} to {len(now):,} bytes)"
            )
        else:
            old_lines, new_lines = (
                data.decode(errors="replace").split("\n") for data in (was, now)
            )
            lines += difflib.unified_diff(
                old_lines, new_lines, f"a/{name}", f"b/{name}", lineterm=""
            )
    return "\n".join(lines)


def _walk(folder: Path, top: Path) -> Iterator[Path]:
    """Each path comes before what is below it, so that a link is checked before it is followed."""
    if len(folder.parts) - len(top.parts) > MAX_DEPTH:
        raise ValueError(f"it has folders or links nested more than {MAX_DEPTH} deep")
    for path in sorted(folder.iterdir()):
        if path.name not in LITTER:
            yield path
            if path.is_dir() and not files.is_inside(
                folder, path
            ):  # a link to a parent adds nothing
                yield from _walk(path, top)


def _leads_out(link: Path, folder: Path, source_root: Path) -> bool:
    if os.path.exists(link):
        return (
            not files.is_inside(link, folder)
            or ".git" in link.resolve().relative_to(folder.resolve()).parts
        )
    # One that climbs out of a checkout may dangle only because the checkout is where it is.
    return not link.readlink().is_absolute() and not files.is_inside(link, source_root)


def _copy_file(path: Path, name: str, target: Path) -> None:
    data = path.read_bytes()
    text = data.decode(errors="replace")
    if not ("\0" in text and "\ufffd" in text):  # any picture has such byte sequences by chance
        skill.refuse_hidden(text, name)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(data)
    shared = (
        0o777 if path.stat().st_mode & 0o004 else 0o700
    )  # a private file, such as .env, stays private
    target.chmod(shared & (0o755 if _is_program(path) else 0o644))


def _is_program(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o100)
