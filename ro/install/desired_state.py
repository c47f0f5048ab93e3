"""Everything that should be in place: the system folder, and each host's links into it."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ro import disk, files, paths
from ro.content import library
from ro.disk import MISSING, DiskPreview
from ro.hosts.homes import HostHome
from ro.install import entries, existing_names, render
from ro.install.conflict import InstallConflict
from ro.install.entries import EntryResolver, InstallEntry, WantedEntries, WrittenEntries
from ro.install.loading import ContentItem, LoadedContent
from ro.plugins import storage

PER_HOME = "hosts"  # the folder in the system folder that has a part for each home
AGENTS_LINK = "ro"  # in a home's agents/, if its host has an agent format of its own


class DesiredState:
    """Collects the entries to install, and the names left out because the user has them."""

    def __init__(self, last_written: WrittenEntries) -> None:
        self.last_written = last_written
        self.preview = DiskPreview()
        self.system = paths.system_dir()
        self.entries: WantedEntries = {}
        self.clashes: list[InstallConflict] = []
        self.refused: list[InstallConflict] = []  # what the user asked for and cannot get
        self.kept: WrittenEntries = {}  # what stays as it is, since its source cannot be read
        self.orphaned: set[Path] = set()  # files and folders with copies whose original is gone
        self.adopted_agents: dict[HostHome, list[ContentItem]] = {}
        self.adopted_skills: dict[HostHome, dict[str, Path]] = {}
        self._resolver = EntryResolver()

    def add(self, kind: str, path: Path, content: str | Path) -> None:
        """Want this text or link target at a path, unless an earlier entry has the place."""
        data = os.fsencode(content) if isinstance(content, Path) else content.encode()
        self.entries.setdefault(self._resolver.entry(kind, path), data)

    def was_written(self, kind: str, path: Path) -> bool:
        return self._resolver.entry(kind, path) in self.last_written

    def is_our_link(self, path: Path) -> bool:
        was_written = self.was_written("link", path) or self.was_written("plugin", path)
        return was_written and path.is_symlink()

    def keep(self, wanted: Iterable[InstallEntry]) -> None:
        self.kept |= {each: self.last_written[each] for each in wanted if each in self.last_written}

    def claim_name(self, name: str, taken: dict[str, Path], target: Path) -> bool:
        """Whether `target` may have this name. If it may not, the clash is noted."""
        if name not in taken or os.path.realpath(taken[name]) == os.path.realpath(target):
            return True
        self.clashes.append(entries.name_clash(taken[name], name))
        return False

    def folder_for(self, home: HostHome) -> Path:
        """Return the part of the system folder that is for this home alone."""
        return self.system / PER_HOME / f"{home.host.name}-{files.hash_path(home.folder)[:8]}"


def add_content(state: DesiredState, homes: list[HostHome], content: LoadedContent) -> None:
    """Render the content into the system folder, and give it to each home."""
    _add_system_files(state, content)
    skills = {skill.name: state.system / "skills" / skill.name for skill in content.skills}
    for home in homes:
        if home.host.system_link:
            state.add("link", home.folder / home.host.system_link, state.system)
        _add_agents(state, home, content.agents)
        _link_skills(state, home, "link", skills | state.adopted_skills.get(home, {}))
    add_instructions(state, homes, content, with_block=set())


def add_instructions(
    state: DesiredState, homes: list[HostHome], content: LoadedContent, with_block: set[Path]
) -> None:
    """Have each home load our block once. `with_block` holds the files that have it already."""

    def priority(home: HostHome) -> tuple[bool, bool]:
        # Hosts can share one file. Those that cannot import, or need more from it, go first.
        return home.host.follows_imports, home.host.shows_skill_descriptions

    for home in sorted(homes, key=priority):
        _add_block(state, home, content, with_block)


def add_plugins(
    state: DesiredState,
    installed: list[HostHome],
    others: list[HostHome],
    new: Collection[str] = (),
) -> None:
    """Link every plugin into the `installed` homes. The `others` keep theirs and get the `new`."""
    if not storage.user_store().pins():
        return
    from ro.plugins.host_links import find_link_targets  # most installs have no plugins

    links = find_link_targets()
    own_skills = library.find_files("skills") if installed else {}
    for name in sorted(links.keys() & own_skills.keys()):
        skill = paths.short(own_skills[name].parent)
        problem = f"Name clash: the skill {skill} keeps the plugin `{name}` out of the hosts."
        state.clashes.append(InstallConflict(problem, "Rename or remove one of them."))
        del links[name]
    for home in installed:
        adopted = state.adopted_skills.get(home, {})
        free = {name: to for name, to in links.items() if state.claim_name(name, adopted, to)}
        _link_skills(state, home, "plugin", free)
    for home in others:
        kept_or_new = {
            name: folder
            for name, folder in links.items()
            if name in new or state.was_written("plugin", home.folder / "skills" / name)
        }
        _link_skills(state, home, "plugin", kept_or_new)


def _add_system_files(state: DesiredState, content: LoadedContent) -> None:
    system = state.system
    for kind, items in (("rules", content.rules), ("contexts", content.contexts)):
        for item in items:
            state.add("file", system / kind / f"{item.name}.md", f"{item.body}\n")
    for agent in content.agents:
        state.add("file", _markdown_agent_file(state, agent), render.render_markdown(agent))
    for skill in content.skills:
        beside = files_beside(skill) if skill.is_users else []
        add_skill_folder(state, skill, system / "skills" / skill.name, beside)


def files_beside(skill: ContentItem) -> list[Path]:
    """Return what else is in a skill's folder."""
    found = sorted(skill.source.parent.iterdir())
    return [path for path in found if path.name.lower() != "skill.md" and path.name != ".git"]


