"""Everything that should be in place: the rendered system, and each host's way into it."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ro import files, paths
from ro.content import library, shelves
from ro.install import disk, entries, hosts, render, theirs
from ro.install.disk import MISSING, Preview
from ro.install.entries import Conflict, Wanted, Written
from ro.install.hosts import Home
from ro.install.render import Content

PER_HOST = "hosts"  # the folder of the system that has a part for each home
TOML_AGENTS = "ro"  # our link in a home's agents/


class Wish:
    """Collects the entries, and the names that were left out because the user has them."""

    def __init__(self, actual: Preview, last_written: Written) -> None:
        self.entries: Wanted = {}
        self.clashes: list[Conflict] = []
        self.actual, self.last_written = actual, last_written
        self.name, self.system = entries.namer(), hosts.system()

    def add(self, kind: str, path: Path, content: str | Path) -> None:
        data = os.fsencode(content) if isinstance(content, Path) else content.encode()
        self.entries.setdefault(self.name(kind, path), data)

    def is_free(self, name: str, taken: dict[str, Path], target: Path) -> bool:
        if name not in taken or os.path.realpath(taken[name]) == os.path.realpath(target):
            return True
        self.clashes.append(entries.clash(taken[name], name))
        return False


def add_content(wish: Wish, homes: list[Home], content: Content) -> None:
    _add_system(wish, content)
    for home in homes:
        if home.layout.system_link:
            wish.add("link", home.folder / home.layout.system_link, wish.system)
        _add_agents(wish, home, content)
        _add_skills(
            wish,
            home,
            "link",
            {skill.name: wish.system / "skills" / skill.name for skill in content.skills},
        )
    add_instructions(wish, homes, content, set())


def add_instructions(wish: Wish, homes: list[Home], content: Content, reached: set[Path]) -> None:
    """`reached` holds the files that have the block already."""
    # Hosts can share one file. Those that need more from it, or that others can import from, go first.
    for home in sorted(
        homes, key=lambda home: (home.layout.follows_imports, home.layout.shows_skill_descriptions)
    ):
        _add_block(wish, home, content, reached)


def add_plugins(
    wish: Wish, installed: list[Home], others: list[Home], new: Collection[str] = ()
) -> None:
    """Link every plugin into the `installed` homes. The `others` keep those that they have, and get the `new`."""
    if not shelves.users().pins():
        return
    from ro.content.plugins.hosts import host_links

    links, own_skills = host_links(), library.sources("skills") if installed else {}
    for name in sorted(links.keys() & own_skills.keys()):
        skill = paths.short(own_skills[name].parent)
        problem = f"Name clash: the skill {skill} keeps the plugin `{name}` out of the hosts."
        wish.clashes.append(Conflict(problem, "Rename or remove one of them."))
        del links[name]
    for home in installed:
        _add_skills(wish, home, "plugin", links)
    for home in others:
        has = {
            name
            for name in links
            if wish.name("plugin", home.folder / "skills" / name) in wish.last_written
        }
        _add_skills(
            wish,
            home,
            "plugin",
            {name: links[name] for name in links if name in has or name in new},
        )


def _add_system(wish: Wish, content: Content) -> None:
    system = wish.system
    for kind, items in (("rules", content.rules), ("contexts", content.contexts)):
        for item in items:
            wish.add("file", system / kind / f"{item.name}.md", f"{item.body}\n")
    for agent in content.agents:
        wish.add("file", system / "agents" / f"{agent.name}.md", render.markdown(agent))
    for skill in content.skills:
        folder = system / "skills" / skill.name
        wish.add(
            "file", folder / "SKILL.md", render.markdown(skill)
        )  # Codex skips one that is a link
        if skill.manual and not (skill.source.parent / "agents").exists():
            wish.add("file", folder / "agents/openai.yaml", render.MANUAL_FOR_CODEX)
        for extra in sorted(skill.source.parent.iterdir()) if skill.users else ():
            if extra.name.lower() != "skill.md" and extra.name != ".git":
                wish.add("link", folder / extra.name, extra)


def _add_agents(wish: Wish, home: Home, content: Content) -> None:
    taken = theirs.agents(home, wish.actual, wish.last_written)
    own_agents = own_folder(wish, home) / "agents"
    for agent in content.agents:
        if home.layout.agent_format == "toml":
            # Codex cannot spawn an agent whose file is a link, but it can from a linked folder.
            file = own_agents / f"{agent.name}.toml"
            if wish.is_free(agent.name, taken, file):
                wish.add("file", file, render.toml(agent))
                wish.add("link", home.folder / "agents" / TOML_AGENTS, file.parent)
        elif wish.is_free(agent.name, taken, file := wish.system / "agents" / f"{agent.name}.md"):
            wish.add("link", home.folder / "agents" / file.name, file)


def _add_skills(wish: Wish, home: Home, kind: str, folders: dict[str, Path]) -> None:
    taken = theirs.skills(home, wish.actual, wish.last_written)
    for name, folder in folders.items():
        if wish.is_free(name, taken, folder):
            wish.add(kind, home.folder / "skills" / name, folder)


def _add_block(wish: Wish, home: Home, content: Content, reached: set[Path]) -> None:
    """A link to a file of ours where the user has none, else a block in theirs."""
    place, ours = disk.located(home.instructions), own_folder(wish, home) / home.layout.instructions
    linked = wish.actual[place] in (MISSING, disk.link_to(ours))
    file = ours if linked else disk.real(place)
    if file in reached:
        return
    text = wish.actual[file].data.decode("utf-8-sig", "replace")
    if not (home.layout.follows_imports and reached & _imports(file, text)):
        wish.add(
            "block", file, render.instructions(content, not home.layout.shows_skill_descriptions)
        )
        reached |= {place, file}
    if linked:
        wish.add("link", place, ours)


def _imports(file: Path, text: str) -> set[Path]:
    """The files that `@path` lines load."""
    prose = re.sub(r"```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL)
    named = re.findall(r"(?<!\S)@([^\s\0]+)", prose)
    return {disk.real(file.parent / os.path.expanduser(name)) for name in named}


def own_folder(wish: Wish, home: Home) -> Path:
    """The part of the system that is for this home alone."""
    return wish.system / PER_HOST / f"{home.host}-{files.key_for(home.folder)[:8]}"
