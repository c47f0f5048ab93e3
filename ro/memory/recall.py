"""Choosing what of the memory goes into a prompt.

Most memories fit their budget and name no other project, so the index and sharing load late.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ro import templates
from ro.config.layers import Config
from ro.config.settings import MEMORY_BUDGET
from ro.memory import entries, sources
from ro.memory.entries import MemoryEntry
from ro.memory.sources import MemoryFiles

GLOBAL_BYTES = 2048
MIN_OTHER_PROJECT_BYTES = 1024
ENTRY_SHARE = 0.75  # of the budget, at most, for a section or file that stays in one piece
HEADINGS_SHARE = 0.125  # of the budget, at most, for the headings of what is left out
SPARE_BYTES = 100  # the line on what was left out may come to name other files


class MemoryPassage(NamedTuple):
    """The text that one memory file adds to a prompt."""

    source: str
    text: str
    why: str  # shown by --dry-run


class RecalledMemory(NamedTuple):
    passages: list[MemoryPassage]
    notes: list[str]  # for the user


def recall_memory(
    config: Config, task: str, contexts: Sequence[str] = (), shares: Sequence[str] = ()
) -> RecalledMemory:
    """Return the project's memory for a task, then that of the projects named, then the user's.

    `contexts` and `shares` are the paths from `--context` and `--share`. Nothing is written in
    any project.
    """
    budget = config[MEMORY_BUDGET]
    parts = [_fit_to_budget(sources.find_project_memory(config), task, budget)]
    if contexts or shares:
        parts += _recall_other_projects(config, task, contexts, shares)
    global_files = MemoryFiles()
    global_files.add_global()
    global_memory = _fit_to_budget(global_files, task, min(GLOBAL_BYTES, budget))
    parts.append(_add_preface(global_memory, "prompts/memory/global.md"))
    return RecalledMemory(
        passages=[passage for part in parts for passage in part.passages],
        notes=[note for part in parts for note in part.notes],
    )


def _recall_other_projects(
    config: Config, task: str, contexts: Sequence[str], shares: Sequence[str]
) -> Iterator[RecalledMemory]:
    """Recall each named project. They split a second budget, so they never push out our own."""
    from ro.memory import sharing

    root = config.root
    read_once = [sharing.find_other_project(root, path) for path in contexts]
    shared = [sharing.find_other_project(root, path) for path in shares]
    others = dict.fromkeys(read_once + shared)
    budget = max(MIN_OTHER_PROJECT_BYTES, config[MEMORY_BUDGET] // len(others))
    for other in others:
        location = str(other.path)
        if other in shared or not other.path.exists():
            location = other.copy
        part = _fit_to_budget(sharing.find_other_memory(root, other), task, budget, location)
        if other in shared:
            passages = [
                passage._replace(text=sharing.shorten_paths(passage.text, root, other))
                for passage in part.passages
            ]
            part = part._replace(passages=passages)
        yield _add_preface(part, "prompts/memory/other.md")


def _add_preface(part: RecalledMemory, template: str) -> RecalledMemory:
    """Tell the model that this memory is not the project's own.

    Repeated passages are dropped, since the hosts' global files may be copies of each other.
    """
    by_text = {passage.text: passage for passage in reversed(part.passages)}
    passages = list(reversed(by_text.values()))
    if passages:
        first = passages[0]
        passages[0] = first._replace(text=f"{templates.render(template)}\n\n{first.text}")
    return part._replace(passages=passages)


def _fit_to_budget(
    found: MemoryFiles, task: str, budget: int, location: str = ""
) -> RecalledMemory:
    """Return these files whole if they fit, and otherwise the entries that matter most.

    `location` is where the model can read the rest, if not under the files' own names.
    """
    if found.size > budget:
        passages = _select_passages(found, task, budget, location)
    else:
        why = "whole, as it fits the budget"
        passages = [MemoryPassage(name, text, why) for name, text in found.read_texts()]
    return RecalledMemory(passages, [str(problem) for problem in found.problems])


def _select_passages(
    found: MemoryFiles, task: str, budget: int, location: str
) -> list[MemoryPassage]:
    from ro.memory import headings, ranking
    from ro.memory.index import MemoryIndex

    index = MemoryIndex(found, max_entry_bytes=int(budget * ENTRY_SHARE))
    found.problems += index.problems
    counts = index.count_by_file()
    heading_bytes = min(index.heading_bytes, int(budget * HEADINGS_SHARE))
    if index.size <= budget:
        selected = ranking.SelectedEntries(set(index.list_newest()), matches=[])
    else:
        footer_bytes = entries.count_bytes(_describe_left_out(counts, location))
        room = budget - footer_bytes - SPARE_BYTES - heading_bytes
        selected = ranking.select_entries(index, task, room)

    by_file: dict[str, list[MemoryEntry]] = {name: [] for name in counts}
    for entry in sorted(selected.entries):
        by_file[entry.file].append(entry)
    passages = []
    left_out = {}
    matches = selected.entries.intersection(selected.matches)
    for name, taken in by_file.items():
        if taken:
            matching = matches.intersection(taken)
            why = f"{len(taken)} of {counts[name]} entries; {len(matching)} match the task"
            passages.append(MemoryPassage(name, entries.render_entries(taken), why))
        if len(taken) != counts[name]:
            left_out[name] = counts[name] - len(taken)
    if not left_out:
        return passages
    footer = _describe_left_out(left_out, location)
    if heading_bytes:
        newest = index.list_newest_headings(len(selected.entries) + heading_bytes // 4)
        listed = headings.list_left_out(selected.entries, selected.matches, newest, heading_bytes)
        footer = f"{listed}\n{footer}".lstrip()
    if not passages:
        return [MemoryPassage(next(iter(left_out)), footer, "no entry fits the budget")]
    last = passages.pop()
    return [*passages, last._replace(text=f"{last.text}\n\n{footer}".lstrip())]


def _describe_left_out(counts: dict[str, int], location: str) -> str:
    """Tell the model how many entries it did not get, and where to search for them."""
    place = location or _summarize_files(list(counts))
    return templates.render("prompts/memory/left_out.md", count=sum(counts.values()), place=place)


def _summarize_files(names: list[str]) -> str:
    """Name up to three files, or else their folders."""
    if len(names) <= 3:
        return ", ".join(names)
    folders = list(dict.fromkeys(name.rpartition("/")[0] or "." for name in names))
    listed = ", ".join(f"{folder}/" for folder in folders[:3])
    if len(folders) > 3:
        return f"{listed} and other folders"
    return listed
