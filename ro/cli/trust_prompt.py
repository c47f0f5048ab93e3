"""Asking the user to trust a project's own commands and settings."""

from ro.cli import output
from ro.config import trust
from ro.config.layers import Config
from ro.providers import routes
from ro.workspace import project


def items(config: Config, with_test_command: bool = True) -> list[trust.Item]:
    found = [trust.files_item(config.root, name) for name in trust.FILES]
    found += [project.test_command_item(config.root)] if with_test_command else []
    found += [route.item for route in routes.of_project(config.root)]
    return config.trustable + [item for item in found if item]


def listed(found: list[trust.Item]) -> str:
    return "\n".join(f"  {item.shown}".replace("\n", "\\n") for item in found)


def ask_once(config: Config) -> bool:
    """Ask about what the user has not been asked about. Returns whether they agreed to anything."""
    from ro.providers import claude

    # With a sandbox, an agent needs no permission for the test command.
    new = [
        item
        for item in items(config, not claude.has_sandbox())
        if trust.answer(config.root, item) is None
    ]
    if not new:
        return False
    output.say(
        f"This project has settings that can run commands, spend more or send its code elsewhere:\n{listed(new)}"
    )
    agreed = output.confirm("Trust them? (`ro trust` changes the answer later)")
    trust.record(config.root, new, agreed)
    waiting = routes.undecided(config.root)
    if waiting and output.confirm("Send its code to your own account instead?"):
        routes.pass_over(config.root, waiting)
    return agreed
