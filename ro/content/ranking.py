"""How well each skill fits a task, from the words that they share.

A score is evidence in units of "one rare word in a description", so one threshold serves 10 skills and 1,000.
The weights come from tests/benchmarks/skills.py.
"""

import contextlib
import math
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from ro import search
from ro.content import vocabulary, wording

CONFIDENT = 1.2
PLAUSIBLE = 0.2
NEAR_THE_BEST = 0.7  # the share of the best score that another confident match needs
EVERYDAY_WEIGHT = 0.5
LONE_WORD_WEIGHT = 0.7  # one shared word is often a coincidence
RELATED_WEIGHT = 0.6  # for another word on the same subject
COVERED_WEIGHT = 0.7  # for each better match that has the word already

STEM_LETTERS = 6  # so that a clipped word meets its full form
USUAL_TASK_TERMS = 8
USUAL_DESCRIPTION_TERMS = 25
UNSEEN_SKILLS = 30  # keeps a word that two of three skills have from counting as a common one
MOST_MATCHES = 80


class Match(NamedTuple):
    name: str
    confident: bool
    words: list[str]  # those of the task that it shares, the weightiest first


class _Asked(NamedTuple):
    word: str
    weight: float
    everyday: bool


def terms_of(name: str, description: str) -> tuple[str, str]:
    """What `rank` needs of a skill, in a form that can be stored."""
    name_words, words = _words(name), _words(description)
    stems = _stems([*name_words, *words])
    return " ".join(stems[word] for word in name_words), " ".join(stems[word] for word in words)


def rank(task: str, skills: Mapping[str, tuple[str, str]]) -> Iterator[Match]:
    """The confident matches, the plausible ones, and last those that share only a subject; each best first."""
    asked, others = _asked(task), dict(skills)
    for match in _by_words(asked, skills):
        del others[match.name]
        yield match
    if others and (related := _related(asked)):
        evidence = {
            name: parts for name, parts in _evidence(related, skills).items() if name in others
        }
        for name in sorted(evidence, key=lambda name: -sum(evidence[name].values())):
            if max(evidence[name].values()) >= PLAUSIBLE:
                yield Match(
                    name, False, list(dict.fromkeys(related[term].word for term in evidence[name]))
                )


def _by_words(
    asked: Mapping[str, _Asked], skills: Mapping[str, tuple[str, str]]
) -> Iterator[Match]:
    evidence = _evidence(asked, skills)
    scores = {name: sum(parts.values()) for name, parts in evidence.items()}
    waiting = [
        name for name in sorted(scores, key=lambda name: -scores[name]) if scores[name] >= PLAUSIBLE
    ]
    del waiting[MOST_MATCHES:]
    on_a_subject = [
        name for name in waiting if not all(asked[term].everyday for term in evidence[name])
    ]
    best = scores[on_a_subject[0]] if on_a_subject else 0
    confident = [
        name for name in on_a_subject if best >= CONFIDENT and scores[name] >= NEAR_THE_BEST * best
    ]
    covered: Counter[str] = Counter()

    def novelty(name: str) -> float:
        """Five skills that share the same word are one guess. The other words of the task get a turn."""
        return sum(part * COVERED_WEIGHT ** covered[term] for term, part in evidence[name].items())

    while waiting:
        is_confident = bool(confident)
        name = confident.pop(0) if confident else max(waiting, key=novelty)
        waiting.remove(name)
        terms = sorted(evidence[name], key=lambda term: (-evidence[name][term], term))
        covered.update(terms)
        yield Match(name, is_confident, [asked[term].word for term in terms])


def _evidence(
    asked: Mapping[str, _Asked], skills: Mapping[str, tuple[str, str]]
) -> dict[str, dict[str, float]]:
    """For each skill that shares terms with the task, what each of them adds to its score."""
    wanted, strengths = set(asked), {}
    for name, (name_terms, description_terms) in skills.items():
        named, described = name_terms.split(), description_terms.split()
        if shared := wanted.intersection(named + described):
            wordiness = (1 + max(len(described) / USUAL_DESCRIPTION_TERMS, 0.5)) / 2
            mentions = (0, 1, 1.3, 1.6)
            strengths[name] = {
                term: (term in named) + mentions[min(described.count(term), 3)] / wordiness
                for term in sorted(shared)
            }
    holders = Counter(term for terms in strengths.values() for term in terms)
    total = len(skills) + UNSEEN_SKILLS
    worth = {
        term: asked[term].weight * math.log(total / count) / math.log(total)
        for term, count in holders.items()
    }
    return {
        name: {
            term: worth[term] * (LONE_WORD_WEIGHT if len(terms) == 1 else 1) * terms[term]
            for term in terms
        }
        for name, terms in strengths.items()
    }


def _asked(task: str) -> dict[str, _Asked]:
    """The task's terms. In a long text some match by chance, so each counts for less."""
    passages = [set(_words(text)) for text in wording.passages(task)]
    everyday, variables = _vocabulary(vocabulary.EVERYDAY), _words(wording.variables(task))
    asked: dict[str, _Asked] = {}
    for word, term in _stems(sorted(set().union(*passages))).items():
        length = min(len(passage) for passage in passages if word in passage)
        is_everyday = word in variables or not everyday.isdisjoint(_plain_forms(word))
        weight = (EVERYDAY_WEIGHT if is_everyday else 1) * min(1, USUAL_TASK_TERMS / length)
        if term not in asked or weight > asked[term].weight:
            asked[term] = _Asked(word, weight, is_everyday)
    return asked


def _related(asked: Mapping[str, _Asked]) -> dict[str, _Asked]:
    """The other words on the task's subjects, each with the word of the task that leads to it."""
    forms = {
        form: each
        for each in asked.values()
        if not each.everyday
        for form in _plain_forms(each.word)
    }
    related: dict[str, _Asked] = {}
    for line in search.topics():
        words = line.replace("-", "").split()
        if leads := [forms[word] for word in words if word in forms]:
            lead = max(leads, key=lambda each: each.weight)
            related |= dict.fromkeys(words, lead._replace(weight=lead.weight * RELATED_WEIGHT))
    stems = _stems(sorted(related.keys() - _vocabulary(vocabulary.EVERYDAY)))
    return {term: related[word] for word, term in stems.items() if term not in asked}


def _words(text: str) -> list[str]:
    # Lower case first, or `TypeScript` would be two words and `typescript` one.
    empty = _vocabulary(vocabulary.EMPTY)
    return [word for word in search.words(text.lower()) if word not in empty and not word.isdigit()]


def _plain_forms(word: str) -> list[str]:
    """The word, and what it might be without an ending of the plural, tense or comparison."""
    bases = [
        word.removesuffix(ending)
        for ending in ("s", "es", "ed", "ing", "er")
        if word.endswith(ending)
    ]
    return [
        word,
        *bases,
        *(f"{base}e" for base in bases),
        *(f"{base[:-1]}y" for base in bases if base.endswith("i")),
    ]


def _stems(words: list[str]) -> dict[str, str]:
    """By SQLite's Porter stemmer."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE words USING fts5(word, tokenize = {search.TOKENIZER})")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(words))
        stems = dict(db.execute("SELECT doc, CAST(term AS BLOB) FROM stems WHERE term NOT NULL"))
    return {
        word: (stems.get(at, b"").decode(errors="ignore") or word)[:STEM_LETTERS]
        for at, word in enumerate(words)
    }


@cache
def _vocabulary(listed: str) -> frozenset[str]:
    return frozenset(listed.split())
