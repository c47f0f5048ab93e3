"""Picking skills from a fetched source and staging checked copies. Nothing is installed yet."""

import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.content import skill_file
from ro.errors import RoError
from ro.plugins import contents, host_links, sources, storage
from ro.plugins.fetch import FetchedSource, PluginFetcher, relative_path
from ro.plugins.storage import PluginPin

ALL_SKILLS = "*"


class SkillCandidate(NamedTuple):
    """A skill in a source, before it is checked."""

    name: str
    path: str
    description: str


class StagedPlugin(NamedTuple):
    """A checked copy in a scratch folder, ready to be installed."""

    name: str
    folder: Path
    pin: PluginPin
    notes: list[str]


# Chooses among several skills, and returns their names or paths, or ALL_SKILLS.
SkillPicker = Callable[[Sequence[SkillCandidate]], Sequence[str]]


def select_skills(
    fetched: FetchedSource, wanted: Sequence[str], pick: SkillPicker
) -> list[SkillCandidate]:
    """Return the skills that `wanted` names. With none named, `pick` decides among several."""
    folders = fetched.find_skills()
    candidates = [_read_candidate(fetched, folder) for folder in folders]
    if not wanted:
        if len(candidates) == 1 or folders[0] == fetched.folder:
            return candidates[:1]
        wanted = pick(candidates)
    if ALL_SKILLS in wanted:
        return candidates
    selected = []
    for name in wanted:
        matches = find_by_name(name, candidates)
        if not matches:
            raise RoError(f"There is no skill `{name}` in it.\nIt has: {join_names(candidates)}.")
        selected += matches
    return list(dict.fromkeys(selected))


def find_by_name(name: str, candidates: Sequence[SkillCandidate]) -> list[SkillCandidate]:
    """Return the skills with this path, or else this name, or else this folder's name."""
    if "/" in name:
        path = name.removeprefix("./").strip("/")
        by_path = [each for each in candidates if each.path == path]
        if by_path:
            return by_path
    slug = _slugify(name)
    by_name = [each for each in candidates if _slugify(each.name) == slug]
    if by_name:
        return by_name
    return [each for each in candidates if _slugify(each.path.rpartition("/")[2]) == slug]


def join_names(candidates: Sequence[SkillCandidate]) -> str:
    names = list(dict.fromkeys(_slugify(each.name) for each in candidates))
    return templates.format_names(names, 40)


def stage_skills(
    fetcher: PluginFetcher, fetched: FetchedSource, candidates: Sequence[SkillCandidate]
) -> list[StagedPlugin]:
    """Stage each skill. Identical copies count once; different ones of one name are refused."""
    staged: dict[str, StagedPlugin] = {}
    for candidate in candidates:
        plugin = stage_skill(fetcher, fetched, candidate.path, candidate.name)
        first = staged.setdefault(plugin.name, plugin)
        if first.pin.digest != plugin.pin.digest:
            raise RoError(
                f"Two skills claim the name `{plugin.name}`: "
                f"{first.pin.path or '.'} and {plugin.pin.path}.\n"
                "Nothing was installed. Choose one with --skill and its path."
            )
    return list(staged.values())


def stage_skill(
    fetcher: PluginFetcher, fetched: FetchedSource, path: str, name: str
) -> StagedPlugin:
    """Copy the skill at `path` to a scratch folder, check it, and work out its pin."""
    folder = fetcher.make_folder() / "skill"
    slug = _slugify(name)
    try:
        dangling = contents.copy_skill(fetched.root / path, fetched.root, folder)
        metadata = skill_file.read_metadata(folder / skill_file.FILE)
        for claimed in (metadata.name, name):
            if re.search(r"(^|[/\\])\.\.($|[/\\])|^[/\\]", claimed):
                raise ValueError(f"its name `{claimed}` leads out of the plugins folder")
        if not re.fullmatch(storage.NAME_PATTERN, slug):
            raise ValueError("its name must have 1 to 64 letters, digits and hyphens")
    except ValueError as error:
        raise RoError(f"Refused `{name}`: {error}.\nNothing was changed.") from error
    notes = []
    if dangling:
        notes.append(f"`{slug}`: left out links that lead nowhere: {', '.join(dangling[:5])}.")
    if len(metadata.description) > skill_file.MAX_DESCRIPTION_CHARS:
        notes.append(
            f"`{slug}`: its description has {len(metadata.description):,} characters. "
            f"The limit is {skill_file.MAX_DESCRIPTION_CHARS:,}, so chats get it cut short."
        )
    pin = PluginPin(
        source=sources.strip_credentials(fetched.source.location),
        digest=contents.hash_folder(folder),
        path=path,
        ref=fetched.source.ref,
        commit=fetched.commit,
        brings=host_links.describe_capabilities(folder),
    )
    return StagedPlugin(slug, folder, pin, notes)


def _slugify(name: str) -> str:
    """Return the name to install under: `my-skill` for `My Skill`."""
    return re.sub(r"[^\w.]+", "-", name.lower()).strip("-.")


def _read_candidate(fetched: FetchedSource, folder: Path) -> SkillCandidate:
    path = relative_path(folder, fetched.root)
    place = path or fetched.source.location
    folder_name = place.rstrip("/").rpartition("/")[2].removesuffix(".git")
    file = skill_file.find_file(folder)
    if file and not file.is_symlink():
        # A broken skill is reported when it is staged. It must not hold up its neighbours.
        with contextlib.suppress(ValueError):
            metadata = skill_file.read_metadata(file)
            return SkillCandidate(metadata.name or folder_name, path, metadata.description)
    return SkillCandidate(folder_name, path, description="")
