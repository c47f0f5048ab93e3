"""Parsing the argument of `ro plugin install`: a URL, a folder or GitHub's owner/repo."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ro import paths
from ro.errors import RoError

BUILT_IN = "built-in"

_GITHUB_LINK = re.compile(
    r"(?:https?://)?(?:www\.)?github\.com/(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?"
    r"(?:/(?:tree|blob)/(?P<ref_and_path>[^?#]+?))?/*(?:[?#].*)?",
    re.IGNORECASE,
)
_SHORTHAND = re.compile(r"(?P<repository>\w[\w-]*/[\w.-]+?)(?:\.git)?(?:/(?P<path>.*))?")
_URL = re.compile(r"(?:https?|ssh|git|file)://[^-].*|\w[\w.-]*@\w[\w.-]*:[^-].*")


class PluginSource(NamedTuple):
    """Where to get a plugin from."""

    location: str  # a git URL, a folder, or BUILT_IN
    path: str = ""
    ref: str = ""
    # From a /tree/ link, where only the repository knows at which slash the ref ends.
    ref_and_path: str = ""


def is_url(location: str) -> bool:
    return bool(_URL.fullmatch(location))


def built_in_folder() -> Path:
    return paths.shipped_dir() / "plugins"


def parse_source(text: str, base: Path) -> PluginSource:
    """Parse a URL, a folder (a relative one is below `base`) or GitHub's owner/repo."""
    if not text or not text.isprintable():
        raise RoError(f"{text!r} is not a plugin's name, URL or folder.")
    link = _GITHUB_LINK.fullmatch(text)
    if link:
        ref_and_path = re.sub(r"(?i)/skill\.md$", "", unquote(link["ref_and_path"] or ""))
        return PluginSource(f"https://github.com/{link['repository']}", ref_and_path=ref_and_path)
    if is_url(text):
        return PluginSource(text)
    local = base / os.path.expanduser(text)
    if os.path.exists(local):
        return _parse_local(local.resolve())
    shorthand = _SHORTHAND.fullmatch(text)
    if shorthand:
        path = (shorthand["path"] or "").strip("/")
        return PluginSource(f"https://github.com/{shorthand['repository']}", path)
    raise RoError(
        f"`{strip_credentials(text)}` is not in the registry, a folder, a git URL "
        "or GitHub's owner/repo.\n"
        "`ro plugin search` lists the registry."
    )


def strip_credentials(text: str) -> str:
    """Remove the token or password that a URL may carry. Only this form is printed or recorded."""
    return re.sub(r"(?<=://)[^/\s@]*:[^/\s]*@|(?:(?<=https://)|(?<=http://))[^/\s]*@", "", text)


def _parse_local(path: Path) -> PluginSource:
    folder = path.parent if path.name.lower() == "skill.md" else path
    if not folder.is_dir():
        raise RoError(
            f"{path} is not a folder. Name the folder that holds SKILL.md; unpack an archive first."
        )
    if folder.parent == built_in_folder().resolve():
        return PluginSource(BUILT_IN, folder.name)
    is_bare_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    if is_bare_repository:
        return PluginSource(folder.as_uri())
    return PluginSource(str(folder))
