"""Ranking memory entries for a task or a search, and picking those that fit a budget."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ro import fts
from ro.memory.entries import MemoryEntry, count_bytes
from ro.memory.index import MemoryIndex, SearchTable

# In a long task, such as a pasted log, the request stands at the start or at the end.
REQUEST_CHARS = 400
MAX_TASK_CHARS = 32_000
MAX_WORDS = 300

MAX_SCORED = 1500  # matches of one kind; past it, the commonest terms are dropped
DIVERSE_ENTRIES = 60  # the rest follow by their score alone

# How much a match counts, beside one on a word of the request.
TOPIC_WEIGHT = 1.0
PREFIX_WEIGHT = 0.4
OTHER_WEIGHT = 0.3
# What a term is still worth after each entry that has it, so that one side of a task cannot take
# the whole budget.
TERM_DECAY = 0.85

SMALL_ENTRY_BYTES = 40
BEST_MATCHES = 5
CONTEXT_SHARE = 0.25  # of the budget, for memory/context.md

_STOP_WORDS = """
a about after all also an and any are as at be been before but by can could did do does for from get
go had has have how i if in into is it its just let make me more my need new no not of on one only
or our out please s should so some t than that the their them then there these they this to too up
us use was we were what when where which who why will with would you your
add fix change update implement create write
"""

# The terms that an entry has, as positions in the list of the task's terms.
_TermSet = tuple[int, ...]


class SelectedEntries(NamedTuple):
    entries: set[MemoryEntry]
    matches: list[MemoryEntry]  # all that match the task, taken or not, best first


class _MemoryQuery(NamedTuple):
    """What to look for in the memory, given a task."""

    words: list[str]  # of the request
    compounds: list[str]  # its neighbouring words joined: "time zone", "sign in"
    prefixes: list[str]  # to match longer forms, and the endings of other languages
    others: list[str]  # the words in the rest of a long task


def search_entries(index: MemoryIndex, text: str, limit: int) -> list[MemoryEntry]:
    """Answer a person's search: the best matches for its words, then any inside a longer word."""
    words = fts.split_words(text)[:MAX_WORDS]
    keywords = _drop_stop_words(words) or words
    found = index.find_by_words([*keywords, "".join(words)], limit)
    literal = text.strip().encode(errors="replace").decode()
    if literal:
        found += index.find_by_substring(literal, limit)
    return list(dict.fromkeys(found))[:limit]


def select_entries(index: MemoryIndex, task: str, budget: int) -> SelectedEntries:
    """Pick the entries for a task from a memory that is larger than `budget` bytes.

    The project's present state bears on every task, so it follows the very best matches. Room
    that the other matches leave goes to the newest entries.
    """
    packer = _EntryPacker(budget)
    limit = budget // SMALL_ENTRY_BYTES
    matches = _rank_entries(index, task, limit)
    packer.pack(matches[:BEST_MATCHES])
    for file in index.count_by_file():
        if file.lower().endswith("memory/context.md"):
            reserve = max(packer.bytes_left - int(budget * CONTEXT_SHARE), 0)
            packer.pack(index.list_in_file(file, limit), reserve)
    packer.pack(matches)
    if packer.bytes_left >= SMALL_ENTRY_BYTES:
        packer.pack(index.list_newest(limit, packer.bytes_left))
    return SelectedEntries(packer.packed, matches)


class _EntryPacker:
    """Fills a budget of bytes with entries, counting each file's name and heading once."""

    def __init__(self, budget: int) -> None:
        self.bytes_left = budget
        self.packed: set[MemoryEntry] = set()
        self._files: set[str] = set()
        self._headings: set[tuple[str, str]] = set()

    def pack(self, entries: Iterable[MemoryEntry], reserve: int = 0) -> None:
        """Take each entry that fits with `reserve` bytes to spare."""
        for entry in entries:
            if len(entry.text) > self.bytes_left or entry in self.packed:
                continue
            cost = count_bytes(entry.text) + 2
            if entry.file not in self._files:
                cost += count_bytes(entry.file) + 20  # the prompt names each file
            if (entry.file, entry.headings) not in self._headings:
                cost += count_bytes(entry.headings) + entry.headings.count("\n") + 2
            if cost <= self.bytes_left - reserve:
                self.bytes_left -= cost
                self.packed.add(entry)
                self._files.add(entry.file)
                self._headings.add((entry.file, entry.headings))


