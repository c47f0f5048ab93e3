"""Asks the user to trust a project's own commands and settings."""

from ro import trust
from ro.api import settings
from ro.cli import output
from ro.config.layers import Config
from ro.escaping import escape_controls
from ro.providers import routes
from ro.runs.caller import Caller


def list_items(items: list[trust.TrustItem]) -> str:
    return "\n".join(escape_controls(f"  {item.shown}", one_line=True) for item in items)


def can_ask(caller: Caller) -> bool:
    """Whether a person is there to ask. An agent's shell may have a terminal too."""
    return caller.is_person and output.can_ask()


def ask_once(config: Config, caller: Caller) -> bool:
    """Ask about what the user has not been asked about. Return whether they agreed."""
    items = settings.unasked_trust_items(config)
    if not items:
        return False
    output.say(
        "This project has settings that can run commands, spend more or send its code elsewhere:\n"
        + list_items(items)
    )
    agreed = output.confirm("Trust them? (`ro trust` changes the answer later)")
    settings.record_trust(config.root, caller, items, agreed)
    undecided = routes.find_undecided(config.root)
    if undecided and output.confirm("Send its code to your own account instead?"):
        routes.decline_routes(config.root, undecided)
    return agreed
