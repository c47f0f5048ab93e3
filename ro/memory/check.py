"""Finding what is stale, repeated, oversize or secret in a project's memory."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from ro import fts
from ro.config.layers import Config
from ro.config.settings import MEMORY_BUDGET
from ro.memory import entries, sources
from ro.memory.entries import MemoryEntry
from ro.memory.sources import MemoryProblem

_EXTENSIONS = """
py pyi js jsx mjs cjs ts tsx vue svelte go rs java kt swift c h cc cpp hpp cs rb php ex exs scala
dart lua sh sql proto graphql tf html css scss md mdx rst txt tex json yaml yml toml ini cfg xml csv
ipynb lock
"""
_DOMAINS = (".com", ".org", ".io", ".net", ".dev")
_MENTION = re.compile(
    r"`(?P<code>[^`\n]{1,300})`|\]\((?P<link>[^()\n]{1,300})\)|(?P<word>[\w./:@~$*<>{}\\-]+)"
)
_PATH = re.compile(r"(?:\.{1,2}/)*\.?\w[\w.-]*(?:/[\w.-]+)*/?")
_NOT_SEARCHED = (".git", "node_modules", ".venv", "__pycache__")


def find_problems(config: Config) -> list[MemoryProblem]:
    """Check every file of the project's memory, as `ro memory check` does."""
    found = sources.find_project_memory(config)
    budget = config[MEMORY_BUDGET]
    problems = list(found.problems)
    finder = _MentionedFileFinder(config.root)
    first_seen: dict[str, MemoryEntry] = {}
    for file in found.files:
        parsed = sources.read_entries(file, problems)
        size = entries.count_bytes(entries.render_entries(parsed))
        if size > budget:
            message = (
                f"{size:,} bytes, over the budget of {budget:,}, so a task gets only part. "
                "Prune it."
            )
            problems.append(MemoryProblem("oversize", file.name, 0, message))
        for entry in parsed:
            earlier = first_seen.setdefault(entries.duplicate_key(entry.text), entry)
            if earlier is not entry:
                message = f"repeats {earlier.file}:{earlier.line}."
                problems.append(MemoryProblem("duplicate", entry.file, entry.line, message))
            for name in dict.fromkeys(_find_mentioned_paths(entry.text, config.root)):
                if not finder.exists(name, Path(file.path).parent):
                    message = f"names {name}, which does not exist."
                    problems.append(MemoryProblem("missing", entry.file, entry.line, message))
    return problems


def _find_mentioned_paths(text: str, root: Path) -> Iterator[str]:
    """Yield what can only be a path in the project.

    That leaves out `and/or`, Node.js, a route, a URL and an example in a code fence.
    """
    outside_fences = "".join(text.split("```")[::2])
    for mention in _MENTION.finditer(outside_fences):
        if mention["link"]:
            name = unquote(mention["link"])
        elif mention["code"]:
            name = mention["code"]
        else:
            name = mention["word"].strip("*").rstrip(".:")
        if "." not in name and "/" not in name:
            continue
        name = re.split(r"#|::|:\d", name)[0]  # without an anchor, a test's name or a line number
        # Only in a link can a path have spaces.
        unspaced = name.replace(" ", "_") if mention["link"] else name
        if _PATH.fullmatch(unspaced) and _is_project_path(name, root, bool(mention["code"])):
            yield name


def _is_project_path(name: str, root: Path, in_backticks: bool) -> bool:
    top = name.partition("/")[0]
    has_slash = "/" in name
    if has_slash and top.endswith(_DOMAINS):
        return False
    # Products, as in "Node.js" and "Next.js/Nuxt.js".
    if name.endswith(".js") and top.endswith(".js") and not in_backticks:
        return False
    _, dot, extension = name.rpartition(".")
    if dot and extension in fts.parse_word_list(_EXTENSIONS):
        return True
    return has_slash and in_backticks and (name.endswith("/") or os.path.isdir(root / top))


class _MentionedFileFinder:
    """Looks up the files that notes name. The project is walked at most once."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self, name: str, note_folder: Path) -> bool:
        """Whether `name` is a path from the root, from the note, or the end of any path."""
        if os.path.lexists(self.root / name) or os.path.lexists(note_folder / name):
            return True
        name = os.path.normpath(name)
        basename = os.path.basename(name)
        parents = self._parents_by_name.get(basename, [])
        return any(f"{parent}/{basename}".endswith(f"/{name}") for parent in parents)

    @cached_property
    def _parents_by_name(self) -> dict[str, list[str]]:
        parents: dict[str, list[str]] = {}
        for parent, folders, names in os.walk(self.root):
            for name in folders + names:
                parents.setdefault(name, []).append(parent)
            folders[:] = [folder for folder in folders if folder not in _NOT_SEARCHED]
        return parents
