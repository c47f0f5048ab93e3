"""How well each skill fits a task, from the words that they share."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ro import search


class Match(NamedTuple):
    name: str
    score: float
    confident: bool
    shared: list[str]  # the task's words that it matched


def terms_of(name: str, description: str) -> tuple[str, str]:
    return search.indexable(name), search.indexable(f"{name} {description}")


def rank(task: str, skills: Mapping[str, tuple[str, str]]) -> list[Match]:
    """The plausible skills, best first. `skills` holds what `terms_of` gave for each."""
    asked = {word for word in search.words(task) if len(word) > 2}
    shared = {name: asked.intersection(terms.split()) for name, (_, terms) in skills.items()}
    holders = Counter(word for words in shared.values() for word in words)
    matches = []
    for name, words in shared.items():
        if words:
            score = sum(math.log(1 + len(skills) / holders[word]) for word in words)
            named = words.intersection(skills[name][0].split())
            matches.append(Match(name, score, len(words) > 1 and bool(named), sorted(words)))
    return sorted(matches, key=lambda match: -match.score)
