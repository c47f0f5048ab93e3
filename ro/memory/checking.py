"""Finding what has gone stale or spare in a project's memory."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from ro.memory import entries, sources
from ro.memory.entries import Entry
from ro.memory.sources import Note, Sources

_EXTENSIONS = """py pyi js jsx mjs cjs ts tsx vue svelte go rs java kt swift c h cc cpp hpp cs rb php ex exs scala dart
    lua sh sql proto graphql tf html css scss md mdx rst txt tex json yaml yml toml ini cfg xml csv ipynb lock"""
_MENTION = re.compile(
    r"`(?P<code>[^`\n]{1,300})`|\]\((?P<link>[^()\n]{1,300})\)|(?P<word>[\w./:@~$*<>{}\\-]+)"
)
_PATH = re.compile(r"(?:\.{1,2}/)*\.?\w[\w.-]*(?:/[\w.-]+)*/?")
_NOT_SEARCHED = (".git", "node_modules", ".venv", "__pycache__")


def check(root: Path, found: Sources, budget: int) -> list[Note]:
    problems, project = list(found.notes), _Project(root)
    first: dict[str, Entry] = {}
    for source in found.files:
        parsed = entries.parse(source.name, sources.read(source, problems))
        if (size := entries.size(entries.render(parsed))) > budget:
            message = f"{size:,} bytes, over the budget of {budget:,}, so a task gets only part. Prune it."
            problems.append(Note("oversize", source.name, 0, message))
        for entry in parsed:
            earlier = first.setdefault(entries.gist(entry.text), entry)
            if earlier is not entry:
                problems.append(
                    Note(
                        "duplicate",
                        entry.file,
                        entry.line,
                        f"repeats {earlier.file}:{earlier.line}.",
                    )
                )
            for name in dict.fromkeys(_named_files(entry.text, root)):
                if not project.has(name, Path(source.path).parent):
                    problems.append(
                        Note(
                            "missing",
                            entry.file,
                            entry.line,
                            f"names {name}, which does not exist.",
                        )
                    )
    return problems


def _named_files(text: str, root: Path) -> Iterator[str]:
    """What can only be a path in the project: not `and/or`, Node.js, a route, a URL or an example in a fence."""
    for found in _MENTION.finditer("".join(text.split("```")[::2])):
        name = (
            unquote(found["link"])
            if found["link"]
            else found["code"] or found["word"].strip("*").rstrip(".:")
        )
        if "." not in name and "/" not in name:
            continue
        name = re.split(r"#|::|:\d", name)[0]
        if not _PATH.fullmatch(name.replace(" ", "_") if found["link"] else name):
            continue
        top, slash, _ = name.partition("/")
        extension = name.rpartition(".")[2] if "." in name else ""
        is_product = extension == "js" and (not slash or top.endswith(".js")) and not found["code"]
        is_site = bool(slash) and top.endswith((".com", ".org", ".io", ".net", ".dev"))
        is_folder = bool(slash and found["code"]) and (
            name.endswith("/") or os.path.isdir(root / top)
        )
        if (extension in _EXTENSIONS.split() or is_folder) and not is_product and not is_site:
            yield name


class _Project:
    def __init__(self, root: Path) -> None:
        self.root = root

    def has(self, name: str, near: Path) -> bool:
        """People name a file from the root, from the note, or by the end of its path."""
        if os.path.lexists(self.root / name) or os.path.lexists(near / name):
            return True
        name = os.path.normpath(name)
        last = os.path.basename(name)
        return any(
            f"{folder}/{last}".endswith(f"/{name}")
            for folder in self._folders_by_name.get(last, [])
        )

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        holders: dict[str, list[str]] = {}
        for parent, folders, names in os.walk(self.root):
            for name in folders + names:
                holders.setdefault(name, []).append(parent)
            folders[:] = [folder for folder in folders if folder not in _NOT_SEARCHED]
        return holders
