"""What each host could get from the others."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ro import disk, paths
from ro.errors import UNAVAILABLE, RoError
from ro.hosts import homes as host_homes
from ro.hosts.homes import HostHome
from ro.install import chat_plugin, copies, loading, originals, servers
from ro.install.desired_state import DesiredState
from ro.install.originals import AGENT, COMMAND, SERVER, SKILL, Original
from ro.install.record import Adoption, InstallRecord

# The kinds that share their names. A command becomes a skill.
_NAMESPACES = ((AGENT,), (SKILL, COMMAND), (SERVER,))


class Offer(NamedTuple):
    """Something that one host has and another lacks."""

    adoption: Adoption  # with every widening agreed to
    problem: str = ""  # why it cannot be carried over


def find_homes() -> list[HostHome]:
    """Return the homes between which to adopt."""
    homes = [home for home in host_homes.present_homes() if home.host.load_setup()]
    if len(homes) < 2:
        commands = host_homes.install_commands()
        raise RoError(f"Adopting needs two hosts. Get the other with {commands}.", UNAVAILABLE)
    return homes


def find_offers(homes: list[HostHome], record: InstallRecord, project: Path) -> list[Offer]:
    """Return what only some of these homes have, and is not adopted yet."""
    state = DesiredState(record.written)
    offers = []
    for kinds in _NAMESPACES:
        owned = {home: list(_find_all(state, home, kinds, project)) for home in homes}
        for target in homes:
            taken = _names_from_ro(state, target, kinds, record)
            taken.update(original.name for original in owned[target])
            shared = {disk.real_path(each.file) for each in owned[target] if each.kind == SKILL}
            for source, original in _of_others(owned, target):
                if original.name in taken or disk.real_path(original.file) in shared:
                    continue
                taken.add(original.name)
                offers.append(_make_offer(state, original, source, target, project))
    adopted = {each.key: set(each.agreed) for each in record.adopted}
    return [offer for offer in offers if _is_new(offer.adoption, adopted)]


def describe_uncarried(homes: list[HostHome]) -> list[str]:
    """Name the parts of each host's set-up that cannot be given to another."""
    notes = []
    for home in homes:
        setup = home.host.load_setup()
        assert setup
        try:
            parts = setup.find_uncarried(home.folder)
        except ValueError as error:
            notes.append(f"{error}.")
            continue
        for part, place in parts.items():
            notes.append(f"Not carried over: {home.host.title}'s {part}, in {paths.short(place)}.")
    return notes


def _find_all(
    state: DesiredState, home: HostHome, kinds: tuple[str, ...], project: Path
) -> Iterator[Original]:
    for kind in kinds:
        try:
            yield from originals.find_originals(state, home, kind, project).values()
        except ValueError as error:
            raise RoError(f"{error}. Mend it and run the command again.") from error


def _of_others(
    owned: dict[HostHome, list[Original]], target: HostHome
) -> Iterator[tuple[HostHome, Original]]:
    for home, found in owned.items():
        if home != target:
            yield from zip(itertools.repeat(home), found)


def _names_from_ro(
    state: DesiredState, home: HostHome, kinds: tuple[str, ...], record: InstallRecord
) -> set[str]:
    """Return the names that the user gives this home through ro. What ro ships gives way."""
    if SERVER in kinds:
        file = servers.server_entry(home, "").path
        written = {entry.name for entry in state.last_written if entry.path == file}
        adopted = [each for each in record.adopted if each.target == home and each.kind == SERVER]
        return written - {each.name for each in adopted}
    content = loading.load_content()
    if AGENT in kinds:
        return {agent.name for agent in content.agents if agent.is_users}
    plugins = [entry.path.name for entry in state.last_written if entry.kind == "plugin"]
    return {chat_plugin.NAME, *plugins, *(skill.name for skill in content.skills if skill.is_users)}


def _make_offer(
    state: DesiredState, original: Original, source: HostHome, target: HostHome, project: Path
) -> Offer:
    adoption = Adoption(original.kind, original.name, source, target, original.file, project)
    try:
        copy = copies.make_copy(state, original, source, target)
    except ValueError as error:
        return Offer(adoption, problem=str(error))
    return Offer(adoption._replace(agreed=copy.widenings, omitted=copy.omitted))


def _is_new(adoption: Adoption, adopted: dict[tuple[str, str, HostHome], set[str]]) -> bool:
    return adoption.key not in adopted or not adopted[adoption.key].issuperset(adoption.agreed)
