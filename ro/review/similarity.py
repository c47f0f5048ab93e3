"""Tell which findings describe the same defect, from their wording alone."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from ro.fts import split_words

# At or above this, `similar` takes two findings for one defect in other words.
SAME_DEFECT = 0.3
# Lower, because it is a mean over all pairs of two groups: one chance likeness cannot reach it.
SAME_GROUP = 0.21

PIECE = 4
# Rarity is judged as if this many unrelated findings were there too. Otherwise, among a few
# findings of one defect, the words that they share would seem too common to count.
UNSEEN = 20


def similar(a: str, b: str, among: Sequence[str] = ()) -> float:
    """From 0 to 1; compare with `SAME_DEFECT`. Wording that is common `among` other findings counts less."""
    pieces = {text: _pieces(text) for text in (a, b, *among)}
    return _likenesses([pieces[a], pieces[b]], _rarity(list(pieces.values())))[0, 1]


def groups(texts: Sequence[str], reviewers: Sequence[str] = ()) -> list[list[int]]:
    """The indexes of the findings of one change, grouped by defect, in order of first appearance.

    Give `reviewers`, one for each text, wherever they are known. Two findings of one reviewer are then never
    merged: that is what tells the same mistake in two places from one mistake in two wordings.
    """
    pieces = [_pieces(text) for text in texts]
    members = {index: [index] for index in range(len(texts))}
    means = _likenesses(pieces, _rarity(pieces))
    for (a, one), (b, another) in combinations(enumerate(reviewers), 2):
        if one == another:
            means[a, b] = -math.inf  # and so is every mean that includes it
    closest = [(-mean, a, b) for (a, b), mean in means.items() if mean >= SAME_GROUP]
    heapq.heapify(closest)
    new = len(texts)
    while closest:
        _, a, b = heapq.heappop(closest)
        if a not in members or b not in members:
            continue
        first, second = members.pop(a), members.pop(b)
        for other in members:
            total = (
                len(first) * means[min(a, other), max(a, other)]
                + len(second) * means[min(b, other), max(b, other)]
            )
            means[other, new] = mean = total / (len(first) + len(second))
            if mean >= SAME_GROUP:
                heapq.heappush(closest, (-mean, other, new))
        members[new] = sorted(first + second)
        new += 1
    return sorted(members.values())


def _pieces(text: str) -> frozenset[str]:
    """Overlapping pieces of each word, so that its forms match in any language without a stemmer."""
    padded = [f" {word} " for word in split_words(text)]
    return frozenset(
        word[at : at + PIECE] for word in padded for at in range(max(1, len(word) - PIECE + 1))
    )


def _rarity(findings: Sequence[frozenset[str]]) -> dict[str, float]:
    counts = Counter(piece for pieces in findings for piece in pieces)
    return {
        piece: math.log(1 + (len(findings) + UNSEEN) / (count + 1))
        for piece, count in counts.items()
    }


def _likenesses(
    findings: Sequence[frozenset[str]], rarity: dict[str, float]
) -> dict[tuple[int, int], float]:
    """For each pair, the weight of the pieces that they share, against the weight that they have."""

    def weight(pieces: frozenset[str]) -> float:
        return math.fsum(map(rarity.__getitem__, pieces))

    own = [weight(pieces) or 1 for pieces in findings]
    pairs = combinations(range(len(findings)), 2)
    return {
        (a, b): weight(findings[a] & findings[b]) / math.sqrt(own[a] * own[b]) for a, b in pairs
    }
