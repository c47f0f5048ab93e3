"""What another host would get of an original, and what it would lack."""

import re
from pathlib import Path
from typing import NamedTuple

from ro import files, paths
from ro.config.mcp_servers import McpServer
from ro.content import frontmatter, skill_file
from ro.disk import MISSING
from ro.hosts.base import quote_string
from ro.hosts.homes import HostHome
from ro.install import loading, servers
from ro.install.desired_state import DesiredState
from ro.install.loading import ContentItem
from ro.install.originals import AGENT, COMMAND, Original
from ro.plugins import host_links

_EFFORTS = ("low", "medium", "high", "xhigh", "max")  # those that both hosts know
_TOOL_LIMITS = "its tool limits"
_OTHER_KEYS = (
    "model effort maxTurns skills memory isolation background initialPrompt "
    "context agent paths user-invocable"
)
_INLINE_COMMANDS = "its inline commands run"
# What the fields of Markdown front matter stand for. Hosts ignore the keys that they do not know.
_MARKDOWN_FIELDS = {
    "tools": _TOOL_LIMITS,
    "disallowedtools": _TOOL_LIMITS,
    "disallowed-tools": _TOOL_LIMITS,
    "allowed-tools": "pre-approved tools",
    "permissionmode": "its permission mode",
    "hooks": "hooks",
    "mcpservers": "its own MCP servers",
    **{key.lower(): f"`{key}`" for key in _OTHER_KEYS.split()},
}
_PLACEHOLDERS = {
    r"\$ARGUMENTS\b|\$[0-9](?![0-9.,])": "its arguments filled in",
    r"\$\{CLAUDE_\w+\}": "its variables filled in",
    r"(?<!\S)!`|```!": _INLINE_COMMANDS,
}


class HostCopy(NamedTuple):
    """An original as another host gets it."""

    content: ContentItem | McpServer
    omitted: tuple[str, ...] = ()  # what stays behind
    widenings: tuple[str, ...] = ()  # the ways in which it could do more than the original


def make_copy(
    state: DesiredState, original: Original, source: HostHome, target: HostHome
) -> HostCopy:
    """Work out the copy for `target`. Raises ValueError if there cannot be a faithful one."""
    found = original.server
    if found:
        if not found.server:
            raise ValueError(found.problem)
        servers.render_checked(state, target, original.name, found.server)
        exposure = servers.describe_exposure(found.server, original.file, target)
        return HostCopy(found.server, found.omitted, (*found.widenings, *exposure))
    if original.kind == AGENT:
        return _copy_agent(state, original, source, target)
    return _copy_skill(state, original, source, target)


def loads_as_it_is(skill: ContentItem) -> bool:
    """Whether every host takes the skill's own folder for the same skill."""
    file = skill.source
    if file.name != skill_file.FILE or file.is_symlink() or file.read_bytes()[:3] != b"---":
        return False
    try:
        fields = frontmatter.parse_strictly(frontmatter.split(files.read_text(file))[0])
    except ValueError:
        return False
    return (
        fields.get("name") == skill.name
        and isinstance(fields.get("description"), str)
        and skill_file.is_manual(fields) == skill_file.is_manual_for_codex(file.parent)
    )


def _copy_agent(
    state: DesiredState, original: Original, source: HostHome, target: HostHome
) -> HostCopy:
    agent_format = source.host.agent_format
    if agent_format:
        body, fields = agent_format.read(original.file, original.name)
        loading.check_name("agents", original.name)
        agent = ContentItem(original.name, original.file, True, "", fields, body)
        known = {key: f"`{key}`" for key in fields if key != "description"}
    else:
        agent = loading.read_item("agents", original.name, original.file)
        known = _MARKDOWN_FIELDS
    if not target.host.agent_format:
        _require_free(state, target.folder / "agents" / f"{agent.file_stem}.md")
    if not agent.body.strip():
        raise ValueError("it has no instructions")
    others = dict(agent.fields)
    carried: dict[str, object] = {"description": agent.description}
    header = ""
    if others.get("effort") in _EFFORTS:
        carried["effort"] = others.pop("effort")
        header = f"effort: {quote_string(str(carried['effort']))}\n"
    return HostCopy(agent._replace(header=header, fields=carried), _name_fields(others, known))


def _copy_skill(
    state: DesiredState, original: Original, source: HostHome, target: HostHome
) -> HostCopy:
    source_setup = source.host.load_setup()
    assert source_setup
    skill = loading.read_item("skills", original.name, original.file)
    if not skill.description:
        raise ValueError("it is empty")
    _require_free(state, target.folder / "skills" / skill.name)
    folder = original.file.parent
    is_command = original.kind == COMMAND
    if is_command:
        manual = skill.manual or source_setup.COMMANDS_ARE_MANUAL
    else:
        manual = skill.manual or skill_file.is_manual_for_codex(folder)

    omitted: list[str] = []
    widenings = []
    placeholders = [what for form, what in _PLACEHOLDERS.items() if re.search(form, skill.body)]
    extras = "" if is_command else host_links.describe_capabilities(folder)
    if source_setup.RUNS_SKILL_EXTRAS:
        omitted += [*_name_fields(skill.fields, _MARKDOWN_FIELDS), *placeholders]
        omitted += [each for each in extras.split(" and ") if each and each not in omitted]
    elif extras:
        widenings.append(f"it would bring {extras} into {target.host.title}")
    if not source_setup.RUNS_SKILL_EXTRAS and _INLINE_COMMANDS in placeholders:
        widenings.append(f"{target.host.title} would run the commands in its text")
    if manual and not is_command and _blocks_manual_switch(folder, target):
        widenings.append("the model could call it without you")

    fields = {"description": skill.description, "disable-model-invocation": manual}
    header = "disable-model-invocation: true\n" if manual else ""
    return HostCopy(skill._replace(header=header, fields=fields), tuple(omitted), tuple(widenings))


def _blocks_manual_switch(folder: Path, target: HostHome) -> bool:
    """Whether the skill's own files take the place of the one that would keep it manual."""
    switch = target.host.manual_skill_file
    if not switch or skill_file.is_manual_for_codex(folder):
        return False
    return (folder / Path(switch[0]).parts[0]).exists()


def _name_fields(fields: dict[str, object], known: dict[str, str]) -> tuple[str, ...]:
    named = [known[key] for key, value in fields.items() if key in known and value != "inherit"]
    return tuple(dict.fromkeys(named))


def _require_free(state: DesiredState, link: Path) -> None:
    if state.preview[link] != MISSING and not state.is_our_link(link):
        raise ValueError(f"{paths.short(link)} is in the way")
