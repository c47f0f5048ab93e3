"""What the argument of `ro plugin install` points at."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ro import paths
from ro.errors import RoError

BUILT_IN = "built-in"

_GITHUB = re.compile(
    r"(?:https?://)?(?:www\.)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?(?:/(?:tree|blob)/([^?#]+?))?/*(?:[?#].*)?",
    re.I,
)
_SHORTHAND = re.compile(r"(\w[\w-]*/[\w.-]+?)(?:\.git)?(?:/(.*))?")
_URL = re.compile(r"(?:https?|ssh|git|file)://[^-].*|\w[\w.-]*@\w[\w.-]*:[^-].*")


class Source(NamedTuple):
    location: str  # a git URL, a folder, or BUILT_IN
    path: str = ""
    ref: str = ""
    ref_and_path: str = (
        ""  # from a /tree/ link, where only the repository knows at which slash the ref ends
    )


def is_url(location: str) -> bool:
    return bool(_URL.fullmatch(location))


def shipped_folder() -> Path:
    return paths.shipped() / "plugins"


def parse(text: str, base: Path) -> Source:
    """A URL, a folder (a relative one is below `base`) or GitHub's owner/repo."""
    if not text or not text.isprintable():
        raise RoError(f"{text!r} is not a plugin's name, URL or folder.")
    if link := _GITHUB.fullmatch(text):
        return Source(
            f"https://github.com/{link[1]}",
            ref_and_path=re.sub(r"(?i)/skill\.md$", "", unquote(link[2] or "")),
        )
    if is_url(text):
        return Source(text)
    if os.path.exists(local := base / os.path.expanduser(text)):
        return _local(local.resolve())
    if short := _SHORTHAND.fullmatch(text):
        return Source(f"https://github.com/{short[1]}", (short[2] or "").strip("/"))
    raise RoError(
        f"`{shown(text)}` is not in the registry, a folder, a git URL or GitHub's owner/repo.\n"
        "`ro plugin search` lists the registry."
    )


def shown(text: str) -> str:
    """Without the token or password that an http URL may carry. Only this form is printed or recorded."""
    return re.sub(r"(?<=://)[^/\s@]*:[^/\s]*@|(?:(?<=https://)|(?<=http://))[^/\s]*@", "", text)


def _local(path: Path) -> Source:
    folder = path.parent if path.name.lower() == "skill.md" else path
    if not folder.is_dir():
        raise RoError(
            f"{path} is not a folder. Name the folder that holds SKILL.md; unpack an archive first."
        )
    if folder.parent == shipped_folder().resolve():
        return Source(BUILT_IN, folder.name)
    is_bare_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    return Source(folder.as_uri() if is_bare_repository else str(folder))
