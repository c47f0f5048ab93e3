"""Another project's memory: reading it for `--context`, and keeping a copy for `--share`."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from ro import files, secrets
from ro.config import file
from ro.config.keys.memory import SOURCES, leads_out
from ro.errors import RoError
from ro.memory import entries, sources
from ro.memory.sources import Sources

_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:")
_BEGIN = "<!-- ro: copy begins. Each --share replaces it; your own notes outside it stay. -->"
_END = "<!-- ro: copy ends -->"


class Other(NamedTuple):
    path: Path  # a folder, or a single file
    folder: Path
    copy: str  # where `--share` keeps it, in our project


def find(root: Path, written: str | Path) -> Other:
    """The project or file that the user named. One that is gone is still known by its kept copy."""
    written = str(written)
    if _URL.match(written.strip()):
        raise RoError(
            f"{secrets.mask(written)} is a URL. Only local projects can be read: clone it and give its path."
        )
    if not written.strip():
        raise RoError("--context and --share need the path of a project.")
    bases = (Path.cwd(), root, Path.home() / "projects", Path.home() / "codex")
    places = [_at(Path(os.path.realpath(base / os.path.expanduser(written)))) for base in bases]
    present = [other for other in places if os.path.exists(other.path)]
    if not (
        known := present
        or [other for other in places if os.path.isfile(sources.spelled(root, other.copy))]
    ):
        raise RoError(f"There is no project or file at {written}. Check the path.")
    if known[0].path.is_file() and secrets.is_secret_file(str(known[0].path)):
        raise RoError(
            f"{written} looks like a file of secrets, so it is not sent. Name a project or a file of notes."
        )
    if known[0].path == root.resolve():
        raise RoError(f"{written} is this project, whose memory is read anyway. Name another one.")
    return known[0]


def memory_of(root: Path, other: Other) -> Sources:
    """Its own files, and the user's notes around our copy of them. Once it is gone, the copy too."""
    is_there = os.path.exists(other.path)
    found = _files_of(other) if is_there else Sources()
    if not is_there:
        found.skip(str(other.path), f"gone; using the copy in {other.copy}.")
    if files.is_inside(copy := sources.spelled(root, other.copy), root):
        kept = Sources()
        kept.add(other.copy, copy, root)
        found.files += [
            file._replace(skipping=(_BEGIN, _END) if is_there else None) for file in kept.files
        ]
        found.size += kept.size
    return found


def keep(root: Path, path: str | Path) -> Path:
    """Copy the other project's memory into ours, out of git. Text that the user added around the copy stays."""
    other = find(root, path)
    target = sources.writable(root, other.copy)
    texts = {
        source.name: entries.tidied(source.name, sources.read(source, []))
        for source in _files_of(other).files
    }
    copy = "\n\n".join(f"# From {name}\n\n{text}" for name, text in texts.items() if text)
    if not copy and target.exists():  # it is gone or unreadable, and our copy may be the only one
        return target
    copy = without_paths(copy, root, other).replace(_BEGIN, "").replace(_END, "")
    with sources.locked(root):
        _keep_out_of_git(sources.writable(root, "memory/.gitignore"))
        before = target.read_bytes().decode(errors="surrogateescape") if target.exists() else ""
        head, _, tail = sources.around(before, _BEGIN, _END)
        head = re.sub(
            r"(?m)^(?:- )?(?:source|context_file|decisions_file): /.*\n", "", head
        )  # from Codex-OS
        after = "".join(
            [head, "\n" * (head[-1:] not in "\n"), f"{_BEGIN}\n\n{copy}\n\n{_END}", tail or "\n"]
        )
        if after != before:
            files.write(target, after.encode(errors="surrogateescape"))
    return target


def _files_of(other: Other) -> Sources:
    """Its memory, or else its README and instructions."""
    found, label = Sources(), f"{other.folder.name}/"
    if other.path != other.folder:
        found.add(label + other.path.name, other.path)
        return found
    found.add_project(other.folder, _extra_sources(other.folder, found), label)
    if _is_blank(found):
        for name in ("README.md", "README.rst", "README.txt", "README", "AGENTS.md", "CLAUDE.md"):
            path = sources.spelled(other.folder, name)
            found.add(label + path.name, path, other.folder)
    if not found.files:
        found.skip(str(other.path), "has no memory, README or instruction file.")
    return found


def _at(path: Path) -> Other:
    digest = hashlib.sha1(os.fsencode(path), usedforsecurity=False).hexdigest()[:10]
    return Other(path, path if os.path.isdir(path) else path.parent, f"memory/shared_{digest}.md")


def _extra_sources(folder: Path, found: Sources) -> list[str]:
    try:
        asked = file.read(file.project_file(folder)).get(SOURCES.key)
    except RoError as error:
        found.skip(folder.name, f"its config was not read: {error}")
        return []
    return [source for source in asked.value if not leads_out(source)] if asked else []


def _is_blank(found: Sources) -> bool:
    """Whether it holds nothing but templates."""
    return found.size < 4096 and not any(
        entries.parse(file.name, sources.read(file, [])) for file in found.files
    )


def without_paths(text: str, root: Path, other: Other) -> str:
    names = {
        Path.home(): "~",
        Path.home().resolve(): "~",
        root: ".",
        other.folder: other.folder.name,
    }
    for folder in sorted(names, key=lambda folder: -len(folder.parts)):
        if len(folder.parts) > 1:
            text = names[folder].join(
                re.split(rf"(?<![\w.-]){re.escape(str(folder))}(?![\w-])", text)
            )
    return text


def _keep_out_of_git(ignore: Path) -> None:
    # A file of our own hides itself too. Unlike .git/info/exclude, it also holds after a later `git init`.
    before = ignore.read_bytes() if ignore.exists() else b"/.gitignore\n"
    if b"shared_*.md" not in before:
        line_end = b"\r\n" if b"\r\n" in before else b"\n"
        files.write(
            ignore, before + line_end * (before[-1:] not in b"\n") + b"shared_*.md" + line_end
        )
