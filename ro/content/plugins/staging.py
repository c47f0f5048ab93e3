"""From a fetched tree to checked copies of the skills that the user wants. Nothing is installed yet."""

import contextlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import templates
from ro.content import shelves, skill
from ro.content.plugins import contents, hosts, sources
from ro.content.plugins.fetching import Fetcher, Tree
from ro.content.shelves import Pin
from ro.errors import RoError

EVERY = "*"


class Candidate(NamedTuple):
    name: str
    path: str
    description: str


class Staged(NamedTuple):
    name: str
    folder: Path
    pin: Pin
    notes: list[str]


Picker = Callable[[Sequence[Candidate]], Sequence[str]]


def select(tree: Tree, wanted: Sequence[str], pick: Picker) -> list[Candidate]:
    """The skills that `wanted` names, by name, folder or path. With none named, `pick` decides among several."""
    folders = tree.skills()
    found = [_candidate(tree, folder) for folder in folders]
    if not wanted and (len(found) == 1 or folders[0] == tree.folder):
        return found[:1]
    wanted = wanted or pick(found)
    if EVERY in wanted:
        return found
    if unknown := [name for name in wanted if not called(name, found)]:
        raise RoError(f"There is no skill `{unknown[0]}` in it.\nIt has: {summary(found)}.")
    return list(dict.fromkeys(candidate for name in wanted for candidate in called(name, found)))


def stage_all(fetcher: Fetcher, tree: Tree, candidates: Sequence[Candidate]) -> list[Staged]:
    """Identical copies of a skill count once; different ones of the same name are refused."""
    staged: dict[str, Staged] = {}
    for candidate in candidates:
        plugin = stage(fetcher, tree, candidate.path, candidate.name)
        first = staged.setdefault(plugin.name, plugin)
        if first.pin.digest != plugin.pin.digest:
            raise RoError(
                f"Two skills claim the name `{plugin.name}`: {first.pin.path or '.'} and {plugin.pin.path}.\n"
                "Nothing was installed. Choose one with --skill and its path."
            )
    return list(staged.values())


def stage(fetcher: Fetcher, tree: Tree, path: str, name: str) -> Staged:
    folder = fetcher.new_folder() / "skill"
    try:
        dangling = contents.copy(tree.root / path, tree.root, folder)
        found = skill.read(folder / skill.FILE)
        for claimed in (found.name, name):
            if re.search(r"(^|[/\\])\.\.($|[/\\])|^[/\\]", claimed):
                raise ValueError(f"its name `{claimed}` leads out of the plugins folder")
        if not re.fullmatch(shelves.NAME, plain_name := plain(name)):
            raise ValueError("its name must have 1 to 64 letters, digits and hyphens")
    except ValueError as error:
        raise RoError(f"Refused `{name}`: {error}.\nNothing was changed.") from error
    notes = [
        f"`{plain_name}`: left out links that lead nowhere: {', '.join(dangling[:5])}."
    ] * bool(dangling)
    if len(found.description) > skill.MAX_DESCRIPTION_CHARS:
        notes.append(
            f"`{plain_name}`: its description has {len(found.description):,} characters. "
            f"The limit is {skill.MAX_DESCRIPTION_CHARS:,}, so chats get it cut short."
        )
    source = tree.source
    pin = Pin(
        sources.shown(source.location), contents.digest(folder), path, source.ref, tree.commit
    )
    return Staged(plain_name, folder, pin._replace(brings=hosts.powers(folder)), notes)


def plain(name: str) -> str:
    """`My Skill` is installed as `my-skill`."""
    return re.sub(r"[^\w.]+", "-", name.lower()).strip("-.")


def _candidate(tree: Tree, folder: Path) -> Candidate:
    path = "/".join(folder.relative_to(tree.root).parts)
    name, description = (
        (path or tree.source.location).rstrip("/").rpartition("/")[2].removesuffix(".git"),
        "",
    )
    file = skill.file_in(folder)
    if file and not file.is_symlink():
        with contextlib.suppress(
            ValueError
        ):  # said when it is staged; it must not hold up its neighbours
            found = skill.read(file)
            name, description = found.name or name, found.description
    return Candidate(name, path, description)


def called(name: str, found: Sequence[Candidate]) -> list[Candidate]:
    return (
        [each for each in found if "/" in name and each.path == name.removeprefix("./").strip("/")]
        or [each for each in found if plain(each.name) == plain(name)]
        or [each for each in found if plain(each.path.rpartition("/")[2]) == plain(name)]
    )


def summary(found: Sequence[Candidate]) -> str:
    names = list(dict.fromkeys(plain(each.name) for each in found))
    return templates.some(names, 40)
