"""Hands the terminal to a host's interface, and offers the switch when a chat ends at a limit."""

import sys

from ro.api import interfaces, switch
from ro.api.interfaces import ChatOpening
from ro.api.switch import SwitchPlan
from ro.cli import output
from ro.errors import RoError
from ro.hosts import homes
from ro.switching import chats


def has_terminal() -> bool:
    return output.can_ask() and sys.stdout.isatty()


def prepare_switch(planned: SwitchPlan, message: str) -> ChatOpening:
    opening = switch.prepare_interface(planned, message, output.say)
    warn_without_hooks(planned)
    return opening


def warn_without_hooks(planned: SwitchPlan) -> None:
    from ro.install import chat_plugin

    home = homes.current_home(chats.host_of(planned.source.file))
    if home.host.has_hooks_off(planned.config.root) or not chat_plugin.has_current_hooks(home):
        output.say(
            f"Close that chat: without ro's hooks, nothing keeps {home.host.title} from going on "
            "there. `ro install` adds them, and `ro gate status` checks them."
        )


def attend(opening: ChatOpening) -> int:
    """Return the exit code of the last interface that the user closes."""
    while True:
        ending = interfaces.attend(opening)
        if not ending.at_limit:
            return ending.exit_code
        at_limit = f"{opening.host.title} is at its usage limit."
        try:
            planned = switch.plan(opening.config, chats.describe(ending.at_limit))
        except RoError as error:
            output.say(f"{at_limit} {error}")
            return ending.exit_code
        if not output.confirm(f"{at_limit} Go on in {planned.target.title}?"):
            return ending.exit_code
        opening = prepare_switch(planned, "")
