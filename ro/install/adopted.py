"""Keeping the copies that `ro adopt` made in step with their originals."""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.config.mcp_servers import McpServer
from ro.install import apply, copies, desired_state, originals, servers
from ro.install.conflict import MEND_AND_INSTALL, InstallConflict
from ro.install.copies import HostCopy
from ro.install.desired_state import DesiredState
from ro.install.originals import AGENT, SERVER, SKILL, Original
from ro.install.record import Adoption


class AdoptedState(NamedTuple):
    adoptions: list[Adoption]  # those whose original is still there
    notes: list[str]


def add_adopted(state: DesiredState, adoptions: list[Adoption]) -> AdoptedState:
    """Want a copy of each original as it is today."""
    find = cache(partial(originals.find_originals, state))
    result = AdoptedState([], [])
    for adoption in adoptions:
        try:
            original = find(adoption.source, adoption.kind, adoption.project).get(adoption.name)
        except ValueError as error:
            state.refused.append(InstallConflict(f"{error}.", MEND_AND_INSTALL))
            state.keep([servers.server_entry(adoption.target, adoption.name)])
            result.adoptions.append(adoption)
            continue
        # A typo can hide an original's name, and must not end the adoption.
        if original or (adoption.kind != SERVER and adoption.file.exists()):
            omitted = _add_or_refuse(state, adoption, original)
            result.adoptions.append(adoption._replace(omitted=omitted))
            result.notes.extend(_describe_new_omissions(adoption, omitted))
        else:
            state.orphaned.add(_place_of_copy(state, adoption))
            result.notes.append(
                f"The {adoption.kind} `{adoption.name}` is gone from {adoption.source.host.title}, "
                f"so {adoption.target.host.title} loses its copy. "
                f"Any text that ro held of it goes to {paths.short(apply.backup_folder())}."
            )
    return result


def _place_of_copy(state: DesiredState, adoption: Adoption) -> Path:
    if adoption.kind == SERVER:
        return servers.server_entry(adoption.target, adoption.name).path
    return state.folder_for(adoption.target)


def _describe_new_omissions(adoption: Adoption, omitted: tuple[str, ...]) -> list[str]:
    new = [each for each in omitted if each not in adoption.omitted]
    if not new:
        return []
    title = adoption.target.host.title
    return [f"{title} gets the {adoption.kind} `{adoption.name}` without {', '.join(new)}."]


def _add_or_refuse(
    state: DesiredState, adoption: Adoption, original: Original | None
) -> tuple[str, ...]:
    """Want the copy, if there can be one. Returns what stays behind."""
    remove = f"`ro adopt --remove {adoption.name}`"
    fix = f"Mend {paths.short(adoption.file)} and run `ro install`, or run {remove}."
    try:
        if not original:
            raise ValueError("its file no longer declares that name")
        copy = copies.make_copy(state, original, adoption.source, adoption.target)
        unagreed = [each for each in copy.widenings if each not in adoption.agreed]
        if unagreed:
            fix = f"Run `ro adopt {adoption.name}` to agree to that, or {remove}."
            raise ValueError(" and ".join(unagreed))
        _add_copy(state, adoption, copy)
    except ValueError as error:
        problem = (
            f"{adoption.target.host.title} does not get the {adoption.kind} `{adoption.name}`: "
            f"{error}."
        )
        state.refused.append(InstallConflict(problem, fix))
        return adoption.omitted
    return copy.omitted


def _add_copy(state: DesiredState, adoption: Adoption, copy: HostCopy) -> None:
    home = adoption.target
    content = copy.content
    if isinstance(content, McpServer):
        servers.add_server(state, home, adoption.name, content)
    elif adoption.kind == AGENT:
        state.adopted_agents.setdefault(home, []).append(content)
    else:
        folder = content.source.parent
        if adoption.kind != SKILL or not copies.loads_as_it_is(content):
            beside = desired_state.files_beside(content) if adoption.kind == SKILL else []
            folder = state.folder_for(home) / "skills" / content.name
            desired_state.add_skill_folder(state, content, folder, beside)
        state.adopted_skills.setdefault(home, {})[content.name] = folder
