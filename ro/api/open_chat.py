"""Prepares the interface for a task's conversation, or for a new chat."""

from pathlib import Path

from ro import hosts
from ro.api import interfaces, runs
from ro.api.interfaces import ChatOpening
from ro.config.layers import Config
from ro.config.settings import RESERVE
from ro.errors import UNAVAILABLE, RoError
from ro.hosts import homes
from ro.providers import registry, routes
from ro.runs import cooldowns, provider_choice, quota, records
from ro.runs.caller import Caller
from ro.switching import chats, links
from ro.tasks import conversation


def prepare_task(root: Path, caller: Caller, run_id: str | None) -> ChatOpening:
    """Return the opening of the conversation in which a task would go on."""
    record = runs.find(root, caller, run_id, records.TASKS)
    if record.kind != "task":
        raise RoError(
            f"Run {record.id} is of kind `{record.kind}`, and only a task has one conversation "
            f"in the project to open. See what it did with: ro result {record.id}"
        )
    last = conversation.find_last_reply(record)
    sharing = "number = ? OR number IN (SELECT run FROM attempts WHERE session = ?)"
    values = (record.number, last.session or None)
    running = records.select(f"ended IS NULL AND ({sharing})", values)
    if running:
        raise RoError(
            f"Run {running[0].id} is still going, and two agents would share its conversation. "
            f"Stop it first: ro cancel {running[0].id}"
        )
    host = hosts.host_of_provider(last.provider)
    chat = chats.find(f"{host.name}:{last.session}") if host else None
    if not (host and chat and chat.folder.is_dir()):
        raise RoError(
            f"The conversation of run {record.id} never began, or is gone. "
            f"`ro resume {record.id}` retells the task."
        )
    config = Config(record.project)
    interfaces.require_usable(config, host)
    links.adopt(chat.id)
    return ChatOpening(config, host, chat.folder, chat.session)


def prepare_new(config: Config) -> ChatOpening:
    """Return the opening of a new chat, on whoever has most room."""
    openable = {host.provider: host for host in interfaces.list_openable()}
    allowed = [name for name in provider_choice.allowed_agents(config) if name in openable]
    installed = [name for name in allowed if registry.find_binary(name, config)]
    if not installed:
        raise RoError(f"No CLI is installed. Get one with {homes.install_commands()}.", UNAVAILABLE)
    routes.require_choice(config.root, installed)
    cooling = cooldowns.active(config)

    def measure_room(name: str) -> float:
        """Unknown room is not taken for free: it ranks just above a provider's reserve."""
        if name in cooling:
            return -cooling[name].until
        fullest = quota.find_fullest(name)
        return 100 - fullest.used_percent if fullest else config[RESERVE] or 1

    return ChatOpening(config, openable[max(installed, key=measure_room)], Path.cwd())
