"""Another project's memory: reading it for `--context`, and keeping a copy for `--share`."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from ro import files, masking
from ro.config import config_file
from ro.config.settings import MEMORY_SOURCES, is_outside_project
from ro.errors import RoError
from ro.memory import scaffold, sources
from ro.memory.sources import MemoryFiles

_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:")
_COPY_BEGIN = "<!-- ro: copy begins. Each --share replaces it; your own notes outside it stay. -->"
_COPY_END = "<!-- ro: copy ends -->"
# Codex-OS put the other project's absolute paths at the top of its copies.
_CODEX_OS_PATH_LINE = r"(?m)^(?:- )?(?:source|context_file|decisions_file): /.*\n"
_README_FILES = ("README.md", "README.rst", "README.txt", "README")
_MAX_TEMPLATE_BYTES = 4096


class OtherProject(NamedTuple):
    """What `--context` or `--share` names."""

    path: Path  # a folder, or a single file
    folder: Path
    copy: str  # where `--share` keeps it, in our project


def find_other_project(root: Path, argument: str | Path) -> OtherProject:
    """Find the project or file that the user named. One that is gone is known by its kept copy."""
    argument = str(argument)
    if _URL.match(argument.strip()):
        raise RoError(
            f"{masking.mask(argument)} is a URL. "
            "Only local projects can be read: clone it and give its path."
        )
    if not argument.strip():
        raise RoError("--context and --share need the path of a project.")
    other = _locate(root, os.path.expanduser(argument))
    if other is None:
        raise RoError(f"There is no project or file at {argument}. Check the path.")
    if other.path.is_file() and masking.is_secret_file(str(other.path)):
        raise RoError(
            f"{argument} looks like a file of secrets, so it is not sent. "
            "Name a project or a file of notes."
        )
    if other.path == root.resolve():
        raise RoError(f"{argument} is this project, whose memory is read anyway. Name another one.")
    return other


def find_other_memory(root: Path, other: OtherProject) -> MemoryFiles:
    """Find the other project's files, and the user's notes around our copy of them.

    Once the project is gone, the copy itself is read too.
    """
    if os.path.exists(other.path):
        found = _find_files(other)
        skip_between = (_COPY_BEGIN, _COPY_END)
    else:
        found = MemoryFiles()
        found.skip(str(other.path), f"gone; using the copy in {other.copy}.")
        skip_between = None
    copy_path = sources.resolve_case(root, other.copy)
    if files.is_inside(copy_path, root):
        kept = MemoryFiles()
        kept.add_file(other.copy, copy_path, root)
        found.files += [copy._replace(skip_between=skip_between) for copy in kept.files]
        found.size += kept.size
    return found


def save_shared_copy(root: Path, path: str | Path) -> Path:
    """Copy the other project's memory into ours, out of git, and return the copy's path.

    Text that the user added around the copy stays.
    """
    other = find_other_project(root, path)
    target = sources.resolve_for_writing(root, other.copy)
    texts = _find_files(other).read_texts()
    if not texts and target.exists():
        # The project is gone or unreadable, and our copy may be the only one.
        return target
    copy = "\n\n".join(f"# From {name}\n\n{text}" for name, text in texts)
    copy = shorten_paths(copy, root, other).replace(_COPY_BEGIN, "").replace(_COPY_END, "")
    with sources.lock_project(root):
        _ignore_copies(sources.resolve_for_writing(root, "memory/.gitignore"))
        before = ""
        if target.exists():
            before = target.read_bytes().decode(errors="surrogateescape")
        after = _replace_copy(before, copy)
        if after != before:
            files.write(target, after.encode(errors="surrogateescape"))
    return target


def shorten_paths(text: str, root: Path, other: OtherProject) -> str:
    """Replace the absolute paths of the home and of both projects with short names."""
    names = {
        Path.home(): "~",
        Path.home().resolve(): "~",
        root: ".",
        other.folder: other.folder.name,
    }
    for folder in sorted(names, key=lambda folder: -len(folder.parts)):
        if len(folder.parts) > 1:
            pattern = rf"(?<![\w.-]){re.escape(str(folder))}(?![\w-])"
            # Not `re.sub`, which would read a backslash in the name as an escape.
            text = names[folder].join(re.split(pattern, text))
    return text


def _locate(root: Path, path: str) -> OtherProject | None:
    bases = (Path.cwd(), root, Path.home() / "projects", Path.home() / "codex")
    candidates = [_describe_project(Path(os.path.realpath(base / path))) for base in bases]
    for other in candidates:
        if os.path.exists(other.path):
            return other
    for other in candidates:
        if os.path.isfile(sources.resolve_case(root, other.copy)):
            return other
    return None


def _describe_project(path: Path) -> OtherProject:
    digest = hashlib.sha1(os.fsencode(path), usedforsecurity=False).hexdigest()[:10]
    folder = path if os.path.isdir(path) else path.parent
    return OtherProject(path, folder, f"memory/shared_{digest}.md")


def _find_files(other: OtherProject) -> MemoryFiles:
    """Find the other project's memory, or else its README and instructions."""
    found = MemoryFiles()
    prefix = f"{other.folder.name}/"
    if other.path != other.folder:
        found.add_file(prefix + other.path.name, other.path)
        return found
    found.add_project(other.folder, _read_configured_sources(other.folder, found), prefix)
    if _holds_only_templates(found):
        for name in _README_FILES + scaffold.INSTRUCTION_FILES:
            path = sources.resolve_case(other.folder, name)
            found.add_file(prefix + path.name, path, other.folder)
    if not found.files:
        found.skip(str(other.path), "has no memory, README or instruction file.")
    return found


def _read_configured_sources(folder: Path, found: MemoryFiles) -> list[str]:
    """Return the other project's `memory.sources`, without those that lead out of it."""
    try:
        setting = config_file.read(config_file.project_file(folder)).get(MEMORY_SOURCES.key)
    except RoError as error:
        found.skip(folder.name, f"its config was not read: {error}")
        return []
    if not setting:
        return []
    return [source for source in setting.value if not is_outside_project(source)]


def _holds_only_templates(found: MemoryFiles) -> bool:
    if found.size >= _MAX_TEMPLATE_BYTES:
        return False
    # The problems are dropped here, as they are reported when the files are read for the prompt.
    return not any(sources.read_entries(each, problems=[]) for each in found.files)


def _replace_copy(text: str, copy: str) -> str:
    head, _, tail = sources.partition_block(text, _COPY_BEGIN, _COPY_END)
    head = re.sub(_CODEX_OS_PATH_LINE, "", head)
    if head and not head.endswith("\n"):
        head += "\n"
    tail = tail or "\n"
    return f"{head}{_COPY_BEGIN}\n\n{copy}\n\n{_COPY_END}{tail}"


def _ignore_copies(gitignore: Path) -> None:
    """Keep the copies out of git. Unlike .git/info/exclude, this holds after a later `git init`."""
    # A file that we create hides itself too.
    content = gitignore.read_bytes() if gitignore.exists() else b"/.gitignore\n"
    if b"shared_*.md" in content:
        return
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    if content and not content.endswith(b"\n"):
        content += newline
    files.write(gitignore, content + b"shared_*.md" + newline)
