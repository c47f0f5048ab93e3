"""Which skills have each term, and how strongly. It is cached, so a task reads only its terms."""

import contextlib
import json
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from ro import __version__, files
from ro.errors import RoError

FORMAT = f"{__version__}/1"  # raise the number when a strength is worked out in another way
MENTION_WEIGHTS = (0, 1, 1.3, 1.6)  # by how often a description has the term
USUAL_DESCRIPTION_TERMS = 25


class SkillTerms(Protocol):
    """The terms of a skill's name and description, joined by spaces so that they cache well."""

    @property
    def name_terms(self) -> str: ...

    @property
    def description_terms(self) -> str: ...


class TermIndex:
    def __init__(self, skills: Mapping[str, SkillTerms], cache_file: Path) -> None:
        self._skills = skills
        self._names = list(skills)
        listed = [f"{each.name_terms}\t{each.description_terms}" for each in skills.values()]
        content = "\n".join(listed).encode(errors="replace")
        key = f"{FORMAT} {len(content)} {zlib.crc32(content)}"
        # For each term, "position:strength" of the skills that have it. Text loads fastest.
        self._postings: dict[str, str]
        try:
            self._postings = dict(json.loads(cache_file.read_bytes())[key])
        except (OSError, ValueError, TypeError, LookupError):
            self._postings = _build_postings(skills)
            with contextlib.suppress(OSError, RoError):  # a full disk costs time, not the run
                files.write(cache_file, json.dumps({key: self._postings}).encode())

    def __len__(self) -> int:
        return len(self._names)

    def find(self, term: str) -> dict[str, float]:
        """Return how much each skill that has this term is about it."""
        pairs = [posting.split(":") for posting in self._postings.get(term, "").split()]
        return {self._names[int(position)]: float(strength) for position, strength in pairs}

    def count(self, term: str) -> int:
        """Return the number of skills that have this term."""
        return self._postings.get(term, "").count(":")

    def list_terms(self, name: str) -> set[str]:
        skill = self._skills[name]
        return set(f"{skill.name_terms} {skill.description_terms}".split())


def _build_postings(skills: Mapping[str, SkillTerms]) -> dict[str, str]:
    postings: dict[str, list[str]] = {}
    for position, skill in enumerate(skills.values()):
        for term, strength in _measure_strengths(skill).items():
            postings.setdefault(term, []).append(f"{position}:{strength:.3g}")
    return {term: " ".join(listed) for term, listed in postings.items()}


def _measure_strengths(skill: SkillTerms) -> dict[str, float]:
    """Rate how much a skill is about each term. In a long description, a mention says less."""
    in_description = skill.description_terms.split()
    wordiness = (1 + max(len(in_description) / USUAL_DESCRIPTION_TERMS, 0.5)) / 2
    strengths = {
        term: MENTION_WEIGHTS[min(mentions, len(MENTION_WEIGHTS) - 1)] / wordiness
        for term, mentions in Counter(in_description).items()
    }
    for term in set(skill.name_terms.split()):
        strengths[term] = strengths.get(term, 0) + 1
    return strengths
