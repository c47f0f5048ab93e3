"""Remembers which providers are out, so that the next run does not wait on them."""

import time
from typing import NamedTuple

from ro import store, templates
from ro.config.layers import Config
from ro.config.settings import MODEL
from ro.providers.protocol import Outcome, Reply
from ro.runs import recording

DEFAULT_SECONDS = 120
MAX_SECONDS = 35 * 24 * 3600
# The outcomes that start a cool-down. The others are about one call, or the user can mend them.
OUT = (Outcome.LIMIT, Outcome.QUOTA, Outcome.OUTAGE, Outcome.TIMEOUT)


class Cooldown(NamedTuple):
    until: float
    message: str

    def __str__(self) -> str:
        return f"{self.message} (out until {templates.format_time(self.until)})"


def active(config: Config) -> dict[str, Cooldown]:
    """Return the providers that are out altogether, or with their configured model."""
    found = {}
    rows = store.query("SELECT * FROM cooldowns WHERE until > ? ORDER BY until", (time.time(),))
    for row in rows:
        provider = row["provider"].partition("/")[0]
        if provider not in MODEL:
            continue
        if row["provider"] in (provider, _model_key(provider, config[MODEL[provider]])):
            found[provider] = Cooldown(row["until"], row["message"])
    return found


def update(reply: Reply, model: str) -> float | None:
    """Start or end a cool-down, as this reply calls for. Return when a new one ends."""
    model_key = _model_key(reply.provider, model)
    if reply.outcome is Outcome.OK:
        store.query("DELETE FROM cooldowns WHERE provider IN (?, ?)", (reply.provider, model_key))
    if reply.outcome not in OUT:
        return None
    now = time.time()
    until = now + DEFAULT_SECONDS
    if reply.resets_at and 0 < reply.resets_at - now < MAX_SECONDS:
        until = reply.resets_at
    key = model_key if reply.is_model_only else reply.provider
    message = recording.mask_for_store(reply.message)
    store.query("INSERT OR REPLACE INTO cooldowns VALUES (?, ?, ?)", (key, until, message))
    return until


def _model_key(provider: str, model: str) -> str:
    """Return the key of one model's cool-down. An empty model is the CLI's own choice."""
    return f"{provider}/{model}"