def add_skill_folder(
    state: DesiredState, skill: ContentItem, folder: Path, beside: list[Path]
) -> None:
    """Render a skill into `folder`, with links to the files that go `beside` it."""
    # A copy, since Codex skips a SKILL.md that is a link.
    state.add("file", folder / "SKILL.md", render.render_markdown(skill))
    if skill.manual:
        for path, text in render.manual_skill_files().items():
            # Or it would be written through a link.
            if all(extra.name != path.parts[0] for extra in beside):
                state.add("file", folder / path, text)
    for extra in beside:
        state.add("link", folder / extra.name, extra)


def _markdown_agent_file(state: DesiredState, agent: ContentItem) -> Path:
    return state.system / "agents" / f"{agent.file_stem}.md"


def _add_agents(state: DesiredState, home: HostHome, agents: list[ContentItem]) -> None:
    taken = existing_names.find_agents(home, state.preview, state.last_written)
    agent_format = home.host.agent_format
    folder = state.folder_for(home) / "agents"
    adopted = {agent.name: agent for agent in state.adopted_agents.get(home, [])}
    agents = [*(agent for agent in agents if agent.name not in adopted), *adopted.values()]
    if not agent_format:
        for agent in agents:
            file = _markdown_agent_file(state, agent)
            if agent.name in adopted:
                file = folder / file.name
                state.add("file", file, render.render_markdown(agent))
            if state.claim_name(agent.name, taken, file):
                state.add("link", home.folder / "agents" / file.name, file)
        return
    # Codex cannot spawn an agent whose file is a link, but it can from a linked folder.
    for agent in agents:
        file = folder / f"{agent.file_stem}{agent_format.suffix}"
        if state.claim_name(agent.name, taken, file):
            text = agent_format.render(agent.name, agent.description, agent.body, agent.fields)
            state.add("file", file, text)
            state.add("link", home.folder / "agents" / AGENTS_LINK, folder)


def _link_skills(state: DesiredState, home: HostHome, kind: str, folders: dict[str, Path]) -> None:
    taken = existing_names.find_skills(home, state.preview, state.last_written)
    for name, folder in folders.items():
        if state.claim_name(name, taken, folder):
            state.add(kind, home.folder / "skills" / name, folder)


def _add_block(
    state: DesiredState, home: HostHome, content: LoadedContent, with_block: set[Path]
) -> None:
    """Put the block in the user's instruction file or, if there is none, link one of ours."""
    host = home.host
    place = disk.real_location(home.instructions)
    our_file = state.folder_for(home) / host.instructions
    needs_link = state.preview[place] in (MISSING, disk.link_to(our_file))
    file = our_file if needs_link else disk.real_path(place)
    if file in with_block:
        return
    text = state.preview[file].data.decode("utf-8-sig", "replace")
    if not host.follows_imports or with_block.isdisjoint(_imported_files(file, text)):
        describe_skills = not host.shows_skill_descriptions
        state.add("block", file, render.render_instructions(content, describe_skills))
        with_block.update((place, file))
    if needs_link:
        state.add("link", place, our_file)


def _imported_files(file: Path, text: str) -> set[Path]:
    """Return the files that `@path` loads, outside code and comments."""
    prose = re.sub(r"```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL)
    names = re.findall(r"(?<!\S)@([^\s\0]+)", prose)
    return {disk.real_path(file.parent / os.path.expanduser(name)) for name in names}
