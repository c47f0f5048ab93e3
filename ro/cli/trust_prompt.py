"""Asks the user to trust a project's own commands and settings."""

from ro import trust
from ro.api import settings
from ro.cli import output
from ro.config.layers import Config
from ro.providers import routes


def list_items(items: list[trust.TrustItem]) -> str:
    return "\n".join(f"  {item.shown}".replace("\n", "\\n") for item in items)


def ask_once(config: Config) -> bool:
    """Ask about what the user has not been asked about. Return whether they agreed."""
    items = settings.unasked_trust_items(config)
    if not items:
        return False
    output.say(
        "This project has settings that can run commands, spend more or send its code elsewhere:\n"
        + list_items(items)
    )
    agreed = output.confirm("Trust them? (`ro trust` changes the answer later)")
    trust.record_answer(config.root, items, agreed)
    undecided = routes.find_undecided(config.root)
    if undecided and output.confirm("Send its code to your own account instead?"):
        routes.pass_over(config.root, undecided)
    return agreed