def _rank_entries(index: MemoryIndex, task: str, limit: int) -> list[MemoryEntry]:
    """Return the entries that share words or topics with a task, best first."""
    term_scores = _score_terms(index, _build_query(task))
    totals: dict[int, float] = {}
    terms_by_entry: dict[int, _TermSet] = {}
    for term, scores in enumerate(term_scores):
        alone = (term,)
        for entry_id, score in scores.items():
            if entry_id in totals:
                totals[entry_id] += score
                terms_by_entry[entry_id] += alone
            else:
                totals[entry_id] = score
                terms_by_entry[entry_id] = alone
    # The sort is stable, so among equal scores the newest entry stays first.
    newest_first = sorted(totals, reverse=True)
    best_first = sorted(newest_first, key=totals.__getitem__, reverse=True)
    queues: dict[_TermSet, deque[int]] = defaultdict(deque)
    for entry_id in best_first:
        queues[terms_by_entry[entry_id]].append(entry_id)
    diverse = islice(_diversify(queues, term_scores), DIVERSE_ENTRIES)
    entry_ids = list(dict.fromkeys([*diverse, *best_first[:limit]]))
    return index.list_by_ids(entry_ids[:limit])


def _score_terms(index: MemoryIndex, query: _MemoryQuery) -> list[dict[int, float]]:
    """Return, for each term of the query, the scores of the entries that have it."""

    def score(table: SearchTable, terms: list[str], weight: float) -> list[dict[int, float]]:
        rarest = index.keep_rarest(table, terms, int(MAX_SCORED * weight))
        return [index.score_term(table, term, weight) for term in rarest]

    words = query.words + query.compounds
    prefixes = [f"{phrase}*" for phrase in fts.quote_terms(query.prefixes)]
    return [
        *score("words", fts.quote_terms(words), 1),
        *score("topics", index.find_topics(words), TOPIC_WEIGHT),
        *score("words", prefixes, PREFIX_WEIGHT),
        *score("words", fts.quote_terms(query.others), OTHER_WEIGHT),
    ]


def _diversify(
    queues: dict[_TermSet, deque[int]], term_scores: list[dict[int, float]]
) -> Iterator[int]:
    """Yield the best entry's id, lower the weights of its terms, and repeat.

    Entries with the same terms lose weight alike, so they queue and only the first competes.
    """
    weights = [1.0] * len(term_scores)

    def heap_item(terms: _TermSet) -> tuple[float, _TermSet]:
        entry_id = queues[terms][0]
        score = sum([term_scores[term][entry_id] * weights[term] for term in terms])
        return -score, terms

    heap = sorted(map(heap_item, queues))
    while heap:
        _, terms = heapq.heappop(heap)
        current = heap_item(terms)
        # Scores only fall, so one that is still first when brought up to date is the best.
        if not heap or current <= heap[0]:
            yield queues[terms].popleft()
            for term in terms:
                weights[term] *= TERM_DECAY
        if queues[terms]:
            heapq.heappush(heap, current)


def _build_query(task: str) -> _MemoryQuery:
    request = fts.split_words(_keep_ends(task, REQUEST_CHARS))
    words = _drop_stop_words(request)
    pairs = [first + second for first, second in pairwise(request)]
    return _MemoryQuery(
        words=words,
        compounds=[pair for pair in pairs if pair.isascii()],
        prefixes=[_cut_ending(word) for word in words if len(word) > 4 and word.isalpha()],
        others=_find_other_words(task, words),
    )


def _cut_ending(word: str) -> str:
    shortest = 6 if word.isascii() else 4
    return word[: max(shortest, len(word) - 3)]


def _find_other_words(task: str, request_words: list[str]) -> list[str]:
    if len(task) <= 2 * REQUEST_CHARS:
        return []
    words = _drop_stop_words(fts.split_words(_keep_ends(task, MAX_TASK_CHARS // 2)))
    others = [word for word in words if not word.isdigit() and word not in request_words]
    if len(others) > MAX_WORDS:
        others.sort(key=_informativeness, reverse=True)
    return others[:MAX_WORDS]


def _informativeness(word: str) -> int:
    """Rate a word: longer ones say more, and ids or hashes nothing."""
    return min(len(word), 12) if word.isalpha() else 0


def _drop_stop_words(words: list[str]) -> list[str]:
    """Return each word once, without those that any task has."""
    stop_words = fts.parse_word_list(_STOP_WORDS)
    return [word for word in dict.fromkeys(words) if word not in stop_words]


def _keep_ends(text: str, chars: int) -> str:
    if len(text) <= 2 * chars:
        return text
    return f"{text[:chars]}\n{text[-chars:]}"
