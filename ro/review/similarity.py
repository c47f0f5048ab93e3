"""Tells which findings describe the same defect, from their wording alone."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from ro.fts import split_words

# At or above this `likeness`, two findings are one defect in other words.
SAME_DEFECT = 0.3
# Lower, because it is a mean over all pairs of two groups: one chance likeness cannot reach it.
SAME_GROUP = 0.21

NGRAM_LENGTH = 4
# Rarity is judged as if this many unrelated findings were there too. Otherwise, among a few
# findings of one defect, the words that they share would seem too common to count.
ASSUMED_OTHERS = 20


def likeness(first: str, second: str) -> float:
    """Return how alike two texts are, from 0 to 1."""
    ngrams = {text: _ngrams(text) for text in (first, second)}
    rarity = _rarity(list(ngrams.values()))
    return _pair_scores([ngrams[first], ngrams[second]], rarity)[0, 1]


def group_by_defect(texts: Sequence[str], reviewers: Sequence[str]) -> list[list[int]]:
    """Return the indexes of one change's findings in groups, in order of first appearance.

    The two closest groups are joined again and again (average linkage). Two findings of one
    reviewer never are: that tells the same mistake in two places from one in two wordings.
    """
    ngrams = [_ngrams(text) for text in texts]
    # The mean score between two groups, by their numbers, the lower first.
    means = _pair_scores(ngrams, _rarity(ngrams))
    for a, b in combinations(range(len(reviewers)), 2):
        if reviewers[a] == reviewers[b]:
            means[a, b] = -math.inf  # and so is every mean that includes it
    closest = [(-mean, a, b) for (a, b), mean in means.items() if mean >= SAME_GROUP]
    heapq.heapify(closest)

    groups = {index: [index] for index in range(len(texts))}
    joined = len(texts)  # the number of the next group
    while closest:
        _, a, b = heapq.heappop(closest)
        if a not in groups or b not in groups:
            continue
        first = groups.pop(a)
        second = groups.pop(b)
        for other in groups:
            total = len(first) * means[min(a, other), max(a, other)]
            total += len(second) * means[min(b, other), max(b, other)]
            mean = total / (len(first) + len(second))
            means[other, joined] = mean
            if mean >= SAME_GROUP:
                heapq.heappush(closest, (-mean, other, joined))
        groups[joined] = sorted(first + second)
        joined += 1
    return sorted(groups.values())


def _ngrams(text: str) -> frozenset[str]:
    """Return overlapping pieces of each word, so that its forms match with no stemmer."""
    found = set()
    for word in split_words(text):
        padded = f" {word} "
        for start in range(max(1, len(padded) - NGRAM_LENGTH + 1)):
            found.add(padded[start : start + NGRAM_LENGTH])
    return frozenset(found)


def _rarity(texts: Sequence[frozenset[str]]) -> dict[str, float]:
    """Return a weight for each n-gram, which is higher the fewer texts have it."""
    counts = Counter(ngram for ngrams in texts for ngram in ngrams)
    total = len(texts) + ASSUMED_OTHERS
    return {ngram: math.log(1 + total / (count + 1)) for ngram, count in counts.items()}


def _pair_scores(
    texts: Sequence[frozenset[str]], rarity: dict[str, float]
) -> dict[tuple[int, int], float]:
    """Return for each pair the weight of the n-grams that they share, against all of theirs."""

    def weight(ngrams: frozenset[str]) -> float:
        return math.fsum(map(rarity.__getitem__, ngrams))

    own = [weight(ngrams) or 1 for ngrams in texts]
    pairs = combinations(range(len(texts)), 2)
    return {(a, b): weight(texts[a] & texts[b]) / math.sqrt(own[a] * own[b]) for a, b in pairs}
