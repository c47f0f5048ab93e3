"""Ranking skills for a task by the words that they share.

A term is a word's stem. A score is in units of "one rare word in a description", so one threshold
serves 10 skills and 1,000. The weights come from tests/benchmarks/skills.py.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ro import fts
from ro.plugins.vocabulary import EVERYDAY_WORDS, STOP_WORDS

CONFIDENT = 1.2
PLAUSIBLE = 0.2
NEAR_THE_BEST = 0.7  # the share of the best score that another confident match needs
EVERYDAY_WEIGHT = 0.5
LONE_WORD_WEIGHT = 0.7  # one shared word is often a coincidence
RELATED_WEIGHT = 0.6  # for another word on the same topic
COVERED_WEIGHT = 0.7  # for each better match that has the word already
MENTION_WEIGHTS = (0, 1, 1.3, 1.6)  # by how often a description has the term

STEM_LETTERS = 6  # so that a clipped word meets its full form
USUAL_TASK_TERMS = 8
USUAL_DESCRIPTION_TERMS = 25
UNSEEN_SKILLS = 30  # keeps a word that two of three skills have from counting as a common one
MAX_MATCHES = 80
END_CHARS = 2000  # of a long task, only this much of each end is read

_CODE_LINE = r"""(?m)^(?:[ \t]++(?![-*] )|[#@]|//|\"{3}|(?:from \S+ )?import )"""
_ASSIGNMENT = r"\b(?:set|rename|change|switch|flip) (?:the )?(\S+) (?:\w+ )?(?:to|from) "


class SkillTerms(NamedTuple):
    """The terms of a skill's name and description, joined by spaces so that they cache well."""

    name: str
    description: str


class SkillMatch(NamedTuple):
    name: str
    confident: bool
    words: list[str]  # those of the task that it shares, the weightiest first


class _TaskWord(NamedTuple):
    word: str
    weight: float
    is_everyday: bool


def extract_terms(name: str, description: str) -> SkillTerms:
    name_words = _split_keywords(name)
    description_words = _split_keywords(description)
    terms = _map_to_terms(name_words + description_words)
    return SkillTerms(
        name=" ".join(terms[word] for word in name_words),
        description=" ".join(terms[word] for word in description_words),
    )


def rank_skills(task: str, skills: Mapping[str, SkillTerms]) -> Iterator[SkillMatch]:
    """Yield the confident matches, the plausible ones, and last those that share only a topic.

    Each group comes best first, and is worked out only if the caller reads that far.
    """
    task_terms = _weigh_task_terms(task)
    unmatched = set(skills)
    for match in _match_by_words(task_terms, skills):
        unmatched.remove(match.name)
        yield match
    if unmatched:
        for match in _match_by_topics(task_terms, skills):
            if match.name in unmatched:
                yield match


def _match_by_words(
    task_terms: Mapping[str, _TaskWord], skills: Mapping[str, SkillTerms]
) -> Iterator[SkillMatch]:
    term_scores = _score_shared_terms(task_terms, skills)
    scores = {name: sum(parts.values()) for name, parts in term_scores.items()}
    best_first = sorted(scores, key=lambda name: -scores[name])
    waiting = [name for name in best_first if scores[name] >= PLAUSIBLE][:MAX_MATCHES]
    covered: Counter[str] = Counter()

    def shares_a_subject(name: str) -> bool:
        return not all(task_terms[term].is_everyday for term in term_scores[name])

    def novelty(name: str) -> float:
        """Discount the terms that earlier matches have, so that the task's others get a turn."""
        parts = term_scores[name]
        return sum(part * COVERED_WEIGHT ** covered[term] for term, part in parts.items())

    def take(name: str, confident: bool) -> SkillMatch:
        parts = term_scores[name]
        terms = sorted(parts, key=lambda term: (-parts[term], term))
        waiting.remove(name)
        covered.update(terms)
        return SkillMatch(name, confident, [task_terms[term].word for term in terms])

    specific = list(filter(shares_a_subject, waiting))
    if specific and scores[specific[0]] >= CONFIDENT:
        threshold = NEAR_THE_BEST * scores[specific[0]]
        for name in specific:
            if scores[name] >= threshold:
                yield take(name, confident=True)
    while waiting:
        yield take(max(waiting, key=novelty), confident=False)


def _match_by_topics(
    task_terms: Mapping[str, _TaskWord], skills: Mapping[str, SkillTerms]
) -> Iterator[SkillMatch]:
    related = _find_related_terms(task_terms)
    if not related:
        return
    term_scores = _score_shared_terms(related, skills)
    for name in sorted(term_scores, key=lambda name: -sum(term_scores[name].values())):
        if max(term_scores[name].values()) >= PLAUSIBLE:
            words = dict.fromkeys(related[term].word for term in term_scores[name])
            yield SkillMatch(name, confident=False, words=list(words))


def _score_shared_terms(
    task_terms: Mapping[str, _TaskWord], skills: Mapping[str, SkillTerms]
) -> dict[str, dict[str, float]]:
    """Return, for each skill that shares terms with the task, what each adds to its score."""
    wanted = set(task_terms)
    strengths = {}
    for name, terms in skills.items():
        in_name = terms.name.split()
        in_description = terms.description.split()
        shared = wanted.intersection(in_name + in_description)
        if shared:
            strengths[name] = {
                term: _measure_strength(term, in_name, in_description) for term in sorted(shared)
            }
    # The fewer skills have a term, the more it weighs.
    skill_counts = Counter(term for by_term in strengths.values() for term in by_term)
    total = len(skills) + UNSEEN_SKILLS
    weights = {
        term: task_terms[term].weight * math.log(total / count) / math.log(total)
        for term, count in skill_counts.items()
    }
    scores = {}
    for name, by_term in strengths.items():
        factor = LONE_WORD_WEIGHT if len(by_term) == 1 else 1
        scores[name] = {term: weights[term] * factor * by_term[term] for term in by_term}
    return scores


def _measure_strength(term: str, in_name: list[str], in_description: list[str]) -> float:
    """Rate how much a skill is about a term. In a long description, a mention says less."""
    wordiness = (1 + max(len(in_description) / USUAL_DESCRIPTION_TERMS, 0.5)) / 2
    mentions = min(in_description.count(term), len(MENTION_WEIGHTS) - 1)
    strength = MENTION_WEIGHTS[mentions] / wordiness
    if term in in_name:
        strength += 1
    return strength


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


def _find_related_terms(task_terms: Mapping[str, _TaskWord]) -> dict[str, _TaskWord]:
    """Return the other terms of the task's topics, each with the task's word that leads to it."""
    by_base_form: dict[str, _TaskWord] = {}
    for task_word in task_terms.values():
        if not task_word.is_everyday:
            by_base_form |= dict.fromkeys(_guess_base_forms(task_word.word), task_word)
    related: dict[str, _TaskWord] = {}
    for line in fts.read_topics():
        words = line.replace("-", "").split()
        leads = [by_base_form[word] for word in words if word in by_base_form]
        if leads:
            lead = max(leads, key=lambda task_word: task_word.weight)
            related |= dict.fromkeys(words, lead._replace(weight=lead.weight * RELATED_WEIGHT))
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
    return _split_keywords(" ".join(re.findall(_ASSIGNMENT, task[:END_CHARS].lower())))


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
