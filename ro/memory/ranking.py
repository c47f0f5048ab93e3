"""Ordering entries by how much they bear on a task."""

import heapq
from collections import defaultdict
from collections.abc import Iterator

from ro.memory import query
from ro.memory.entries import Entry
from ro.memory.index import Index

MAX_SCORED = 3000  # matches of one kind; past it, the commonest terms are dropped
VARIED = 60  # entries; the rest follow by their score alone

# How much a match counts, beside one on a word of the request.
TOPIC_WEIGHT = 1.0
STEM_WEIGHT = 0.4
OTHER_WEIGHT = 0.3
# What a term is still worth after each entry that has it, so that one side of a task cannot take the whole budget.
FADING = 0.85


def ranked(index: Index, task: str, limit: int) -> list[Entry]:
    """The entries that share words or subjects with a task, best first."""
    scores: dict[int, dict[str, float]] = defaultdict(dict)
    for table, term, weight in _terms(index, task):
        for number, score in index.scores(table, term):
            scores[number][term] = weight * score
    return index.numbered(_varied(scores)[:limit])


def _terms(index: Index, task: str) -> Iterator[tuple[str, str, float]]:
    asked = query.for_task(task)
    words = [f'"{word}"' for word in dict.fromkeys(asked.words + asked.joined)]
    for table, terms, weight in (
        ("words", words, 1),
        ("topics", index.topics_of(words), TOPIC_WEIGHT),
        ("words", [f'"{stem}"*' for stem in dict.fromkeys(asked.stems)], STEM_WEIGHT),
        ("words", [f'"{word}"' for word in asked.others], OTHER_WEIGHT),
    ):
        yield from ((table, term, weight) for term in index.rarest(table, terms, int(MAX_SCORED * weight)))


def _varied(scores: dict[int, dict[str, float]]) -> list[int]:
    # Negated, so that the heap gives the best first and, among equals, the newest.
    waiting = [(-sum(terms.values()), -number) for number, terms in scores.items()]
    heapq.heapify(waiting)
    worth: dict[str, float] = defaultdict(lambda: 1)
    order: list[int] = []
    for _ in range(20 * VARIED):
        if not waiting or len(order) == VARIED:
            break
        number = -heapq.heappop(waiting)[1]
        now = (-sum(score * worth[term] for term, score in scores[number].items()), -number)
        if waiting and now > waiting[0]:
            heapq.heappush(waiting, now)
        else:
            order.append(number)
            worth.update({term: worth[term] * FADING for term in scores[number]})
    return order + [-number for _, number in sorted(waiting)]
