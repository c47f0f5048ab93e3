"""Ordering entries by how much they bear on a task."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice

from ro.memory import query
from ro.memory.entries import Entry
from ro.memory.index import Index

MAX_SCORED = 1500  # matches of one kind; past it, the commonest terms are dropped
VARIED = 60  # entries; the rest follow by their score alone

# How much a match counts, beside one on a word of the request.
TOPIC_WEIGHT = 1.0
STEM_WEIGHT = 0.4
OTHER_WEIGHT = 0.3
# What a term is still worth after each entry that has it, so that one side of a task cannot take the whole budget.
FADING = 0.85


def ranked(index: Index, task: str, limit: int) -> list[Entry]:
    """The entries that share words or subjects with a task, best first."""
    terms = [index.scores(table, term, weight) for table, term, weight in _terms(index, task)]
    totals: dict[int, float] = {}
    held: dict[int, tuple[int, ...]] = {}
    for term, scores in enumerate(terms):
        for number, score in scores.items():
            totals[number] = totals.get(number, 0) + score
            held[number] = (*held.get(number, ()), term)
    best = sorted(
        sorted(totals, reverse=True), key=totals.__getitem__, reverse=True
    )  # among equals, the newest
    alike: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for number in best:
        alike[held[number]].append(number)
    return index.numbered(
        list(dict.fromkeys([*islice(_varied(alike, terms), VARIED), *best[:limit]]))[:limit]
    )


def _terms(index: Index, task: str) -> Iterator[tuple[str, str, float]]:
    asked = query.for_task(task)
    words = [f'"{word}"' for word in dict.fromkeys(asked.words + asked.joined)]
    for table, terms, weight in (
        ("words", words, 1),
        ("topics", index.topics_of(words), TOPIC_WEIGHT),
        ("words", [f'"{stem}"*' for stem in dict.fromkeys(asked.stems)], STEM_WEIGHT),
        ("words", [f'"{word}"' for word in asked.others], OTHER_WEIGHT),
    ):
        yield from (
            (table, term, weight) for term in index.rarest(table, terms, int(MAX_SCORED * weight))
        )


def _varied(
    alike: dict[tuple[int, ...], deque[int]], terms: list[dict[int, float]]
) -> Iterator[int]:
    """Take the best entry, fade its terms, and repeat. Entries with the same terms fade alike, so they queue."""
    worth = [1.0] * len(terms)

    def place(held: tuple[int, ...]) -> tuple[float, tuple[int, ...]]:
        return -sum([terms[term][alike[held][0]] * worth[term] for term in held]), held

    waiting = sorted(map(place, alike))
    while waiting:
        # Scores only fall, so one that is still first when brought up to date is the best.
        _, held = now = place(heapq.heappop(waiting)[1])
        if not waiting or now <= waiting[0]:
            yield alike[held].popleft()
            for term in held:
                worth[term] *= FADING
        if alike[held]:
            heapq.heappush(waiting, now)
