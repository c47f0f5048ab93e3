"""Choosing a tag by a version range, written as for npm (^1.2, ~1.2, 1.x) or pip (>=1.2,<2)."""

import contextlib
import re
from collections.abc import Iterable

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version


def find_newest_tag(version_range: str, tags: Iterable[str]) -> str | None:
    """Return the newest tag in the range, or None if there is none or this is no range.

    Pre-releases count only if the range names one.
    """
    clauses = re.findall(r"[<>=!~^]*\s*[^\s,<>=!~^]+", version_range)
    if not clauses:
        return None
    try:
        allowed = SpecifierSet(",".join(map(_convert_to_pip, clauses)))
    except (InvalidSpecifier, InvalidVersion):
        return None
    tags_by_version = {}
    for tag in tags:
        with contextlib.suppress(InvalidVersion):
            tags_by_version[Version(tag)] = tag
    in_range = list(allowed.filter(tags_by_version, prereleases=bool(allowed.prereleases)))
    if not in_range:
        return None
    return tags_by_version[max(in_range)]


def _convert_to_pip(clause: str) -> str:
    if clause in ("*", "latest"):
        return ">=0"
    if clause.startswith(("<", ">", "!", "==", "~=")):
        return clause
    version = Version(re.sub(r"(\.[xX*])+$", "", clause.lstrip("^~= ")))
    fixed = version.release
    if clause.startswith("^"):
        # A caret fixes the numbers up to the first that is not zero.
        length = next((count for count, number in enumerate(fixed, 1) if number), len(fixed))
        fixed = fixed[:length]
    elif clause.startswith("~"):
        fixed = fixed[:2]
    return f">={version},=={'.'.join(map(str, fixed))}.*"
