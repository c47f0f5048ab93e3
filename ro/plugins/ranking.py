"""Ranking skills for a task by the words that they share.

A term is a word's stem. A score is in units of "one rare word in a description", so one threshold
serves 10 skills and 1,000. The weights come from tests/benchmarks/skills.py.
"""

import math
import re
from collections.abc import Container, Mapping
from functools import cache
from typing import NamedTuple

from ro import fts
from ro.plugins.term_index import TermIndex
from ro.plugins.vocabulary import EVERYDAY_WORDS, STOP_WORDS

CONFIDENT = 1.2
NEAR_THE_BEST = 0.7  # the share of the best score that another confident match needs
EVERYDAY_WEIGHT = 0.5
LONE_WORD_WEIGHT = 0.7  # one shared word is often a coincidence
RELATED_WEIGHT = 0.6  # for another word on the same topic

STEM_LETTERS = 6  # so that a clipped word meets its full form
USUAL_TASK_TERMS = 8
UNSEEN_SKILLS = 30  # keeps a word that two of three skills have from counting as a common one
MAX_RANKED = 200
MODEL_MATCHES = 20  # the best ones, which the skills that share no word should resemble
MODEL_TERMS = 40
END_CHARS = 2000  # of a long task, only this much of each end is read

_CODE_LINE = r"""(?m)^(?:[ \t]++(?![-*] )|[#@]|//|\"{3}|(?:from \S+ )?import )"""
_ASSIGNMENT = r"\b(?:set|rename|change|switch|flip) (?:the )?(\S+) (?:\w+ )?(?:to|from) "


class ExtractedTerms(NamedTuple):
    name_terms: str
    description_terms: str


class SkillMatch(NamedTuple):
    name: str
    words: list[str]  # those of the task that it shares, the weightiest first


class _TaskWord(NamedTuple):
    word: str
    weight: float
    is_everyday: bool


def extract_terms(name: str, description: str) -> ExtractedTerms:
    name_words = _split_keywords(name)
    description_words = _split_keywords(description)
    terms = _map_to_terms(name_words + description_words)
    return ExtractedTerms(
        name_terms=" ".join(terms[word] for word in name_words),
        description_terms=" ".join(terms[word] for word in description_words),
    )


class SkillRanking:
    """How well each of some skills matches one task."""

    def __init__(self, task: str, skills: TermIndex) -> None:
        self._skills = skills
        self._task_terms = _weigh_task_terms(task)
        self._term_scores = self._score({t: word.weight for t, word in self._task_terms.items()})

    def list_confident(self, loaded: Container[str] = ()) -> list[SkillMatch]:
        """Return the skills that are worth loading besides the `loaded` ones, best first."""
        scores = {
            name: _add_up(parts)
            for name, parts in self._term_scores.items()
            if name not in loaded and not all(self._task_terms[term].is_everyday for term in parts)
        }
        best = max(scores.values(), default=0)
        if best < CONFIDENT:
            return []
        matches = []
        for name in _best_first(scores):
            if scores[name] >= NEAR_THE_BEST * best:
                terms = _best_first(self._term_scores[name])
                matches.append(SkillMatch(name, [self._task_terms[term].word for term in terms]))
        return matches

    def list_plausible(self) -> list[str]:
        """Return the skills that share words or topics with the task, then those like them."""
        scores = {name: _add_up(parts) for name, parts in self._term_scores.items()}
        for name, parts in self._score(_weigh_related_terms(self._task_terms)).items():
            scores[name] = scores.get(name, 0) + _add_up(parts)
        ranked = _best_first(scores)
        if 0 < len(ranked) < MAX_RANKED:
            models = {name: scores[name] for name in ranked[:MODEL_MATCHES]}
            ranked += [name for name in self._list_alike(models) if name not in scores]
        return ranked[:MAX_RANKED]

    def _list_alike(self, models: Mapping[str, float]) -> list[str]:
        """Return the skills that have the typical terms of these ones, the most alike first."""
        sums: dict[str, float] = {}
        for name, score in models.items():
            for term in self._skills.list_terms(name):
                sums[term] = sums.get(term, 0) + score
        weights = {}
        for term, total in sums.items():
            count = self._skills.count(term)
            if count > 1:
                weights[term] = total * _rate_rarity(count, self._skills.size)
        likeness: dict[str, float] = {}
        for term in _best_first(weights)[:MODEL_TERMS]:
            for name, strength in self._skills.find(term).items():
                likeness[name] = likeness.get(name, 0) + weights[term] * strength
        return _best_first(likeness)

    def _score(self, wanted: Mapping[str, float]) -> dict[str, dict[str, float]]:
        """Return, for each skill with some of these weighted terms, what each adds to its score."""
        scores: dict[str, dict[str, float]] = {}
        for term, weight in wanted.items():
            strengths = self._skills.find(term)
            if strengths:
                weight *= _rate_rarity(len(strengths), self._skills.size)
            for name, strength in strengths.items():
                scores.setdefault(name, {})[term] = weight * strength
        return scores


