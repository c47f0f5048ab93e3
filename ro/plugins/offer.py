"""Offering skills to the model, a line each, since it judges meaning better than words can."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.content import skill_file
from ro.errors import RoError
from ro.plugins.index import IndexedPlugin

MAX_BYTES = 8192
FRAME_BYTES = 500  # for the words of prompts/offered.md around the lines
# If all skills fit with descriptions of one of these lengths, all are offered.
DESCRIPTION_CHARS = (240, 160, 110, 80, 60, 40)
MIN_LINE_BYTES = 20  # a name and a word or two
# Otherwise the best matches are described in this share of the room, and the next only named.
DESCRIBED_SHARE = 0.6
MATCH_DESCRIPTION_CHARS = 80

Skills = Mapping[str, IndexedPlugin]


class SkillOffer(NamedTuple):
    lines: Mapping[str, str]  # by the skill's name, in the prompt's order
    usual_folder: str = ""  # holds NAME/SKILL.md for each line that gives no path
    among: int = 0  # if the lines are only the best matches: the number of all skills
    whole_list: Path | None = None  # names them all, unless it could not be written


def list_folder(root: Path) -> Path:
    """Return the folder of the list of a project's skills, which its agents may read."""
    return paths.state_path() / "cache" / "skill-lists" / files.hash_path(root)


def offer_all(skills: Skills) -> SkillOffer | None:
    """Offer every skill, in as many words as fit. Return None if even short lines do not."""
    if len(skills) * MIN_LINE_BYTES > MAX_BYTES:
        return None
    names = sorted(skills)
    whole = _fill(MAX_BYTES - FRAME_BYTES, names, skills, skill_file.MAX_DESCRIPTION_CHARS)
    if len(whole) == len(names):
        return SkillOffer(whole)
    folder = _find_usual_folder(skills)
    room = MAX_BYTES - FRAME_BYTES - _count_bytes(folder)
    offer = None
    for chars in reversed(DESCRIPTION_CHARS):
        lines = _fill(room, names, skills, chars, folder)
        if len(lines) < len(names):
            break
        offer = SkillOffer(lines, folder)
    return offer


def offer_best(root: Path, best_first: list[str], skills: Skills) -> SkillOffer:
    """Offer the first of these skills that fit, and a file that lists all of `skills`."""
    folder = _find_usual_folder(skills)
    file = list_folder(root) / "skills.txt"
    room = MAX_BYTES - FRAME_BYTES - _count_bytes(f"{folder}{file}")
    lines = _fill(int(room * DESCRIBED_SHARE), best_first, skills, MATCH_DESCRIPTION_CHARS, folder)
    room -= _count_bytes("\n".join(lines.values()))
    lines |= _fill(room, best_first[len(lines) :], skills, 0, folder)
    is_saved = _save_list(file, skills)
    return SkillOffer(lines, folder, len(skills), file if is_saved else None)


def _fill(
    room: int, names: Iterable[str], skills: Skills, chars: int, usual_folder: str = ""
) -> dict[str, str]:
    """Return a line for each name, with `chars` of its description, until the room is used up."""
    lines = {}
    for name in names:
        skill = skills[name]
        line = f"- {name}"
        if chars:
            line += f": {_shorten(skill.description, chars)}"
        if skill.file != f"{usual_folder}/{name}/{skill_file.FILE}":
            line += f" ({skill.file})"
        room -= _count_bytes(line) + 1
        if room < 0:
            break
        lines[name] = line
    return lines


def _shorten(description: str, chars: int) -> str:
    """Cut between words, so that no part of one, which may be a secret, is left unrecognisable."""
    if len(description) <= chars:
        return description
    start = description[: chars + 1].rpartition(" ")[0] or description[:chars]
    return f"{start.rstrip(' ,;:.')}..."


def _find_usual_folder(skills: Skills) -> str:
    """Return the folder that holds the most of these skills, judged from a sample."""
    sample = list(skills.values())[:: len(skills) // 20 + 1]
    return Counter(skill.file.rsplit("/", 2)[0] for skill in sample).most_common(1)[0][0]


def _save_list(file: Path, skills: Skills) -> bool:
    """Bring the file up to date, and say whether it is."""
    lines = [f"{name}: {skill.description} ({skill.file})\n" for name, skill in skills.items()]
    content = "".join(lines).encode(errors="replace")
    with contextlib.suppress(OSError):
        if file.read_bytes() == content:
            return True
    try:
        files.write(file, content)
    except (OSError, RoError):  # a full disk costs the list, not the run
        return False
    return True


def _count_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
