"""Choosing a tag by a version range, written as for npm (^1.2, ~1.2, 1.x) or pip (>=1.2,<2)."""

import contextlib
import re
from collections.abc import Iterable

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version


def newest(wanted: str, tags: Iterable[str]) -> str | None:
    """None if `wanted` is no range, or no tag is in it. Pre-releases count only if the range names one."""
    try:
        clauses = re.findall(r"[<>=!~^]*\s*[^\s,<>=!~^]+", wanted)
        allowed = SpecifierSet(",".join(map(_as_for_pip, clauses)))
    except (InvalidSpecifier, InvalidVersion):
        return None
    versions = {}
    for tag in tags:
        with contextlib.suppress(InvalidVersion):
            versions[Version(tag)] = tag
    fitting = (
        list(allowed.filter(versions, prereleases=bool(allowed.prereleases))) if clauses else []
    )
    return versions[max(fitting)] if fitting else None


def _as_for_pip(clause: str) -> str:
    if clause in ("*", "latest"):
        return ">=0"
    if clause[0] in "<>!" or clause.startswith(("==", "~=")):
        return clause
    version = Version(re.sub(r"(\.[xX*])+$", "", clause.lstrip("^~= ")))
    parts = version.release
    if clause[0] == "^":
        parts = parts[: next((at for at, part in enumerate(parts, 1) if part), len(parts))]
    elif clause[0] == "~":
        parts = parts[:2]
    return f">={version},=={'.'.join(map(str, parts))}.*"
