"""Which skills have each term, and how strongly. It is cached, so a task reads only its terms."""

import bisect
import contextlib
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
    """Sorted lines of "term position:strength ...", which load several times faster than JSON."""

    def __init__(self, skills: Mapping[str, SkillTerms], cache_file: Path) -> None:
        self.size = len(skills)
        self._skills = skills
        self._names = list(skills)
        listed = [f"{each.name_terms}\t{each.description_terms}" for each in skills.values()]
        content = "\n".join(listed).encode(errors="replace")
        key = f"{FORMAT} {len(content)} {zlib.crc32(content)}"
        self._lines = _read_cache(cache_file, key)
        if not self._lines:
            self._lines = _build_lines(skills)
            with contextlib.suppress(OSError, RoError):  # a full disk costs time, not the run
                files.write(cache_file, "\n".join([*self._lines, key]).encode())

    def find(self, term: str) -> dict[str, float]:
        """Return how much each skill that has this term is about it."""
        fields = self._find_postings(term).replace(":", " ").split()
        names = [self._names[int(position)] for position in fields[::2]]
        return dict(zip(names, map(float, fields[1::2]), strict=True))

    def count(self, term: str) -> int:
        """Return the number of skills that have this term."""
        return self._find_postings(term).count(":")

    def list_terms(self, name: str) -> set[str]:
        skill = self._skills[name]
        return set(f"{skill.name_terms} {skill.description_terms}".split())

    def _find_postings(self, term: str) -> str:
        at = bisect.bisect_left(self._lines, f"{term} ")
        if at == len(self._lines):
            return ""
        found, _, postings = self._lines[at].partition(" ")
        return postings if found == term else ""


def _read_cache(file: Path, key: str) -> list[str]:
    """Return the cached lines if the key ends them, so that a file cut short is not used."""
    try:
        *lines, last = file.read_bytes().decode().split("\n")
    except (OSError, ValueError):
        return []
    return lines if last == key else []


def _build_lines(skills: Mapping[str, SkillTerms]) -> list[str]:
    postings: dict[str, list[str]] = {}
    for position, skill in enumerate(skills.values()):
        for term, strength in _measure_strengths(skill).items():
            postings.setdefault(term, []).append(f"{position}:{strength:.3g}")
    return sorted(" ".join([term, *listed]) for term, listed in postings.items())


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
