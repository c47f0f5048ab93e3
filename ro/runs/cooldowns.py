"""Remembering who is out, so that the next run does not wait on them."""

import time
from typing import NamedTuple

from ro import store, templates
from ro.config.keys.providers import MODEL
from ro.config.layers import Config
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


def active(config: Config) -> dict[str, Cooldown]:
    """By provider: those that are out altogether, or with the model that this config gives them."""
    found = {}
    for row in store.query(
        "SELECT * FROM cooldowns WHERE until > ? ORDER BY until", (time.time(),)
    ):
        provider = row["provider"].partition("/")[0]
        if provider in MODEL and row["provider"] in (
            provider,
            _model_key(provider, config[MODEL[provider]]),
        ):
            found[provider] = Cooldown(row["until"], row["message"])
    return found


def note(reply: Reply, model: str) -> float | None:
    """Start or end a cool-down, as this reply calls for. Returns when a new one ends."""
    model_key = _model_key(reply.provider, model)
    if reply.outcome is Outcome.OK:
        store.query("DELETE FROM cooldowns WHERE provider IN (?, ?)", (reply.provider, model_key))
    elif reply.outcome in OUT:
        now = time.time()
        until = (
            reply.resets_at
            if reply.resets_at and 0 < reply.resets_at - now < MAX_SECONDS
            else now + DEFAULT_SECONDS
        )
        row = (
            model_key if reply.is_model_only else reply.provider,
            until,
            recording.mask_for_store(reply.message),
        )
        store.query("INSERT OR REPLACE INTO cooldowns VALUES (?, ?, ?)", row)
        return until
    return None


def _model_key(provider: str, model: str) -> str:
    """An empty model is the CLI's own choice."""
    return f"{provider}/{model}"


def _clock(moment: float) -> str:
    """Local time, with the date unless it is today."""
    is_today = time.localtime(moment)[:3] == time.localtime()[:3]
    return (
        time.strftime("%H:%M", time.localtime(moment))
        if is_today
        else templates.day_and_time(moment)
    )
