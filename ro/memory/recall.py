"""What of the memory goes into a prompt."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ro import templates
from ro.config.keys.memory import BUDGET, SOURCES
from ro.config.layers import Config
from ro.memory import entries, sources
from ro.memory.entries import Entry, size
from ro.memory.sources import Sources

GLOBAL_BYTES = 2048
MIN_BYTES = 1024
SPARE_BYTES = 100  # the line on what was left out may come to name other files


class Passage(NamedTuple):
    source: str
    text: str
    why: str


class Recall(NamedTuple):
    passages: list[Passage]
    notes: list[str]


def recall(
    config: Config, task: str, contexts: Sequence[str] = (), shares: Sequence[str] = ()
) -> Recall:
    """The project's memory, then that of the projects named, then the user's. Writes nothing in any project."""
    budget = config[BUDGET]
    parts = [_fit(sources.of_project(config.root, config[SOURCES]), task, budget)]
    if contexts or shares:
        parts += _of_others(config, task, contexts, shares)
    users = Sources()
    users.add_global()
    parts.append(_introduced(_fit(users, task, min(GLOBAL_BYTES, budget)), "global"))
    return Recall(
        [p for part in parts for p in part.passages],
        [note for part in parts for note in part.notes],
    )


def _of_others(
    config: Config, task: str, contexts: Sequence[str], shares: Sequence[str]
) -> Iterator[Recall]:
    """Other projects have a second budget between them, so that they never push out the project's own memory."""
    from ro.memory import sharing

    root = config.root
    others = {sharing.find(root, path): False for path in contexts} | {
        sharing.find(root, path): True for path in shares
    }
    budget = max(MIN_BYTES, config[BUDGET] // len(others))
    for other, is_shared in others.items():
        is_kept = is_shared or not other.path.exists()
        part = _fit(
            sharing.memory_of(root, other), task, budget, other.copy if is_kept else str(other.path)
        )
        if is_shared:
            part.passages[:] = [
                p._replace(text=sharing.without_paths(p.text, root, other)) for p in part.passages
            ]
        yield _introduced(part, "other")


def _introduced(part: Recall, kind: str) -> Recall:
    """Tell the model that this memory is not the project's own. The two hosts' global files may be copies."""
    passages = list({passage.text: passage for passage in reversed(part.passages)}.values())[::-1]
    if passages:
        preface = templates.render(f"prompts/memory/{kind}.md")
        passages[0] = passages[0]._replace(text=f"{preface}\n\n{passages[0].text}")
    return part._replace(passages=passages)


def _fit(found: Sources, task: str, budget: int, place: str = "") -> Recall:
    """These files whole if they fit, else the entries that matter most. `place` is where the rest can be read."""
    if found.size > budget:
        passages = _most_relevant(found, task, budget, place)
    else:
        texts = [
            (file.name, entries.tidied(file.name, sources.read(file, found.notes)))
            for file in found.files
        ]
        passages = [
            Passage(name, text, "whole, as it fits the budget") for name, text in texts if text
        ]
    return Recall(passages, [str(note) for note in found.notes])


def _most_relevant(found: Sources, task: str, budget: int, place: str) -> list[Passage]:
    from ro.memory import selection
    from ro.memory.index import Index

    index = Index(found, largest=budget * 3 // 4)
    found.notes += index.notes
    counts = index.counts()
    if index.size <= budget:
        chosen, matching = set(index.newest_first()), set[Entry]()
    else:
        chosen, matching = selection.choose(
            index, task, budget - size(_left_out(counts, place)) - SPARE_BYTES
        )
    by_file: dict[str, list[Entry]] = {}
    for entry in sorted(chosen):
        by_file.setdefault(entry.file, []).append(entry)
    passages = []
    for name, count in counts.items():
        if taken := by_file.get(name):
            why = f"{len(taken)} of {count} entries; {len(matching.intersection(taken))} match the task"
            passages.append(Passage(name, entries.render(taken), why))
    if left := {
        name: rest for name, count in counts.items() if (rest := count - len(by_file.get(name, ())))
    }:
        last = (
            passages.pop()
            if passages
            else Passage(next(iter(left)), "", "no entry fits the budget")
        )
        passages.append(last._replace(text=f"{last.text}\n\n{_left_out(left, place)}".lstrip()))
    return passages


def _left_out(counts: dict[str, int], place: str) -> str:
    names = list(counts)
    if len(names) > 3:
        names = list(dict.fromkeys(f"{name.rpartition('/')[0] or '.'}/" for name in names))
    place = place or ", ".join(names[:3]) + (" and other folders" if names[3:] else "")
    return templates.render("prompts/memory/left_out.md", count=sum(counts.values()), place=place)
