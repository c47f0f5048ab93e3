"""What of the memory goes into a prompt."""

from collections.abc import Sequence
from typing import NamedTuple

from ro.config.keys.memory import BUDGET, SOURCES
from ro.config.layers import Config
from ro.memory import sources
from ro.memory.sources import Sources

GLOBAL_BYTES = 2048
LEFT_OUT_BYTES = 300  # kept for the line that says so


class Passage(NamedTuple):
    source: str
    text: str
    why: str


class Recall(NamedTuple):
    passages: list[Passage]
    notes: list[str]


def recall(config: Config, task: str, contexts: Sequence[str] = (), shares: Sequence[str] = ()) -> Recall:
    """The project's memory, then that of the projects named, then the user's. Writes nothing in any project."""
    budget = config[BUDGET]
    parts = [fit(sources.of_project(config.root, config[SOURCES]), task, budget)]
    if contexts or shares:
        from ro.memory import sharing

        others = {other.path: other for other in (sharing.find(config.root, path) for path in (*contexts, *shares))}
        for other in others.values():
            parts.append(fit(sharing.memory_of(config.root, other), task, max(1024, budget // len(others))))
    users = Sources()
    users.add_global()
    parts.append(fit(users, task, min(GLOBAL_BYTES, budget)))
    return Recall([p for part in parts for p in part.passages], [note for part in parts for note in part.notes])


def fit(found: Sources, task: str, budget: int) -> Recall:
    """These files whole if they fit, else the entries that matter most to the task."""
    notes = list(found.notes)
    if not found.files:
        return Recall([], list(map(str, notes)))
    if found.size > budget:
        return _most_relevant(found, task, budget)
    from ro.memory import entries

    texts = [(file.name, entries.tidied(file.name, sources.read(file, notes))) for file in found.files]
    return Recall(
        [Passage(name, text, "whole: within the budget") for name, text in texts if text], list(map(str, notes))
    )


def _most_relevant(found: Sources, task: str, budget: int) -> Recall:
    from ro.memory import entries, index, selection

    stored = index.load(found)
    counts = stored.counts()
    if stored.size <= budget:
        chosen, matching = list(stored.newest_first()), set[entries.Entry]()
    else:
        chosen, matching = selection.choose(stored, task, budget - LEFT_OUT_BYTES)
    by_file: dict[str, list[entries.Entry]] = {name: [] for name in counts}
    for entry in sorted(chosen):
        by_file[entry.file].append(entry)
    passages = []
    for name, taken in by_file.items():
        if taken:
            why = f"{len(taken)} of {counts[name]} entries, {len(matching.intersection(taken))} matching the task"
            passages.append(Passage(name, entries.render(taken), why))
    if short := [name for name, taken in by_file.items() if len(taken) < counts[name]]:
        last = passages.pop() if passages else Passage(short[0], "", "no entry fits the budget")
        total = sum(counts.values())
        line = f"(Left out: {total - len(chosen)} of {total} entries, in {', '.join(short[:3])}.)"
        passages.append(last._replace(text=f"{last.text}\n\n{line}".lstrip()))
    return Recall(passages, list(map(str, found.notes + stored.notes)))
