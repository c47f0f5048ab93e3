"""Reading piped input without ever hanging on a silent pipe. It is masked here, so that none passes for typed."""

import os
import select
import sys

from ro import secrets
from ro.cli import output
from ro.errors import RoError

PATIENCE_SECONDS = 3
MAX_BYTES = 1_000_000  # Codex refuses a prompt of more than 2**20 characters


def read(always_wait: bool = False) -> str:
    if not sys.stdin or (sys.stdin.isatty() and not always_wait):
        return ""
    descriptor, data, said = sys.stdin.fileno(), bytearray(), False
    while len(data) <= MAX_BYTES:
        if not select.select([descriptor], [], [], None if said else PATIENCE_SECONDS)[0]:
            if not data and not always_wait:
                output.say(
                    f"No piped input after {PATIENCE_SECONDS} s; going on without it. Add `-` to wait for it."
                )
                return ""
            output.say("Waiting for the piped input to end...")
            said = True
        elif chunk := os.read(descriptor, 2**16):
            data += chunk
        else:
            text = data.decode("utf-8-sig", errors="replace")
            return secrets.mask(text) if text.strip() else ""
    raise RoError(
        "The piped input is over 1 MB. Send the part that matters, for example through `tail -n 500`."
    )
