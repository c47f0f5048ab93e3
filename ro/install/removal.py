"""Planning an uninstall.

It goes by the record, so that a fault in the user's content or plugins cannot stop it.
"""

from pathlib import Path
from typing import NamedTuple

from ro import disk
from ro.disk import DiskPreview
from ro.errors import RoError
from ro.hosts.homes import HostHome
from ro.install import block, chat_plugin, desired_state, loading
from ro.install.desired_state import DesiredState
from ro.install.entries import InstallEntry, WrittenEntries
from ro.install.plan import InstallPlan, make_plan
from ro.install.record import InstallRecord, record_file
from ro.predecessors import codex_os


class UninstallPlan(NamedTuple):
    plan: InstallPlan
    record: InstallRecord
    stuck: list[Path]  # the user's files in which a part of ours stays in force


def plan_uninstall(leaving: list[HostHome], old: InstallRecord) -> UninstallPlan:
    """Work out what it takes to remove ro from these homes, and leave the others working."""
    if not record_file().exists() and chat_plugin.places_file().exists():
        raise RoError(
            f"The install record {record_file()} is gone. "
            "Run `ro install` to rebuild it, then uninstall."
        )
    state = DesiredState(old.written)
    staying = [home for home in old.existing_homes() if home not in leaving]
    plugin_only = [home for home in old.plugin_only_homes() if home not in leaving]
    kept = _entries_to_keep(state, staying, plugin_only)
    _add_imported_blocks(state, staying)

    recorded = make_plan(state.entries, state.preview, old.written, kept)
    unrecorded = make_plan({}, state.preview, _remaining_blocks(state.preview, leaving, staying))
    plan = recorded._replace(
        written=recorded.written | unrecorded.written,
        conflicts=recorded.conflicts | unrecorded.conflicts,
    )

    stuck = {entry.path for entry in unrecorded.written}
    for entry in recorded.written.keys() - kept.keys() - state.entries.keys():
        if entry.is_shared and not entry.path.is_relative_to(state.system):
            stuck.add(entry.path)

    displaced = old.displaced
    if not staying:
        codex_os.put_back(displaced, state.preview)
        displaced = {}
    adopted = tuple(each for each in old.adopted if each.target in staying)
    record = InstallRecord(staying, plan.written, displaced, old.folders)
    record = record._replace(adopted=adopted, former_modes=old.former_modes)
    return UninstallPlan(plan, record, sorted(stuck))


def _entries_to_keep(
    state: DesiredState, installed: list[HostHome], plugin_only: list[HostHome]
) -> WrittenEntries:
    kept: set[InstallEntry] = set()
    for home in installed:
        kept.update(_entries_of_home(state, home))
    for home in plugin_only:
        kept.update(entry for entry in _entries_of_home(state, home) if entry.kind == "plugin")
    if installed:  # they still need what all homes share
        per_home = state.system / desired_state.PER_HOME
        for entry in state.last_written:
            if entry.path.is_relative_to(state.system) and not entry.path.is_relative_to(per_home):
                kept.add(entry)
    return {entry: digests for entry, digests in state.last_written.items() if entry in kept}


def _add_imported_blocks(state: DesiredState, staying: list[HostHome]) -> None:
    """Give a block to each home that only imported another's, if that one is leaving."""
    importers = []
    with_block: set[Path] = set()
    for home in staying:
        if any(entry.kind == "block" for entry in _entries_of_home(state, home)):
            with_block.update(_instruction_files(home))
        else:
            importers.append(home)
    if importers:
        desired_state.add_instructions(state, importers, loading.load_content(), with_block)


def _entries_of_home(state: DesiredState, home: HostHome) -> list[InstallEntry]:
    """Return the recorded entries that are in this home, or in its part of the system folder."""
    host = home.host
    places = [state.folder_for(home), disk.real_path(home.folder / "skills")]
    places += _instruction_files(home)
    if host.system_link:
        places.append(disk.real_location(home.folder / host.system_link))
    if host.hooks_file:
        places.append(disk.real_path(home.folder / host.hooks_file))
    has_servers = any(entry.is_server for entry in state.last_written)
    setup = host.load_setup() if has_servers else None
    if setup:
        places.append(disk.real_path(setup.server_file(home.folder)))
    # Hosts can share one agents/ folder, so only the links of this host's form are its own.
    agents = disk.real_path(home.folder / "agents")
    agent_pattern = desired_state.AGENTS_LINK if host.agent_format else "*.md"

    def belongs(path: Path) -> bool:
        if path.parent == agents and path.match(agent_pattern):
            return True
        return any(map(path.is_relative_to, places))

    return [entry for entry in state.last_written if belongs(entry.path)]


def _instruction_files(home: HostHome) -> tuple[Path, Path]:
    """Return where its instruction file is, and what that leads to if it is a link."""
    return disk.real_location(home.instructions), disk.real_path(home.instructions)


def _remaining_blocks(
    preview: DiskPreview, leaving: list[HostHome], staying: list[HostHome]
) -> WrittenEntries:
    """Find the blocks that these homes would still load, as after an editor saved over our link."""
    still_needed = {disk.real_path(home.instructions) for home in staying}
    blocks: WrittenEntries = {}
    for home in leaving:
        place, target = _instruction_files(home)
        file = target if preview[place].type == "link" else place
        if file not in still_needed and block.has_marker(preview[file].data):
            blocks[InstallEntry("block", file)] = frozenset()
    return blocks
