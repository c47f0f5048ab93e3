"""Remembering who is out, so that the next run does not wait on them."""

import time
from typing import NamedTuple

from ro import store, templates
from ro.providers.protocol import Outcome, Reply
from ro.runs import recording

DEFAULT_SECONDS = 120
MAX_SECONDS = 35 * 24 * 3600
# The others are about one call, or are mended the moment that the user acts.
OUT = (Outcome.LIMIT, Outcome.QUOTA, Outcome.OUTAGE, Outcome.TIMEOUT)


class Cooldown(NamedTuple):
    until: float
    message: str

    def __str__(self) -> str:
        return f"{self.message} (out until {_clock(self.until)})"


def active() -> dict[str, Cooldown]:
    rows = store.query("SELECT * FROM cooldowns WHERE until > ?", (time.time(),))
    return {row["provider"]: Cooldown(row["until"], row["message"]) for row in rows}


def note(reply: Reply) -> None:
    if reply.outcome is Outcome.OK:
        store.query("DELETE FROM cooldowns WHERE provider = ?", (reply.provider,))
    elif reply.outcome in OUT:
        now = time.time()
        until = (
            reply.resets_at if reply.resets_at and 0 < reply.resets_at - now < MAX_SECONDS else now + DEFAULT_SECONDS
        )
        row = (reply.provider, until, recording.clean(reply.message))
        store.query("INSERT OR REPLACE INTO cooldowns VALUES (?, ?, ?)", row)


def _clock(moment: float) -> str:
    """Local time, with the date unless it is today."""
    is_today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M", time.localtime(moment)) if is_today else templates.day_and_time(moment)