@cache
def _rate_rarity(count: int, skill_count: int) -> float:
    """Rate a term that `count` of the skills have: the fewer, the more it weighs."""
    total = skill_count + UNSEEN_SKILLS
    return math.log(total / count) / math.log(total)


def _best_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(sorted(scores), key=scores.__getitem__, reverse=True)


def _add_up(parts: Mapping[str, float]) -> float:
    return sum(parts.values()) * (LONE_WORD_WEIGHT if len(parts) == 1 else 1)


def _weigh_task_terms(task: str) -> dict[str, _TaskWord]:
    """Return the task's terms. In a long text some match by chance, so each counts for less."""
    passages = [set(_split_keywords(text)) for text in _find_request_passages(task)]
    everyday_words = fts.parse_word_list(EVERYDAY_WORDS)
    variables = _find_variables(task)
    task_terms: dict[str, _TaskWord] = {}
    for word, term in _map_to_terms(sorted(set().union(*passages))).items():
        shortest_passage = min(len(passage) for passage in passages if word in passage)
        weight = min(1, USUAL_TASK_TERMS / shortest_passage)
        is_everyday = word in variables or not everyday_words.isdisjoint(_guess_base_forms(word))
        if is_everyday:
            weight *= EVERYDAY_WEIGHT
        if term not in task_terms or weight > task_terms[term].weight:
            task_terms[term] = _TaskWord(word, weight, is_everyday)
    return task_terms


def _weigh_related_terms(task_terms: Mapping[str, _TaskWord]) -> dict[str, float]:
    """Return the other terms of the task's topics, weighted by the word that leads to each."""
    leads: dict[str, float] = {}
    for task_word in task_terms.values():
        leads |= dict.fromkeys(_guess_base_forms(task_word.word), task_word.weight)
    related: dict[str, float] = {}
    for line in fts.read_topics():
        words = line.replace("-", "").split()
        shared = leads.keys() & words
        if shared:
            related |= dict.fromkeys(words, RELATED_WEIGHT * max(leads[word] for word in shared))
    terms = _map_to_terms(sorted(related.keys() - fts.parse_word_list(EVERYDAY_WORDS)))
    return {term: related[word] for word, term in terms.items() if term not in task_terms}


def _find_request_passages(task: str) -> list[str]:
    """Return the whole task, and each of its ends unless that is code.

    The request stands before or after whatever was pasted.
    """
    task = task.strip("\n").rstrip()
    start = task[:END_CHARS]
    end = task[-END_CHARS:]
    whole = task if len(task) <= 2 * END_CHARS else f"{start}\n{end}"
    if "\n" not in task:
        return [whole, _first_sentence(start)]
    passages = [whole]
    # A Markdown title would otherwise be taken for a comment.
    first_line = re.sub(r"\A#+ (?=.*\n\n)", "", start).partition("\n")[0]
    if _is_prose(first_line):
        passages.append(_first_sentence(first_line))
    last_paragraph = re.split(r"\n\s*\n|```", end)[-1]
    last_line = end.rpartition("\n")[2]
    if _is_prose(last_paragraph):
        passages.append(last_paragraph)
    elif _is_prose(last_line):
        passages.append(last_line)
    return passages


def _first_sentence(text: str) -> str:
    return re.split(r"[.?!]\s", text, maxsplit=1)[0]


def _is_prose(text: str) -> bool:
    """Whether this is neither empty nor code, which is indented, commented or thick with signs."""
    bare = re.sub(r"`[^`\n]*`", "word", text).removesuffix(":")
    if not text or re.search(_CODE_LINE, bare):
        return False
    sign_count = sum(map(bare.count, "()[]{}=_;:<>"))
    return 2 * sign_count <= len(bare.split())


def _find_variables(task: str) -> list[str]:
    """Return the words that name a thing to edit and not a subject, as in "set debug to false"."""
    start = task[:END_CHARS].lower()
    if " to " not in start and " from " not in start:  # the pattern takes time to compile
        return []
    return _split_keywords(" ".join(re.findall(_ASSIGNMENT, start)))


def _split_keywords(text: str) -> list[str]:
    stop_words = fts.parse_word_list(STOP_WORDS)
    # Lower case first, or `TypeScript` would be two words and `typescript` one.
    words = fts.split_words(text.lower())
    return [word for word in words if word not in stop_words and not word.isdigit()]


def _guess_base_forms(word: str) -> list[str]:
    """Return the word, and what it might be without an ending of plural, tense or comparison."""
    forms = [word]
    for ending in ("s", "es", "ed", "ing", "er"):
        if word.endswith(ending):
            base = word.removesuffix(ending)
            forms += [base, f"{base}e"]
            if base.endswith("i"):
                forms.append(f"{base[:-1]}y")
    return forms


def _map_to_terms(words: list[str]) -> dict[str, str]:
    return {word: stem[:STEM_LETTERS] for word, stem in fts.stem_words(words).items()}
