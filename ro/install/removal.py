"""Planning an uninstall. It goes by the record, so a fault in the user's content or plugins cannot stop it."""

from pathlib import Path
from typing import NamedTuple

from ro.errors import RoError
from ro.install import block, chat_plugin, codex_os, disk, record, render, wanted
from ro.install.disk import Preview
from ro.install.entries import KINDS, Entry, Written
from ro.install.hosts import Home
from ro.install.plan import Plan, plan
from ro.install.record import Record


class Removal(NamedTuple):
    plan: Plan
    record: Record
    stuck: list[Path]  # the user's files in which a part of ours stays in force


def planned(leaving: list[Home], old: Record) -> Removal:
    wish = wanted.Wish(Preview(), old.written)
    if not record.path().exists() and chat_plugin.places_file().exists():
        raise RoError(
            f"The install record {record.path()} is gone. Run `ro install` to rebuild it, then uninstall."
        )
    staying = [home for home in old.still_there() if home not in leaving]
    kept = _kept(wish, staying, [home for home in old.plugins_only() if home not in leaving])
    # A host without a block of its own imports another's, which may be leaving.
    if importers := [
        home for home in staying if not any(entry.kind == "block" for entry in _of_home(wish, home))
    ]:
        reached = {
            path for home in staying if home not in importers for path in _instruction_files(home)
        }
        wanted.add_instructions(wish, importers, render.load(), reached)
    recorded = plan(wish.entries, wish.actual, old.written, kept)
    copies = plan({}, wish.actual, _other_blocks(wish.actual, leaving, staying))
    result = recorded._replace(
        written=recorded.written | copies.written, conflicts=recorded.conflicts | copies.conflicts
    )
    left = [entry for entry in recorded.written if entry not in kept and entry not in wish.entries]
    stuck = [
        entry
        for entry in left
        if KINDS[entry.kind].shared and not entry.path.is_relative_to(wish.system)
    ]
    if not staying:
        codex_os.put_back(old.displaced, wish.actual)
    new = Record(staying, result.written, old.displaced if staying else {}, old.folders)
    return Removal(result, new, sorted({entry.path for entry in (*stuck, *copies.written)}))


def _kept(wish: wanted.Wish, installed: list[Home], plugins_only: list[Home]) -> Written:
    kept = {entry for home in installed for entry in _of_home(wish, home)}
    kept |= {
        entry for home in plugins_only for entry in _of_home(wish, home) if entry.kind == "plugin"
    }
    if installed:
        in_system = (entry for entry in wish.last_written if entry.path.is_relative_to(wish.system))
        kept |= {
            entry
            for entry in in_system
            if not entry.path.is_relative_to(wish.system / wanted.PER_HOST)
        }
    return {entry: marks for entry, marks in wish.last_written.items() if entry in kept}


def _of_home(wish: wanted.Wish, home: Home) -> list[Entry]:
    """The recorded entries that are in this home, or in its own part of the system."""
    layout, agents = home.layout, disk.real(home.folder / "agents")
    places = [
        wanted.own_folder(wish, home),
        disk.real(home.folder / "skills"),
        *_instruction_files(home),
    ]
    places += [disk.located(home.folder / layout.system_link)] if layout.system_link else []
    places += [disk.real(home.folder / layout.hooks_file)] if layout.hooks_file else []
    agent_form = wanted.TOML_AGENTS if layout.agent_format == "toml" else "*.md"
    return [
        entry
        for entry in wish.last_written
        if any(map(entry.path.is_relative_to, places))
        or (entry.path.parent == agents and entry.path.match(agent_form))
    ]


def _instruction_files(home: Home) -> list[Path]:
    return [disk.located(home.instructions), disk.real(home.instructions)]


def _other_blocks(actual: Preview, leaving: list[Home], staying: list[Home]) -> Written:
    """The blocks that these homes would still load, as after an editor saved over our link."""
    shared = {disk.real(home.instructions) for home in staying}
    found = (
        real if actual[place].type == "link" else place
        for place, real in map(_instruction_files, leaving)
    )
    return {
        Entry("block", f): frozenset()
        for f in found
        if f not in shared and block.has_marker(actual[f].data)
    }
