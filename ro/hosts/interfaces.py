"""What it takes to open a chat in a host's own interface."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ro.hosts.transcripts import ChatFile

# Where a host wants an answer after a story, this stands in for one.
ACKNOWLEDGEMENT = "(ro added the record above to this chat. No model was asked.)"


class StoryRefused(Exception):
    """The story cannot be put into the chat's history, for the reason given."""


class ChatInterface(Protocol):
    """A module that opens one host's interface."""

    def add_story(
        self, binary: Path, folder: Path, chat: ChatFile | None, tell: Callable[[], str]
    ) -> str:
        """Add a text to the history of a chat, or of a new one, and return the chat's session.

        No model is asked, and nothing that the chat holds is changed. `tell` takes a while, so it
        is best called after anything else has been started. Raises StoryRefused.
        """

    def list_arguments(self, session: str, message: str, had_runs: bool) -> list[str]:
        """Return the arguments that open this chat, or a new one, and send the message, if any.

        A chat that `had_runs` of ro's may still have their settings, made for nobody to be there.
        """

    def as_plain_text(self, text: str) -> str:
        """Return text for a first message, with nothing in it that pulls in a file or a skill."""
