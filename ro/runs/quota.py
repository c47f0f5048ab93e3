"""How much of each provider's quota is left, as far as the CLIs themselves have reported it."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ro import hosts, store, templates
from ro.config.layers import Config
from ro.config.settings import RESERVE
from ro.providers.protocol import QuotaWindow, Reply

UNDATED_SECONDS = 3600  # how long a reading holds if it does not say when its window resets


def note_reply(reply: Reply) -> None:
    """Keep what a call's events, or else its transcript, say about the quota."""
    windows: Sequence[QuotaWindow] = reply.windows
    if reply.session and not windows:
        windows = _read_transcripts(reply.provider, reply.session)
    _save(reply.provider, windows)


def read_windows(provider: str) -> list[QuotaWindow]:
    """Return the latest reading of each window, from ro's runs and the user's chats."""
    _save(provider, _read_transcripts(provider))
    sql = "SELECT * FROM quota_windows WHERE provider = ? ORDER BY name"
    rows = store.query(sql, (provider,))
    windows = [_window_from_row(row) for row in rows]
    # A limit can be lifted early, and a later reading with room shows that.
    had_room_at = max((each.read_at for each in windows if each.used_percent < 100), default=0)
    kept = [each for each in windows if each.used_percent < 100 or each.read_at >= had_room_at]
    full = [each for each in kept if each.used_percent >= 100 and not has_reset(each)]
    # So does a later answer, unless the limit is one model's.
    answered_at = _read_answer_time(provider) if full else 0
    lifted = [each for each in full if each.read_at < answered_at and not each.is_model_only]
    return [each for each in kept if each not in lifted]


def has_reset(window: QuotaWindow) -> bool:
    return (window.resets_at or window.read_at + UNDATED_SECONDS) <= time.time()


def find_fullest(provider: str) -> QuotaWindow | None:
    """Return the window that leaves the whole account the least room, if any is known."""
    windows = [each for each in read_windows(provider) if not each.is_model_only]
    current = [each for each in windows if not has_reset(each)]
    return max(current, key=lambda each: each.used_percent, default=None)


def find_nearly_spent(provider: str, percent: float) -> QuotaWindow | None:
    """Return the provider's fullest window, if less than this much of it is left."""
    fullest = find_fullest(provider)
    return fullest if fullest and 100 - fullest.used_percent < percent else None


def find_passed_over(config: Config, providers: Sequence[str]) -> dict[str, QuotaWindow]:
    """Return those at the head of the list that are down to their reserve, if another is not."""
    passed_over: dict[str, QuotaWindow] = {}
    for name in providers if len(providers) > 1 else ():
        window = find_nearly_spent(name, config[RESERVE])
        if not window:
            return passed_over
        passed_over[name] = window
    return {}


def describe(window: QuotaWindow) -> str:
    text = f"{100 - window.used_percent:.3g}% of its quota is left"
    if window.resets_at:
        text += f", until {templates.format_time(window.resets_at)}"
    return text


def _read_transcripts(provider: str, session: str = "") -> list[QuotaWindow]:
    reader = hosts.load_transcripts_of(provider)
    with suppress(OSError):  # the host may be clearing its folders, which must not fail a run
        return reader.read_quota(session) if reader else []
    return []


def _read_answer_time(provider: str) -> float:
    reader = hosts.load_transcripts_of(provider)
    with suppress(OSError):
        return reader.read_answer_time() if reader else 0
    return 0


def _window_from_row(row: sqlite3.Row) -> QuotaWindow:
    window = QuotaWindow(**{field: row[field] for field in QuotaWindow._fields})
    return window._replace(is_model_only=bool(window.is_model_only))


def _save(provider: str, windows: Iterable[QuotaWindow]) -> None:
    for window in windows:
        used = min(100.0, max(0.0, round(window.used_percent, 1)))
        store.query(
            "INSERT OR REPLACE INTO quota_windows SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS "
            "(SELECT 1 FROM quota_windows WHERE provider = ?1 AND name = ?2 AND read_at >= ?5)",
            (provider, *window._replace(used_percent=used)),
        )
