"""Reads piped input without hanging on a silent pipe. It is masked, so none passes for typed."""

import os
import select
import sys
from typing import NamedTuple

from ro import masking
from ro.cli import output
from ro.errors import RoError

PATIENCE_SECONDS = 3
MAX_BYTES = 1_000_000  # Codex refuses a prompt of more than 2**20 characters


class GivenText(NamedTuple):
    typed: str
    piped: str


def read_with_words(words: list[str]) -> GivenText:
    """Join a command's words, and read its piped input. The word `-` waits for that."""
    typed = " ".join(word for word in words if word != "-").strip()
    return GivenText(typed, read(always_wait="-" in words))


def read(always_wait: bool = False) -> str:
    """Return the piped input, or nothing if none comes soon and there is no need to wait."""
    if not sys.stdin or (sys.stdin.isatty() and not always_wait):
        return ""
    descriptor = sys.stdin.fileno()
    data = bytearray()
    patience: float | None = PATIENCE_SECONDS
    while len(data) <= MAX_BYTES:
        is_ready, _, _ = select.select([descriptor], [], [], patience)
        if not is_ready:
            if not data and not always_wait:
                output.say(
                    f"No piped input after {PATIENCE_SECONDS} s; going on without it. "
                    "Add `-` to wait for it."
                )
                return ""
            output.say("Waiting for the piped input to end...")
            patience = None
            continue
        chunk = os.read(descriptor, 2**16)
        if not chunk:
            text = data.decode("utf-8-sig", errors="replace")
            return masking.mask(text) if text.strip() else ""
        data += chunk
    raise RoError(
        "The piped input is over 1 MB. "
        "Send the part that matters, for example through `tail -n 500`."
    )
