"""Picking skills from a fetched source and staging checked copies. Nothing is installed yet."""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.content import skill_file
from ro.errors import RoError
from ro.plugins import contents, host_links, sources, storage
from ro.plugins.fetch import SUBMODULE_ADVICE, FetchedSource, PluginFetcher, relative_path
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


class SkillRefused(RoError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}\nNothing was changed.")
        self.reason = reason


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
        return _drop_copies(candidates)
    selected = []
    for name in wanted:
        matches = find_by_name(name, candidates)
        if not matches:
            message = f"There is no skill `{name}` in it.\nIt has: {join_names(candidates)}."
            raise RoError(f"{message}\n{fetched.explain_submodules()}".strip())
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
    by_folder = [each for each in candidates if _slugify(each.path.rpartition("/")[2]) == slug]
    return _drop_copies(by_name or by_folder)


def join_names(candidates: Sequence[SkillCandidate]) -> str:
    names = list(dict.fromkeys(_slugify(each.name) for each in candidates))
    return templates.format_names(names, 40)


def stage_skills(
    fetcher: PluginFetcher, fetched: FetchedSource, candidates: Sequence[SkillCandidate]
) -> tuple[list[StagedPlugin], list[str]]:
    """Stage each skill. Returns those that pass, and why each of the others is refused.

    Identical copies count once; different ones of one name are all refused.
    """
    by_name: dict[str, dict[str, StagedPlugin]] = {}
    refusals = []
    for candidate in candidates:
        try:
            plugin = stage_skill(fetcher, fetched, candidate.path, candidate.name)
            by_name.setdefault(plugin.name, {}).setdefault(plugin.pin.digest, plugin)
        except SkillRefused as refused:
            refusals.append(refused.reason)
    staged: list[StagedPlugin] = []
    for name, versions in by_name.items():
        if len(versions) == 1:
            staged += versions.values()
        else:
            count = "Two" if len(versions) == 2 else len(versions)
            places = " and ".join(plugin.pin.path or "." for plugin in versions.values())
            refusals.append(
                f"{count} skills claim the name `{name}`: {places}. "
                "Choose one with --skill and its path."
            )
    return staged, refusals


def stage_skill(
    fetcher: PluginFetcher, fetched: FetchedSource, path: str, name: str
) -> StagedPlugin:
    """Copy the skill at `path` to a scratch folder, check it, and work out its pin."""
    folder = fetcher.make_folder() / "skill"
    slug = _slugify(name)
    try:
        dangling = contents.copy_skill(fetched.root / path, fetched.root, folder)
        _refuse_missing_submodules(fetched, fetched.root / path, dangling)
        metadata = skill_file.read_metadata(folder / skill_file.FILE)
        for claimed in (metadata.name, name):
            if re.search(r"(^|[/\\])\.\.($|[/\\])|^[/\\]", claimed):
                raise ValueError(f"its name `{claimed}` leads out of the plugins folder")
        if not re.fullmatch(storage.NAME_PATTERN, slug):
            raise ValueError(
                f"its name must have 1 to {storage.MAX_NAME_CHARS} letters, digits and hyphens"
            )
    except ValueError as error:
        raise SkillRefused(f"Refused `{name}`: {error}.") from error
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


def _refuse_missing_submodules(fetched: FetchedSource, folder: Path, dangling: list[str]) -> None:
    """Raise ValueError if a folder of the skill, or a link's target, is in an empty submodule."""
    parts = [relative_path(each, folder) for each in fetched.find_missing_submodules(folder)]
    if dangling:
        missing = set(fetched.find_missing_submodules(fetched.root))
        for name in dangling:
            if missing.intersection(Path(os.path.realpath(folder / name)).parents):
                parts.append(name)
    if parts:
        raise ValueError(
            f"{parts[0]} is kept in a git submodule, which ro does not fetch. {SUBMODULE_ADVICE}"
        )


def _drop_copies(candidates: Sequence[SkillCandidate]) -> list[SkillCandidate]:
    """Where skills have one name, keep those in the likeliest place for the original."""
    best: dict[str, int] = {}
    for each in sorted(candidates, key=_rank_place):
        best.setdefault(_slugify(each.name), _rank_place(each))
    return [each for each in candidates if _rank_place(each) == best[_slugify(each.name)]]


def _rank_place(candidate: SkillCandidate) -> int:
    """Put skills/NAME first, and last the dot folders in which each tool has its copy."""
    if candidate.path.rpartition("/")[0] == "skills":
        return 0
    return 2 if candidate.path.startswith(".") else 1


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
